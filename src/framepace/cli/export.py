"""framepace export"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from framepace.cli.assignments import assignments
from framepace.sweeps.base.files import check_output, write_file


def export(
    source: Annotated[
        Path, typer.Argument(help="A result folder or its recommendation.json, or a capture or study to fit.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The header. Default: print it.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="The policy to export. Default: the best.")
    ] = None,
    scenario: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="The scenario, where there are several. Repeat for each key."),
    ] = None,
    miss_rate: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="The target, as 0.001 or 0.1%. Default: the result's, or 0.1%."),
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="The frame rate to hold. Default: the study's, or 60.")
    ] = None,
    name: Annotated[str, typer.Option(help="What the header's C names start with.")] = "framepace",
) -> None:
    """Write the recommended policy, with its constants, as a C header."""
    from framepace.export.exporting import choose, fit_for, header_of
    from framepace.export.header import HEADER, check_name

    check_name(name)
    wanted = assignments("--scenario", scenario, "jitter=0.1")
    if output:
        check_output(output, HEADER)
    fitted = fit_for(source, miss_rate, fps, policy)
    header, summary = header_of(fitted, choose(fitted, policy, wanted), name)
    if output:
        write_file(output, header, HEADER)
    else:
        print(header, end="")
    print(summary, file=sys.stderr)
