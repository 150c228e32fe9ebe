import pytest

from framepace.sweeps.captures import read_capture


@pytest.fixture
def saved(tmp_path):
    """Writes text, bytes or a DataFrame, and gives the path."""

    def saved(content, name="capture.txt"):
        if hasattr(content, "to_csv"):
            content = content.to_csv(index=False, lineterminator="\n")
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved


@pytest.fixture
def read(saved):
    return lambda content, **options: read_capture(saved(content), **options)
