"""Tells the report's pictures in figures/ from the user's own, by a list of their names and digests."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ..base.files import FileKind, write_file

FIGURES = "figures"
_LIST = ".drawn"
_LISTED = FileKind("a figure", b"")  # the list has already said whose the file is


def _line(name: str, content: bytes) -> str:
    return f"{name}\t{sha256(content).hexdigest()}"


def drawn_figures(folder: Path) -> list[Path]:
    """The pictures that a report drew, and that nobody has changed since."""
    list_file = folder / FIGURES / _LIST
    if not list_file.is_file():
        return []
    lines = set(list_file.read_text("utf-8", "replace").splitlines())
    names = {line.partition("\t")[0] for line in lines}
    return [
        path
        for path in list_file.parent.iterdir()
        if path.name in names and path.is_file() and not path.is_symlink()
        # The first release listed names alone.
        if path.name in lines or _line(path.name, path.read_bytes()) in lines
    ]


def own_figure_names(folder: Path) -> set[str]:
    """The names, in lower case, that the user's files have taken."""
    return {path.name.lower() for path in {*(folder / FIGURES).glob("*")} - {*drawn_figures(folder)}}


def replace_figures(folder: Path, pictures: Mapping[str, bytes]) -> None:
    """Leaves these as the report's only pictures. None of their names may be one of `own_figure_names`."""
    figures, before = folder / FIGURES, drawn_figures(folder)
    lines = [_line(name, content) for name, content in pictures.items()]
    # Both are listed meanwhile, so that no picture is disowned if this is cut short.
    old_lines = [_line(path.name, path.read_bytes()) for path in before]
    write_file(figures / _LIST, "\n".join([*old_lines, *lines]), _LISTED)
    for path in before:
        if path.name not in pictures:
            path.unlink()
    for name, content in pictures.items():
        write_file(figures / name, content, _LISTED)
    write_file(figures / _LIST, "\n".join(lines), _LISTED)


def remove_figures(folder: Path) -> None:
    for path in (*drawn_figures(folder), folder / FIGURES / _LIST):
        path.unlink(missing_ok=True)
    with suppress(OSError):  # it stays if the user keeps figures there
        (folder / FIGURES).rmdir()
