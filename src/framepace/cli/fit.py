"""framepace fit"""

import json
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from framepace.cli.capture_options import (
    ColumnOption,
    CpuFromOption,
    CpuMsOption,
    GpuMsOption,
    StreamOption,
    capture_options,
)
from framepace.cli.sweep import Overwrite
from framepace.sweeps.base.errors import InputError

_in_game = partial(typer.Option, rich_help_panel="The game and its display")
_in_search = partial(typer.Option, rich_help_panel="What is searched")


def fit(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...",
            help="Captures, or a folder or pattern of them; or one study file or result folder.",
        ),
    ],
    fps: Annotated[
        float | None, typer.Option(help="The frame rate to hold. Default: the study's, or 60.")
    ] = None,
    miss_rate: Annotated[
        str | None,
        typer.Option(
            metavar="RATE",
            help="The target, as 0.001 or 0.1%. Default: today's misses plus 0.1 points; 0.1% for a study.",
        ),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also print every policy and check.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="Write the JSON, a lookup table and a report here."
        ),
    ] = None,
    overwrite: Overwrite = False,
    current_period: Annotated[
        int | None, _in_game(help="The period that the game uses today. Default: the shortest that serves.")
    ] = None,
    refresh_hz: Annotated[float | None, _in_game(help="Default: 60, or 120 where the fps needs it.")] = None,
    resolution: Annotated[str | None, _in_game(help="720p, 1080p (the default), 1440p or 2160p.")] = None,
    vrr_min_hz: Annotated[float | None, _in_game(help="Fit for variable refresh, down to this rate.")] = None,
    flip_lead_us: Annotated[
        int | None, _in_game(help="How long before a flip the display needs a frame.")
    ] = None,
    min_pixel_share: Annotated[
        float | None, _in_game(help="Use dynamic resolution, down to this share of the pixels.")
    ] = None,
    cpu_scale: Annotated[float | None, _in_game(help="Multiply CPU times, for other hardware.")] = None,
    gpu_scale: Annotated[float | None, _in_game(help="Multiply GPU times, for other hardware.")] = None,
    max_period: Annotated[
        int | None, _in_search(help="The longest period to try. Default: 3, or the study's.")
    ] = None,
    period: Annotated[list[int] | None, _in_search(help="Try this period. Repeat for several.")] = None,
    max_latency_ms: Annotated[
        float | None, _in_search(help="No higher mean latency meets the target.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        _in_search(
            metavar="NAME", help="Fit this policy, or race your own FILE.py:NAME. Repeat for several."
        ),
    ] = None,
    max_searches: Annotated[
        int | None, _in_search(help="With more scenarios times policies, take the sweep's best cells.")
    ] = None,
    stream: StreamOption = None,
    column: ColumnOption = None,
    cpu_ms: CpuMsOption = None,
    gpu_ms: GpuMsOption = None,
    cpu_from: CpuFromOption = None,
) -> None:
    """Recommend the setting with the least latency that holds a miss-rate target."""
    from framepace.fitting.recommending import fit_source, prepared
    from framepace.report.output import claimed_for, write_fit

    period = period or None
    reading = capture_options(stream, column, cpu_ms, gpu_ms, cpu_from)
    source, options = prepared(paths, locals(), policy or (), reading.read)
    if not source.captures and reading.given:
        raise InputError(f"{paths[0]} is not a capture; leave out {' and '.join(reading.given)}")
    with claimed_for(source, folder, overwrite) if folder else nullcontext():
        fitted = fit_source(source, options, progress=True)
        if folder:  # first, since a reader such as `head` may close stdout
            write_fit(fitted, source, folder)
        print(json.dumps(fitted.to_dict(), indent=1) if as_json else fitted.in_words(verbose), flush=True)
        if folder:
            print(f"\nReport: {folder / 'report.html'}", file=sys.stderr if as_json else sys.stdout)
