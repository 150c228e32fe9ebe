"""Recognise a file by its content, and read its rows as they stand."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..base.errors import InputError
from .capframex import read_capframex
from .csv_rows import read_csv_rows
from .formats import CAPFRAMEX_JSON, CAPTURE_AGAIN, PLAIN, Format
from .layout import Layout, find_layout, recognise_csv
from .roles import Role
from .rows import Rows
from .text import TextFile
from .verbatim import LOAD_FILE, LOAD_FILE_LINE, check_plain, read_load_file

# Parsing numbers is most of the cost of reading, so these are parsed only where they are asked for.
_TIMELINE_ONLY = (Role.START_TO_DISPLAY, Role.PRESENT_TO_DISPLAY, Role.ALLOWS_TEARING)


@contextmanager
def _reading(path: Path) -> Iterator[TextFile]:
    try:
        yield TextFile.at(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the capture's path.") from None


def _format_without_header(head: str) -> Format | None:
    if head.lstrip().startswith("{"):
        return CAPFRAMEX_JSON
    return LOAD_FILE if LOAD_FILE_LINE.search(head[:100_000]) else None


def format_name(path: str | os.PathLike[str]) -> str | None:
    """The name of a file's format, from its opening alone, or None if it is not a known one."""
    with _reading(Path(path)) as file:
        head = file.head()
    format = _format_without_header(head) or recognise_csv(head)
    return format.name if format else None


def open_rows(
    path: Path, mapping: Format | None = None, *, timeline: bool = False
) -> tuple[Rows, Layout | None]:
    """A file's rows, and its layout if it is a CSV. `timeline` adds the columns that no load rests on."""
    with _reading(path) as file:
        head = file.head()
        format = _format_without_header(head)
        if format is CAPFRAMEX_JSON:
            return read_capframex(file, mapping), None
        if format is LOAD_FILE and mapping is None:
            return read_load_file(file), None
        layout = find_layout(file, head, mapping)
        if not timeline and layout.format.labels:
            layout = replace(layout, format=_for_loads(layout))
        rows = read_csv_rows(file, layout)
    if not len(rows):
        raise InputError(f"{path}: there are no frames below the header. {CAPTURE_AGAIN}")
    if layout.format is PLAIN:
        check_plain(rows, layout.header)
    return rows, layout


def _for_loads(layout: Layout) -> Format:
    present = layout.format.locate(layout.header)
    unused = list(_TIMELINE_ONLY)
    if Role.PRESENT_TO_GPU not in present:
        unused.append(Role.PRESENT_TO_DONE)
    if Role.PRESENT_CLOCK in present:
        unused.append(Role.START_CLOCK)
    return layout.format.without(*unused)
