"""framepace convert"""

from pathlib import Path
from typing import Annotated

import typer


def convert(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `framepace sweep` wrote.")],
    file: Annotated[Path, typer.Argument(help="The file to write, ending in .nc or .csv.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a stored result as NetCDF or CSV."""
    from framepace.sweeps.store.converting import convert_result

    convert_result(folder, file, overwrite)
    print(f"Wrote {file}")
