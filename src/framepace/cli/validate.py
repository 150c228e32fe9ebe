"""`framepace validate`: the model's rules, held against measured frames."""

import json
from pathlib import Path
from typing import Annotated

import typer

from framepace.cli.capture_options import StreamOption
from framepace.sweeps.base.terminal import printable


def validate(
    log: Annotated[
        Path,
        typer.Argument(
            metavar="LOG", help="A console's frame log, or a PresentMon capture with display times."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
    stream: StreamOption = None,
) -> None:
    """Hold the model's rules against a devkit's frame log."""
    from framepace import validation

    result = validation.validate(log, stream=stream)
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2))
        return
    for line in str(result).split("\n"):
        typer.echo(printable(line))
