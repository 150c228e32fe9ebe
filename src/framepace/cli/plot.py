"""framepace plot"""

import sys
from pathlib import Path
from typing import Annotated

import typer


def plot(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `sweep` or `fit -o` wrote.")],
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="png|svg|pdf", help="The figures' format. Repeat it for several."),
    ] = None,
) -> None:
    """Draw the figures and the report again from a stored result."""
    from framepace.plots.saving import format_of
    from framepace.plots.sources import stored
    from framepace.report import write_report
    from framepace.sweeps.store.layout import result_folder

    kinds = [format_of(name.strip()) for given in formats or ["png"] for name in given.split(",")]
    folder = result_folder(folder)
    tree, fit = stored(folder)
    if fit is None:
        from framepace.fitting import fit as fit_sweep

        print(
            f"{folder} has no recommendation.json yet, so it is fitted for the default target.",
            file=sys.stderr,
        )
        fit = fit_sweep(folder)
    print(f"Report: {write_report(folder, fit, tree, formats=kinds)}\nFigures: {folder / 'figures'}")
