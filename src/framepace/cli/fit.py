"""framepace fit"""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from framepace.cli.capture_options import (
    ColumnOption,
    CpuMsOption,
    GpuMsOption,
    StreamOption,
    capture_options,
)
from framepace.cli.sweep import MissRate, Overwrite
from framepace.sweeps.base.errors import InputError

_GAME, _SEARCH = "The game and its display", "What is searched"


def fit(
    path: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A capture, a study file or a result folder.")
    ],
    fps: Annotated[
        float | None, typer.Option(help="The frame rate to hold. Default: the study's, or 60.")
    ] = None,
    miss_rate: MissRate = "0.1%",
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="Write the JSON, a lookup table and a report here."
        ),
    ] = None,
    overwrite: Overwrite = False,
    refresh_hz: Annotated[
        float | None, typer.Option(help="Default: 60, or 120 where the fps needs it.", rich_help_panel=_GAME)
    ] = None,
    resolution: Annotated[
        str | None, typer.Option(help="720p, 1080p (the default), 1440p or 2160p.", rich_help_panel=_GAME)
    ] = None,
    cpu_scale: Annotated[
        float | None, typer.Option(help="Multiply CPU times, for other hardware.", rich_help_panel=_GAME)
    ] = None,
    gpu_scale: Annotated[
        float | None, typer.Option(help="Multiply GPU times, for other hardware.", rich_help_panel=_GAME)
    ] = None,
    periods: Annotated[
        list[int] | None,
        typer.Option("--period", help="Try this period. Repeat for several.", rich_help_panel=_SEARCH),
    ] = None,
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy", metavar="NAME", help="Fit this policy. Repeat for several.", rich_help_panel=_SEARCH
        ),
    ] = None,
    max_searches: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="With more scenarios times policies, take the sweep's best cells.",
            rich_help_panel=_SEARCH,
        ),
    ] = None,
    stream: StreamOption = None,
    column: ColumnOption = None,
    cpu_ms: CpuMsOption = None,
    gpu_ms: GpuMsOption = None,
) -> None:
    """Recommend the settings with the least latency that meet a miss-rate target."""
    from framepace.fitting.recommending import MAX_SEARCHES, fit_source, target_of
    from framepace.fitting.sources import Given, is_capture_path, source_of
    from framepace.report.output import claimed_for, write_fit
    from framepace.sweeps.simulate.execution import run_on_threads

    target = target_of(miss_rate)
    given: Given = path
    if is_capture_path(path):
        given = capture_options(stream, column, cpu_ms, gpu_ms, None).read(path)
    elif path.exists() and any(option is not None for option in (stream, column, cpu_ms, gpu_ms)):
        raise InputError(f"{path} is not a capture; leave out --stream, --column, --cpu-ms and --gpu-ms")
    changes = {
        "fps": fps,
        "refresh_hz": refresh_hz,
        "resolution": resolution,
        "period": sorted(set(periods)) if periods else None,
        "cpu_scale": cpu_scale,
        "gpu_scale": gpu_scale,
    }
    source = source_of(given, target, changes, policies)
    with claimed_for(source, folder, overwrite) if folder else nullcontext():
        fitted = fit_source(
            source, target, MAX_SEARCHES if max_searches is None else max_searches, run_on_threads
        )
        if folder:  # first, since a reader such as `head` may close stdout
            write_fit(fitted, source, folder)
        print(json.dumps(fitted.to_dict(), indent=1) if as_json else fitted, flush=True)
        if folder:
            print(f"\nReport: {folder / 'report.html'}", file=sys.stderr if as_json else sys.stdout)
