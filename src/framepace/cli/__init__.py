"""The command line. Commands import their work when they run, so that `--help` is quick."""

import sys

import typer

from framepace.cli.convert import convert
from framepace.cli.export import export
from framepace.cli.fit import fit
from framepace.cli.inspect import inspect
from framepace.cli.plot import plot
from framepace.cli.sweep import demo, sweep
from framepace.cli.trace import trace
from framepace.sweeps.base.errors import InputError

app = typer.Typer(
    help="Find a console game's best frame origin offset by simulation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (demo, sweep, fit, export, plot, trace, inspect, convert):
    app.command()(_command)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"framepace: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(
            f"framepace: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}",
            file=sys.stderr,
        )
        sys.exit(2)
