"""framepace trace"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framepace.sweeps.base.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

_SHOWN = ["slot", "origin_us", "start_us", "done_us", "deadline_us", "flip_us", "latency_us", "request_us"]


def _choices(assignments: list[str]) -> dict[str, object]:
    import tomllib

    choices: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as jitter=0.1")
        try:
            choices[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            choices[key] = text
    return choices


def _check_outputs(study: Path, paths: list[Path], new_folder: Path | None) -> None:
    taken = {study.resolve()}
    for path in paths:
        if path.resolve() in taken:
            raise InputError(f"{path} is the study or another output; give each output a file of its own")
        if path.is_dir() or not (path.parent.is_dir() or path.parent == new_folder):
            raise InputError(f"{path}: give a file's name, in a folder that exists")
        taken.add(path.resolve())


def _pictures(
    traced: "xr.Dataset",
    choices: dict[str, object],
    timeline: Path | None,
    offsets: Path | None,
    first_frame: int | None,
    frames: int,
) -> dict[Path, bytes]:
    from framepace import plots
    from framepace.plots.runs import Run
    from framepace.plots.sheet import picture_of

    runs = [Run(traced, {}, choices, ())]
    figures = {timeline: plots.timeline(runs, first_frame=first_frame, frames=frames)} if timeline else {}
    figures |= {offsets: plots.offset_over_time(runs)} if offsets else {}
    return {path: picture_of(figure, path.suffix or path.name) for path, figure in figures.items()}


def trace(
    study: Annotated[Path, typer.Argument(help="A study file.")],
    csv: Annotated[Path | None, typer.Option(help="Write every frame to this CSV file.")] = None,
    policy: Annotated[str | None, typer.Option(help="The policy, where the study has several.")] = None,
    assignments: Annotated[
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
) -> None:
    """Run one setting on one device, frame by frame."""
    from framepace.export.chrome_trace import MAX_EXPORTED_FRAMES, chrome_trace
    from framepace.sweeps.base.variables import TRACE_FLAGS
    from framepace.sweeps.simulate.tracing import one_setting, trace_grid

    if folder:
        csv, chrome = csv or folder / "trace.csv", chrome or folder / "trace.json"
        timeline, offsets = timeline or folder / "timeline.png", offsets or folder / "offset-over-time.png"
    _check_outputs(study, [path for path in (csv, chrome, timeline, offsets) if path], folder)
    choices = _choices(assignments or [])
    traced = trace_grid(one_setting(study, policy, choices), device, commands=bool(timeline or chrome))
    frames = traced.drop_dims("command", errors="ignore").to_dataframe().astype("int64")
    # These are made before anything is written, so that a bad option leaves nothing behind.
    files = {chrome: chrome_trace(traced, first_frame).encode()} if chrome else {}
    if timeline or offsets:
        files |= _pictures(traced, choices, timeline, offsets, first_frame, shown_frames)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    if csv:
        frames.to_csv(csv, lineterminator="\n")
    for path, content in files.items():
        path.write_bytes(content)
    print(frames[[*_SHOWN, *TRACE_FLAGS]].reset_index().to_string(index=False, max_rows=20))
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
        print(f"Wrote {', '.join(map(str, [*filter(None, [csv]), *files]))}.")
