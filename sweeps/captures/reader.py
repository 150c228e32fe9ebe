"""`read_capture`: recognise a file, and take it through the steps that its format needs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError
from .capture import Capture, stack_loads_us
from .formats import CAPTURE_AGAIN, PLAIN, Format
from .mapping import parse_mapping

if TYPE_CHECKING:
    from .table import Table


def read_capture(
    path: str | os.PathLike[str],
    *,
    stream: str | None = None,
    columns: Mapping[str, str] | None = None,
    cpu_ms: float | None = None,
    gpu_ms: float | None = None,
) -> Capture:
    """Read a capture, whose format is recognised from its content.

    `stream` is an application name, a process id or a swap chain, or several joined by colons.
    `columns` maps a stage key, `interval_ms` or `time_ms` to `"NAME"` or `"NAME:unit"` in any CSV.
    `cpu_ms` and `gpu_ms` put one time in every frame, in place of what the file has for that processor.

    A file that cannot be read raises InputError. One that can be read but would mislead has a `problem`.
    """
    from .verbatim import STAGE_RANGE, is_stage_time

    for option, time_ms in (("--cpu-ms", cpu_ms), ("--gpu-ms", gpu_ms)):
        if time_ms is not None and not is_stage_time(time_ms):
            raise InputError(f"{option} is {time_ms:g}. Give {STAGE_RANGE}.")
    try:
        read = _read(Path(path), parse_mapping(columns) if columns else None)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the capture's path.") from None
    if not isinstance(read, Capture):
        return _screened(read, stream, cpu_ms, gpu_ms)
    if stream is not None:
        raise InputError(f"{path} holds a single, unnamed stream. Leave out --stream.")
    return _with_supplied(read, cpu_ms, gpu_ms)


def _read(path: Path, mapping: Format | None) -> Capture | Table:
    """A finished capture if the file states its loads outright, and otherwise its rows."""
    from . import capframex, layout, table, text, verbatim

    file = text.TextFile.at(path)
    head = file.head()
    if head.lstrip().startswith("{"):
        return capframex.read_capframex(file, mapping)
    if mapping is None and verbatim.LOAD_FILE_LINE.search(head):
        return verbatim.read_load_file(file)
    found = layout.find_layout(file, head, mapping)
    read = table.read_table(file, found)
    if read.rows.empty:
        raise InputError(f"{path}: there are no frames below the header. {CAPTURE_AGAIN}")
    return verbatim.plain_capture(read, found.header) if found.format is PLAIN else read


def _with_supplied(capture: Capture, cpu_ms: float | None, gpu_ms: float | None) -> Capture:
    from .bounds import Loads

    loads = Loads({key: capture.stage_ms(key) for key in capture.sources}, dict(capture.sources))
    loads.supply(capture.frames, cpu_ms, gpu_ms)
    loads_us = stack_loads_us(loads.stages_ms, capture.frames)
    notes = (*_left_out_notes(capture.left_out), *loads.notes)
    return replace(capture, loads_us=loads_us, sources=loads.sources, notes=notes)


def _screened(table: Table, stream: str | None, cpu_ms: float | None, gpu_ms: float | None) -> Capture:
    from . import bounds, screening, streams

    choice = streams.choose_stream(table, stream)
    problem = screening.screen(table)
    loads = bounds.bound_loads(table, cpu_ms, gpu_ms)
    frames = len(table.rows)
    render_thread = table.format.render_thread
    if render_thread is None and "cpu_render_ms" not in loads.sources:
        render_thread = False
    return Capture(
        path=table.path,
        format=table.format.name,
        loads_us=stack_loads_us(loads.stages_ms, frames),
        sources=loads.sources,
        application=choice.application,
        problem=choice.problem or problem or loads.problem,
        notes=(*table.notes, *_left_out_notes(+table.left_out), *loads.notes),
        best_case_us=None if loads.best_case_ms is None else stack_loads_us(loads.best_case_ms, frames),
        missing_measurement=loads.missing_measurement,
        render_thread=render_thread,
        intervals_ms=table.rows["interval_ms"].to_numpy() if "interval_ms" in table.rows else None,
        stream=choice.name,
        streams=choice.streams,
        left_out=dict(+table.left_out),
    )


def _left_out_notes(left_out: Mapping[str, int]) -> list[str]:
    return [f"Left out {rows:,} {'row' if rows == 1 else 'rows'}: {why}." for why, rows in left_out.items()]
