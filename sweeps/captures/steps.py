"""Take a file through the steps that its format needs, from rows to a `Capture`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError
from .bounds import CPU_RECIPE, bound_loads
from .capture import Capture, CaptureReading
from .formats import FRAME_LOG, MAPPED, PLAIN, Format
from .frame_log import derive_stages, ordered_log
from .loads import Loads, Supplied
from .logged import FrameLog, LoggedSchedule
from .mapping import parse_mapping
from .opening import open_rows
from .roles import Role
from .rows import Rows
from .sampling import contradicted_by_other_columns
from .screening import screen
from .streams import StreamChoice, choose_stream, has_application
from .verbatim import LOAD_FILE, STAGE_RANGE, is_stage_time

if TYPE_CHECKING:
    from .reader import CaptureOptions


@dataclass(frozen=True)
class _Frames:
    """One stream's rows once they are known to be frames, and before they are taken as loads."""

    rows: Rows
    choice: StreamChoice
    problem: str | None = None
    schedule: LoggedSchedule | None = None
    log: FrameLog | None = None


def read_with(path: Path, options: "CaptureOptions") -> Capture:
    for flag, time_ms in (("--cpu-ms", options.cpu_ms), ("--gpu-ms", options.gpu_ms)):
        if time_ms is not None and not is_stage_time(time_ms):
            raise InputError(f"{flag} is {time_ms:g}. Give {STAGE_RANGE}.")
    if options.cpu_ms is not None and options.cpu_from is not None:
        raise InputError("--cpu-ms and --cpu-from both give the CPU time. Leave one out.")
    mapping = parse_mapping(options.columns) if options.columns else None
    frames = _read_frames(path, mapping, options.stream)
    other = options.cpu_from
    if other is not None:
        if not isinstance(other, Capture):
            other = _read_for_cpu(Path(other), mapping, frames.choice.application)
        _check_cpu_source(other, _capture(frames, Supplied()))
    read_with = CaptureReading(
        stream=options.stream,
        application=frames.choice.application if options.stream else None,
        columns=dict(options.columns) if options.columns else None,
        cpu_ms=options.cpu_ms,
        gpu_ms=options.gpu_ms,
        cpu_from=None if other is None else other.name,
    )
    return replace(_capture(frames, Supplied(options.cpu_ms, options.gpu_ms, other)), read_with=read_with)


def _read_frames(
    path: Path, mapping: Format | None, stream: str | None, prefer: str | None = None
) -> _Frames:
    rows, layout = open_rows(path, mapping)
    choice = choose_stream(rows, prefer if prefer and has_application(rows, prefer) else stream)
    if rows.format in (PLAIN, LOAD_FILE):
        return _Frames(rows, choice)
    if layout and rows.format is FRAME_LOG:
        log = ordered_log(rows, layout)
        schedule = derive_stages(rows)
        return _Frames(
            rows, choice, None if len(rows) else "every frame of the log is a stall.", schedule, log
        )
    not_frames = (
        contradicted_by_other_columns(rows, layout)
        if layout and rows.format.name in (MAPPED.name, PLAIN.name)
        else None
    )
    unusable = screen(rows)
    return _Frames(rows, choice, choice.problem or not_frames or unusable)


def _read_for_cpu(path: Path, mapping: Format | None, application: str | None) -> Capture:
    frames = _read_frames(path, mapping, None, prefer=application)
    capture = _capture(frames, Supplied())
    # Its GPU time is not wanted, so it is no fault that it has none.
    return capture if capture.usable else _capture(frames, Supplied(gpu_ms=0))


def _check_cpu_source(other: Capture, own: Capture) -> None:
    if other.problem is not None:
        raise InputError(f"{other.path} (--cpu-from): {other.problem}")
    if Role.UPDATE not in other.sources and Role.RENDER not in other.sources:
        raise InputError(f"{other.path} (--cpu-from) has no CPU time. Name a capture that has one.")
    still_a_bound = CPU_RECIPE in (other.missing_measurement or "")
    if (
        still_a_bound
        and own.frames
        and other.loads_us[:, :2].sum(1).mean() > 1.05 * own.loads_us[:, :2].sum(1).mean()
    ):
        raise InputError(
            f"{other.path} (--cpu-from) is slower than {own.path}, and its CPU time may be a wait for the "
            "GPU. Give --cpu-from the capture at the lower resolution."
        )


def _capture(frames: _Frames, supplied: Supplied) -> Capture:
    rows = frames.rows
    stated = rows.format in (PLAIN, LOAD_FILE, FRAME_LOG)
    loads = Loads.of(rows, supplied) if stated else bound_loads(rows, supplied)
    render_thread = rows.format.render_thread
    if supplied.cpu_from is not None:
        render_thread = supplied.cpu_from.render_thread
    elif render_thread is None and rows.format is not PLAIN and Role.RENDER not in loads.sources:
        render_thread = False
    left_out = dict(+rows.left_out)
    counted = [
        f"Left out {count:,} {'row' if count == 1 else 'rows'}: {why}." for why, count in left_out.items()
    ]
    return Capture(
        path=rows.path,
        format=rows.format.name,
        loads_us=loads.in_us(loads.stages_ms),
        sources={stage.value: source for stage, source in loads.sources.items()},
        row_numbers=rows.numbers,
        application=frames.choice.application,
        problem=frames.problem or loads.problem,
        notes=(*rows.notes, *counted, *loads.notes),
        best_case_us=None if loads.best_case_ms is None else loads.in_us(loads.best_case_ms),
        missing_measurement=loads.missing_measurement,
        bound_is_safe=loads.bound_is_safe,
        render_thread=render_thread,
        intervals_ms=rows.figures.get(Role.INTERVAL),
        times_s=rows[Role.TIME] / 1000 if rows.has(Role.TIME) else None,
        schedule=frames.schedule,
        log=frames.log,
        stream=frames.choice.name,
        streams=frames.choice.streams,
        left_out=left_out,
    )
