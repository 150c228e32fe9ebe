"""A result as one NetCDF or CSV file, written block by block."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..base.errors import InputError
from ..base.files import FileKind, writing
from ..base.spreadsheet import write_csv
from ..study.grid import tiles
from .layout import MARKER
from .reading import block_shape_of, open_result

_NETCDF = FileKind("a NetCDF file", rb"\x89HDF.*study_digest")


def _rows(tree: xr.DataTree) -> Iterator[pd.DataFrame]:
    """A row a cell. A dimension that a policy lacks is left empty."""
    nodes = tree.children.values()
    keys = dict.fromkeys(key for node in nodes for key in node[MARKER].dims)
    variables = dict.fromkeys(name for node in nodes for name in node.data_vars)
    for policy, node in tree.children.items():
        dimensions = node[MARKER].dims
        for region in tiles(node[MARKER].shape, block_shape_of(node)):
            block = node.to_dataset().isel(dict(zip(dimensions, region, strict=True)))
            labels = np.meshgrid(*(block[key].values for key in dimensions), indexing="ij")
            columns = dict(zip(dimensions, labels, strict=True))
            columns |= {name: figures.values for name, figures in block.data_vars.items()}
            rows = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
            rows["policy"] = pd.Categorical([policy]).repeat(len(rows))
            rows["finished"] = rows[MARKER].notna()
            yield rows.reindex(columns=["policy", *keys, "finished", *variables])


def convert_result(folder: Path, path: Path, overwrite: bool = False) -> None:
    """Writes the format that the suffix names. A file that exists is replaced only with `overwrite`."""
    suffix = path.suffix.lower()
    if suffix not in (".nc", ".csv") or not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path}: give a file that ends in .nc or .csv, in a folder that exists")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; give another name, or replace it with --overwrite")
    if suffix == ".csv":
        write_csv(_rows(open_result(folder)), path, overwrite=overwrite)
        return
    if not (find_spec("h5netcdf") and find_spec("h5py")):
        raise InputError(
            f'{path}: NetCDF needs an extra; run pip install "framepace[netcdf]", or give a .csv'
        )
    from .netcdf import write_netcdf

    tree = open_result(folder)
    with writing(path, _NETCDF, overwrite=overwrite) as draft:
        write_netcdf(tree, draft)
