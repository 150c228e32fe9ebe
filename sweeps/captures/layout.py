"""Find where a CSV's frames are: its header, delimiter, format and last whole row."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..base.errors import InputError, suggest
from ..base.text import SAVE_AS_UTF8, UNREADABLE
from .formats import CAPTURE_AGAIN, CSV_FORMATS, FRAME_LOG, PLAIN, SAMPLED_LOGS, SUMMARY, Format, fold
from .mapping import overlay
from .text import HEAD_LINES, TextFile

# The comma comes after the semicolon so that a lone column may hold decimal commas.
_DELIMITERS = ";,\t|"
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Layout:
    """Where a CSV's rows are, and how they are written."""

    format: Format
    header: list[str]
    delimiter: str
    header_line: int
    start: int
    stop: int
    """The rows lie between these two characters of the text."""
    cut_off: bool
    """A row that is short of cells lies past `stop`."""
    ends_in_cell: bool
    """The last row has no line end, so its last cell may be short of digits."""
    sample: list[list[str]]
    """The cells of the first rows."""


def find_layout(file: TextFile, head: str, mapping: Format | None) -> Layout:
    lines = head.split("\n", HEAD_LINES + _SAMPLE_ROWS)[: HEAD_LINES + _SAMPLE_ROWS]
    opening = "\n".join(line[:2000] for line in lines[:20])
    if "\0" in lines[0]:
        raise InputError(
            f"{file.path} is not text, or is UTF-16 with no byte-order mark. Unpack it, or save it as UTF-8."
        )
    for kind, pattern in SAMPLED_LOGS.items():
        if re.search(pattern, opening, re.IGNORECASE | re.MULTILINE):
            raise InputError(
                f"{file.path}: this is {kind}, whose rows are samples on a timer, not per frame. "
                + CAPTURE_AGAIN
            )
    for index, delimiter, header in _candidate_headers(lines):
        if format := _recognise(header, mapping):
            start = sum(len(line) + 1 for line in lines[: index + 1])
            sample = [_cells(line, delimiter) for line in lines[index + 1 : index + 1 + _SAMPLE_ROWS]]
            length, tail = file.tail()
            header, stop, cut_off = _find_end(length, tail, header, delimiter, start)
            ends_in_cell = stop == length and not tail.endswith("\n")
            return Layout(format, header, delimiter, index + 1, start, stop, cut_off, ends_in_cell, sample)
    raise InputError(f"{file.path}: {_why_unrecognised(head, opening, mapping)}")


def recognise_csv(head: str) -> Format | None:
    """The format that a text opens with, if it is a known one."""
    return next(
        filter(None, (_recognise(cells, None) for *_, cells in _candidate_headers(head.split("\n")))), None
    )


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _candidate_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    for index, line in enumerate(lines[:HEAD_LINES]):
        delimiter = max(_DELIMITERS, key=line.count)
        yield index, delimiter, _cells(line, delimiter)


def _recognise(header: list[str], mapping: Format | None) -> Format | None:
    # An FPS chart opens with a few percentiles, under the same names as the frames that follow.
    if {"percentile", "gtms"} <= set(map(fold, header)):
        return None
    known = next((format for format in CSV_FORMATS if format.matches(header)), None)
    if PLAIN.locate(header):
        known = PLAIN
    # A title may be a single word that is also a column's name.
    if known is not None and known is not PLAIN and sum(map(bool, header)) < 2:
        known = None
    if mapping is None:
        return known
    if not mapping.matches(header):
        return None
    return mapping if known is None or known is FRAME_LOG else overlay(known, mapping)


def _find_end(
    length: int, tail: str, header: list[str], delimiter: str, start: int
) -> tuple[list[str], int, bool]:
    """The full header, where the rows stop, and whether a cut-off row lies past that."""
    rows = tail[max(start - (length - len(tail)), 0) :]
    lines = rows.split("\n")
    from_last = (index for index in reversed(range(len(lines))) if lines[index].strip(_DELIMITERS + ' "'))
    filled = sorted(islice(from_last, 3))

    # Unreal ends with its header, grown by the columns that appeared on the way, then a row of
    # `[key],value` pairs that holds a login id. Neither is passed on.
    frames_end = len(lines)
    if filled and re.match(r'[ "]*\[[a-z]', lines[filled[-1]], re.IGNORECASE) and fold(header[0]) == "events":
        frames_end = filled.pop()
    if filled and fold((cells := _cells(lines[filled[-1]], delimiter))[0]) == fold(header[0]) != "":
        frames_end = filled.pop()
        header = max(header, cells, key=lambda names: sum(map(bool, names)))
    if frames_end < len(lines):
        return header, length - len("\n".join(lines[frames_end:])), False

    if len(filled) >= 2 and filled[-1] == len(lines) - 1:
        before, last = (_cells(lines[index], delimiter) for index in filled[-2:])
        short = len(last) < min(len(before), len(header)) or (not last[-1] and bool(before[-1]))
        if short or lines[-1].count('"') % 2:
            return header, length - len(lines[-1]), True
    return header, length, False


def _why_unrecognised(head: str, opening: str, mapping: Format | None) -> str:
    if not head.strip():
        return f"the file is empty. {CAPTURE_AGAIN}"
    if mapping is None and re.search(SUMMARY, opening, re.IGNORECASE | re.MULTILINE):
        return f"this is a summary, whose figures are not per frame. {CAPTURE_AGAIN}"
    # The header is most likely the line with the most words.
    names = max(
        (
            [cell for cell in cells if re.match(r"\W*[^\W\d]", cell) and cell.isprintable()]
            for _, _, cells in _candidate_headers(head.split("\n", 50)[:50])
        ),
        key=len,
    )
    names = [name[:60] for name in names]
    if mapping is not None and names:
        known = set(map(fold, names))
        name = next((name for name in mapping.signature if fold(name) not in known), mapping.signature[0])
        mend = SAVE_AS_UTF8 if UNREADABLE in "".join(names) and not name.isascii() else suggest(name, names)
        return f"no column is called '{name}'. {mend}"
    seen = f" Its columns seem to be: {', '.join(names[:12])}." if names else ""
    return (
        f"no known capture header in the first {HEAD_LINES:,} lines.{seen} Say which columns hold the times, "
        "as in --column cpu_update_ms=NAME --column gpu_graphics_ms=NAME:us."
    )
