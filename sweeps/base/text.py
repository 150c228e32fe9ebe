"""Bytes to text, for every file that a user writes or saves."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from webencodings import iter_decode

from .files import protect_input

PIECE_BYTES = 1 << 20
UNREADABLE = "\N{REPLACEMENT CHARACTER}"
SAVE_AS_UTF8 = "Some letters are in a legacy code page and cannot be read: save the file as UTF-8."


def text_pieces(path: Path) -> Iterator[str]:
    """A file's text in pieces: UTF-8, or UTF-16 with its mark. Any other letter becomes `UNREADABLE`."""
    protect_input(path)
    with path.open("rb") as file:
        yield from iter_decode(iter(partial(file.read, PIECE_BYTES), b""), "utf-8")[0]
