"""Writes files so that a reader, or the run after a crash, sees the old one or the new one whole."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RETRY_PAUSES_S = (0.01, 0.1, 0.5, 2.0)


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def move(source: Path, target: Path) -> Path:
    """Windows refuses while a reader or a virus scanner has either open, so this tries a few times."""
    for pause_s in _RETRY_PAUSES_S:
        with suppress(PermissionError):
            return source.replace(target)
        time.sleep(pause_s)
    return source.replace(target)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which takes the place of `path` unless the block fails."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        flush_to_disk(draft)
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)
