"""A capture file as text, read in pieces so that memory does not grow with its width."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from ..base.errors import InputError
from ..base.files import protect_input

MAX_FRAMES = 10_000_000
MAX_FILE_BYTES = 8 * 10**9
HEAD_LINES = 1_000

_PIECE_CHARS = 1 << 20
_SAMPLE_BYTES = 1 << 16
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def too_long(path: Path, limit: str = f"{MAX_FRAMES:,} frames") -> InputError:
    return InputError(f"{path}: a capture is limited to {limit}. Cut it down to the scene that matters.")


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @classmethod
    def at(cls, path: Path) -> "TextFile":
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Name the capture file itself.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_long(path, f"{MAX_FILE_BYTES // 10**9} GB")
        protect_input(path)
        with path.open("rb") as file:
            match = from_bytes(file.read(_SAMPLE_BYTES), cp_isolation=_ENCODINGS).best()
        if match is None:
            raise InputError(f"{path} is not text. Unpack it, or save it as CSV in UTF-8.")
        return cls(path, "utf_8_sig" if match.encoding == "utf_8" else match.encoding)

    def open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="replace")

    def head(self) -> str:
        with self.open() as file:
            return file.read(_PIECE_CHARS)

    def tail(self) -> tuple[int, str]:
        """The length in characters, and the end of the text. Stops as soon as there are too many lines."""
        length = lines = 0
        previous = last = ""
        with self.open() as file:
            while piece := file.read(_PIECE_CHARS):
                previous, last = last, piece
                length += len(piece)
                lines += piece.count("\n")
                if lines > MAX_FRAMES + HEAD_LINES:
                    raise too_long(self.path)
        return length, previous + last


class Excerpt(io.TextIOBase):
    """A line of our own, then characters `start` to `stop` of a file."""

    def __init__(self, first_line: str, file: TextIO, start: int, stop: int) -> None:
        file.read(start)
        self._pending, self._file, self._left = first_line + "\n", file, max(stop - start, 0)

    def read(self, size: int | None = -1, /) -> str:
        piece = self._file.read(self._left if size is None or size < 0 else min(size, self._left))
        self._left -= len(piece)
        pending, self._pending = self._pending, ""
        return pending + piece
