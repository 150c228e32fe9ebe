"""framepace export"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from framepace.cli.assignments import assignments
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import check_output, write_file


def export(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[LABEL=]SOURCE...",
            help="A fit's folder or JSON, or captures or a study to fit. Each label is a mode of the header.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The header. Default: print it.")
    ] = None,
    gdk: Annotated[
        bool,
        typer.Option(
            "--gdk", help="Add C++ that makes the GDK's calls and logs frames. With no source, at offset 0."
        ),
    ] = False,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="The policy to export. Default: the best.")
    ] = None,
    scenario: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="The scenario, where there are several. Repeat for each key; LABEL:KEY is for one mode.",
        ),
    ] = None,
    miss_rate: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="Fit for this target, as 0.001 or 0.1%. Default: as in fit."),
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="The frame rate to hold. Default: the study's, or 60.")
    ] = None,
    period: Annotated[
        int | None, typer.Option(help="Fit at this period only. With no source, the game's own (default 2).")
    ] = None,
    name: Annotated[str, typer.Option(help="What the header's C names start with.")] = "framepace",
) -> None:
    """Write the recommended setting as a C header, with C++ for the GDK on request."""
    from framepace.export.exporting import settings_to_ship
    from framepace.export.fits import SettingChoice
    from framepace.export.header import HEADER, c_header, check_name

    if not sources and not gdk:
        raise InputError("name a fit, a capture or a study; or add --gdk for a header that only logs frames")
    check_name(name)
    request = SettingChoice(policy, assignments("--scenario", scenario, "jitter=0.1"), miss_rate, fps, period)
    if output:
        check_output(output, HEADER)
    settings = settings_to_ship(sources or [], request)
    header = c_header(settings, name, gdk=gdk)
    if output:
        write_file(output, header, HEADER)
    else:
        print(header, end="")
    for setting in settings:
        print(setting.summary, file=sys.stderr)
