"""framepace trace"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framepace.cli.assignments import study_values
from framepace.cli.capture_options import (
    ColumnOption,
    CpuFromOption,
    CpuMsOption,
    GpuMsOption,
    StreamOption,
    capture_options,
)
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import FileKind, check_output, write_file

if TYPE_CHECKING:
    import xarray as xr

    from framepace.sweeps.captures import CaptureOptions
    from framepace.sweeps.study.grid import Grid

_TRACE_CSV = FileKind("a trace", rb"frame,slot,origin_us,")
_MEND = "give another name, or replace it with --overwrite"
_SHOWN = [
    "slot",
    "origin_us",
    "start_us",
    "done_us",
    "deadline_us",
    "flip_us",
    "latency_us",
    "request_us",
    "pixel_share",
]


def _check_outputs(outputs: list[tuple[Path, FileKind]], overwrite: bool) -> None:
    taken: set[str] = set()
    for path, kind in outputs:
        check_output(path, kind._replace(mend=_MEND), overwrite=overwrite)
        if (name := str(path.resolve()).casefold()) in taken:
            raise InputError(f"{path} is named twice; give each output a file of its own")
        taken.add(name)


def _recommended(folder: Path) -> "Grid | None":
    """The answer in a fit's folder, where it has just one."""
    from framepace.sweeps.store.layout import RECOMMENDATION, STORE

    if (folder / STORE).exists() or not (folder / RECOMMENDATION).is_file():
        return None
    from framepace.fitting import Fit
    from framepace.sweeps.store import changed_rules

    fitted = Fit.load(folder)
    if len(fitted.by_scenario()) > 1 or not fitted.best.settings:
        return None
    setting = fitted.grid(best := fitted.best)
    print(f"The fit's answer: {best.policy}, {', '.join(f'{k} = {v}' for k, v in best.settings.items())}.")
    if change := changed_rules(fitted.provenance).get(best.policy):
        print(f"Since it was saved, {change}. This trace is of today's.")
    return setting


def _setting(
    source: Path, policy: str | None, choices: dict[str, object], reading: "CaptureOptions"
) -> "Grid":
    from framepace.sweeps.run.sources import is_capture_file, replay_of, study_at
    from framepace.sweeps.store.layout import result_folder

    if is_capture_file(source):
        study, policy = replay_of(reading.read(source), policy), None
    else:
        study = study_at(source)
        if reading.given:
            raise InputError(f"{source} is not a capture; leave out {' and '.join(reading.given)}")
    from framepace.sweeps.simulate.tracing import one_setting  # late, so that a mistake is told at once

    left_open = policy is None and not choices and study.cells() > 1
    return (left_open and _recommended(result_folder(source))) or one_setting(study, policy, choices)


def _pictures(
    traced: "xr.Dataset",
    choices: dict[str, object],
    timeline: Path | None,
    offsets: Path | None,
    first_frame: int | None,
    frames: int,
) -> dict[Path, bytes]:
    from framepace import plots
    from framepace.plots.saving import picture_of
    from framepace.plots.traces import TracedSetting

    runs = [TracedSetting(traced, {key: str(value) for key, value in choices.items()})]
    figures = {timeline: plots.timeline(runs, first_frame=first_frame, frames=frames)} if timeline else {}
    figures |= {offsets: plots.offset_over_time(runs)} if offsets else {}
    return {path: picture_of(figure, path.suffix or path.name) for path, figure in figures.items()}


def trace(
    source: Annotated[Path, typer.Argument(help="A study file, a result folder, or a capture to replay.")],
    csv: Annotated[Path | None, typer.Option(help="Write every frame to this CSV file.")] = None,
    policy: Annotated[
        str | None, typer.Option(help="The policy, where the study has several. For a capture, its kind.")
    ] = None,
    assigned: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Pick or change a parameter.")
    ] = None,
    device: Annotated[int, typer.Option(help="Which virtual device.")] = 0,
    timeline: Annotated[
        Path | None, typer.Option(help="Draw the pipeline timeline in this PNG, SVG or PDF file.")
    ] = None,
    offsets: Annotated[
        Path | None, typer.Option(help="Draw the offset over time in this PNG, SVG or PDF file.")
    ] = None,
    chrome: Annotated[
        Path | None, typer.Option(help="Write Chrome trace JSON, for Perfetto, to this file.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write all four files in this folder."),
    ] = None,
    first_frame: Annotated[
        int | None,
        typer.Option(help="Where the timeline and the JSON start.", show_default="the first miss; the start"),
    ] = None,
    shown_frames: Annotated[
        int, typer.Option("--timeline-frames", help="How many frames the timeline shows.")
    ] = 6,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that are not an earlier trace's.")
    ] = False,
    stream: StreamOption = None,
    column: ColumnOption = None,
    cpu_ms: CpuMsOption = None,
    gpu_ms: GpuMsOption = None,
    cpu_from: CpuFromOption = None,
) -> None:
    """Trace one setting on one device, frame by frame."""
    choices = study_values(assigned)
    # First, so that its files are known to be inputs.
    setting = _setting(source, policy, choices, capture_options(stream, column, cpu_ms, gpu_ms, cpu_from))
    from framepace.export.chrome_trace import CHROME_TRACE, MAX_EXPORTED_FRAMES, chrome_trace
    from framepace.sweeps.base.variables import TRACE_FLAGS
    from framepace.sweeps.simulate.tracing import trace_grid

    if folder:
        csv, chrome = csv or folder / "trace.csv", chrome or folder / "trace.json"
        timeline, offsets = timeline or folder / "timeline.png", offsets or folder / "offset-over-time.png"
    outputs = [(path, kind) for path, kind in ((csv, _TRACE_CSV), (chrome, CHROME_TRACE)) if path]
    if timeline or offsets:
        from framepace.plots.saving import PICTURE

        outputs += [(path, PICTURE) for path in (timeline, offsets) if path]
    _check_outputs(outputs, overwrite)
    traced = trace_grid(setting, device, commands=bool(timeline or chrome))
    frames = (
        traced.drop_dims("command", errors="ignore")
        .to_dataframe()
        .astype(dict.fromkeys(TRACE_FLAGS, "int64"))
    )
    # These are made before anything is written, so that a bad option leaves nothing behind.
    files = {csv: frames.to_csv(lineterminator="\n").encode()} if csv else {}
    files |= {chrome: chrome_trace(traced, first_frame).encode()} if chrome else {}
    if timeline or offsets:
        files |= _pictures(traced, choices, timeline, offsets, first_frame, shown_frames)
    for path, kind in outputs:
        write_file(path, files[path], kind, overwrite=overwrite)
    shown = [name for name in (*_SHOWN, *TRACE_FLAGS) if name in frames]
    print(frames[shown].reset_index().to_string(index=False, max_rows=20))
    if len(frames):
        print(
            f"{len(frames):,} frames: {frames['missed'].sum():,} missed, {frames['late'].sum():,} late, "
            f"mean latency {frames['latency_us'].mean() / 1000:.2f} ms."
        )
    if traced.attrs["hung"]:
        print("The GPU hung: a wait in the next frame is never satisfied.")
    if chrome and len(frames) > MAX_EXPORTED_FRAMES:
        print(f"The JSON holds up to {MAX_EXPORTED_FRAMES:,} frames; --first-frame picks where they start.")
    if files:
        print(f"Wrote {', '.join(map(str, files))}.")
