"""The command line. Commands import their work when they run, so that `--help` is quick."""

import atexit
import gc
import io
import re
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from framepace.cli.check import check
from framepace.cli.convert import convert
from framepace.cli.explain import explain
from framepace.cli.export import export
from framepace.cli.fit import fit
from framepace.cli.inspect import inspect
from framepace.cli.plot import plot
from framepace.cli.sweep import demo, sweep
from framepace.cli.trace import trace
from framepace.cli.validate import validate
from framepace.sweeps.base.errors import InputError

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
_STUDY_KEY = re.compile(r"\b(?:display|frame|workload|scaling|run)\.(\w+)")


class _Command(TyperCommand):
    """Typer keeps its context's class private, so `ctx` has no type here."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a second value for an option that takes one, where Typer would drop the first."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(
                    f"{max(option.opts, key=len)} takes one value, and is given {times}; keep one"
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> object:
        """Calls a study key by the option that stands for it, unless a file or `--set` gave the key."""
        try:
            return super().invoke(ctx)
        except InputError as error:
            if not _STUDY_KEY.match(str(error)):  # a file's mistakes start with its name
                raise
            flags = {each.name: each.opts[0] for each in self.params if isinstance(each, TyperOption)}
            for each in ctx.params.get("assigned") or ():
                flags.pop(each.partition("=")[0].strip().rpartition(".")[2], None)
            raise InputError(_STUDY_KEY.sub(lambda key: flags.get(key[1], key[0]), str(error))) from None


app = typer.Typer(
    help="Find a console game's best frame origin offset by simulation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (demo, sweep, fit, export, check, explain, plot, trace, inspect, validate, convert):
    app.command(cls=_Command)(_command)


def main() -> None:
    # The libraries make a million objects that last to the end, and looking them over costs a second.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Redirected output on Windows is cp1252, which lacks most of the letters that a name may have.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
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
