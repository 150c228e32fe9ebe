"""A capture file as lines of text, read in pieces so that memory does not grow with its width."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import InputError
from ..base.text import PIECE_BYTES, text_pieces

MAX_FRAMES = 10_000_000
MAX_FILE_BYTES = 8 * 10**9
HEAD_LINES = 1_000


def too_long(path: Path, limit: str = f"{MAX_FRAMES:,} frames") -> InputError:
    return InputError(f"{path}: a capture is limited to {limit}. Cut it down to the scene that matters.")


@dataclass(frozen=True)
class TextFile:
    """A file within the size limit. Every kind of line end reads as a newline."""

    path: Path

    @classmethod
    def at(cls, path: Path) -> "TextFile":
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Name the capture file itself.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_long(path, f"{MAX_FILE_BYTES // 10**9} GB")
        return cls(path)

    def pieces(self) -> Iterator[str]:
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        yield from map(line_ends.decode, text_pieces(self.path))
        yield line_ends.decode("", final=True)

    def head(self) -> str:
        return next(self.pieces())

    def tail(self) -> tuple[int, str]:
        """The length in characters, and the end of the text. Stops as soon as there are too many lines."""
        length = lines = 0
        previous = last = ""
        # Counting lines costs as much as decoding them, so it is done only where the limit is in reach.
        near_limit = self.head().count("\n") * self.path.stat().st_size > PIECE_BYTES * MAX_FRAMES // 2
        for piece in filter(None, self.pieces()):
            previous, last = last, piece
            length += len(piece)
            lines += piece.count("\n") if near_limit else 0
            if lines > MAX_FRAMES + HEAD_LINES:
                raise too_long(self.path)
        return length, previous + last

    def between(self, start: int, stop: int) -> Iterator[str]:
        """Characters `start` to `stop`, in pieces."""
        position = 0
        for piece in self.pieces():
            yield piece[max(start - position, 0) : max(stop - position, 0)]
            position += len(piece)


class PieceReader(io.BufferedIOBase):
    """Pieces of text as a file of UTF-8, which is what pandas parses."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or size < 0:
            return self._piece.read() + "".join(self._pieces).encode()
        if not (data := self._piece.read(size)):
            self._piece = io.BytesIO(next(self._pieces, "").encode())
        return data or self._piece.read(size)

    read1 = read
