"""framepace fit"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from framepace.fitting import Recommendation

_NOT_OF_THE_FIT = ("paths", "verbose", "as_json", "folder", "overwrite")
_EXPORT_TAKES = {"fps", "miss_rate"}

_in_game = partial(typer.Option, rich_help_panel="The game and its display")
_in_search = partial(typer.Option, rich_help_panel="What is searched")


def _command(*words: object) -> str:
    """As the user's shell takes it."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return "    " + join(["framepace", *map(str, words)])


def _export_step(best: "Recommendation", arguments: Mapping[str, object], is_capture: bool) -> str:
    """The commands that write the header, for a setting that cannot be pasted whole."""
    from framepace.fitting.wording import parameter_text
    from framepace.sweeps.study.axes import values_of

    if best.kind in ("fixed", "tracking") and (best.scaling or {}).get("kind", "fixed") == "fixed":
        return ""
    given = {
        key: value for key, value in arguments.items() if value is not None and key not in _NOT_OF_THE_FIT
    }
    words = values_of(arguments["paths"]) + [
        word
        for key, values in given.items()
        for value in values_of(values)
        for word in (f"--{key.replace('_', '-')}", parameter_text(value))
    ]
    commands = []
    if arguments["folder"]:
        words = [arguments["folder"]]
    elif not is_capture or given.keys() - _EXPORT_TAKES:
        commands, words = [_command("fit", *words, "-o", "my-fit")], ["my-fit"]
    words += [f"--scenario={key}={parameter_text(value)}" for key, value in best.scenario.items()]
    commands.append(_command("export", *words, "--gdk", "-o", "pacer.h"))
    return "\n".join(["To ship it, write its code as one header:", *commands])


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
    arguments = dict(locals())
    from framepace.fitting.recommending import fit_source, prepared
    from framepace.fitting.summary import headline_scenario
    from framepace.report.output import claimed_for, write_fit

    arguments["period"] = period or None
    reading = capture_options(stream, column, cpu_ms, gpu_ms, cpu_from)
    source, options = prepared(paths, arguments, policy or (), reading.read)
    if not source.captures and reading.given:
        raise InputError(f"{paths[0]} is not a capture; leave out {' and '.join(reading.given)}")
    with claimed_for(source, folder, overwrite) if folder else nullcontext():
        fitted = fit_source(source, options, progress=True)
        if folder:  # first, since a reader such as `head` may close stdout
            write_fit(fitted, source, folder)
        if as_json:
            print(json.dumps(fitted.to_dict(), indent=1), flush=True)
        else:
            next_step = _export_step(headline_scenario(fitted)[0], arguments, bool(source.captures))
            print(fitted.in_words(verbose, next_step), flush=True)
        if folder:
            print(f"\nReport: {folder / 'report.html'}", file=sys.stderr if as_json else sys.stdout)
