"""A result as one NetCDF or CSV file, written block by block."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..base.errors import InputError
from ..base.files import replacing
from ..base.spreadsheet import write_csv
from ..base.variables import SWEEP_VARIABLES
from .reading import MARKER, open_result


def _block_shape(node: xr.DataTree) -> dict[str, int]:
    return {str(key): node[MARKER].encoding["preferred_chunks"][key] for key in node[MARKER].dims}


def _rows(tree: xr.DataTree) -> Iterator[pd.DataFrame]:
    """A row a cell. A dimension that a policy lacks is left empty."""
    keys = dict.fromkeys(key for node in tree.children.values() for key in _block_shape(node))
    for policy, node in tree.children.items():
        shape = _block_shape(node)
        spans = [
            [slice(start, start + step) for start in range(0, node.sizes[key], step)]
            for key, step in shape.items()
        ]
        for region in product(*spans):
            block = node.to_dataset().isel(dict(zip(shape, region, strict=True)))
            labels = np.meshgrid(*(block[key].values for key in shape), indexing="ij")
            columns = dict(zip(shape, labels, strict=True)) | {
                name: block[name].values for name in SWEEP_VARIABLES
            }
            rows = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
            rows["policy"] = pd.Categorical([policy]).repeat(len(rows))
            rows["finished"] = rows[MARKER].notna()
            yield rows.reindex(columns=["policy", *keys, "finished", *SWEEP_VARIABLES])


def _write_netcdf(tree: xr.DataTree, path: Path) -> None:
    nodes = {name: node.to_dataset().chunk(_block_shape(node)) for name, node in tree.children.items()}
    with replacing(path) as draft:
        xr.DataTree.from_dict({"/": xr.Dataset(attrs=tree.attrs), **nodes}).to_netcdf(
            draft, engine="h5netcdf"
        )


def convert_result(folder: Path, path: Path, overwrite: bool = False) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".nc", ".csv") or not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path}: give a file that ends in .nc or .csv, in a folder that exists")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; give another name, or replace it with --overwrite")
    tree = open_result(folder)
    if suffix == ".csv":
        write_csv(_rows(tree), path, overwrite=overwrite)
    else:
        _write_netcdf(tree, path)
