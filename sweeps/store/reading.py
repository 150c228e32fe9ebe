"""Opens a result folder lazily. Nothing stored in it is run or unpickled."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ..base.errors import InputError
from ..base.variables import SWEEP_VARIABLES
from .provenance import FORMAT_VERSION

STORE = "sweep.zarr"
# Every finished cell has a hang rate, even one that hung before its first frame. It is written last.
MARKER = "hang_rate"
_SAFE_CODECS = ("zstd", "vlen-utf8")


def _damaged(store: Path, cause: object) -> InputError:
    return InputError(
        f"{store} is damaged or is not a framepace result ({cause!s:.200}); sweep into a new folder, "
        "or replace it with --overwrite"
    )


def stored_attributes(store: Path) -> dict[str, Any]:
    """The root's attributes, once the store is known to be one that this version may open."""
    try:
        attributes: dict[str, Any] = json.loads((store / ".zattrs").read_bytes())
        if newer := attributes["format_version"] > FORMAT_VERSION:
            arrays = []
        else:
            # Zarr would obey a "pickle" codec, in either copy of an array's description.
            listed = json.loads((store / ".zmetadata").read_bytes())["metadata"]
            arrays = [entry for key, entry in listed.items() if key.endswith(".zarray")]
            arrays += [json.loads(path.read_bytes()) for path in store.glob("*/*/.zarray")]
        for array in arrays:
            for codec in (array["compressor"], *(array["filters"] or ())):
                if codec and codec["id"] not in _SAFE_CODECS:
                    raise ValueError(f"it asks for the codec {codec['id']}")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise _damaged(store, error) from None
    if newer:
        raise InputError(
            f"{store} has format {attributes['format_version']}, and this framepace reads up to format "
            f"{FORMAT_VERSION}; upgrade framepace"
        )
    return attributes


class _FinishedCells(BackendArray):
    """A stored variable, without the cells that a killed or running sweep has not yet marked."""

    def __init__(self, node: xr.Dataset, name: str, store: Path) -> None:
        self._values, self._marker, self._store = node[name].variable, node[MARKER].variable, store
        self.shape, self.dtype = self._values.shape, self._values.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> Any:
        try:
            unfinished = np.isnan(self._marker[key].values)
            values = np.require(self._values[key].values, requirements="W")
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"{self._store} holds a damaged chunk ({error}); run its sweep again to mend it"
            ) from None
        values[unfinished] = np.nan
        return values


def _finished_only(node: xr.Dataset, store: Path) -> xr.Dataset:
    variables = {
        name: xr.Variable(
            node[name].dims,
            indexing.MemoryCachedArray(  # type: ignore[no-untyped-call]
                indexing.LazilyIndexedArray(_FinishedCells(node, name, store))
            ),
            node[name].attrs,
            {"preferred_chunks": node[name].encoding["preferred_chunks"]},
        )
        for name in SWEEP_VARIABLES
        if name in node
    }
    coordinates = {
        key: (
            key,
            node[key].values.astype(object) if node[key].dtype.kind == "T" else node[key].values,
            node[key].attrs,
        )
        for key in node[MARKER].dims
    }
    return xr.Dataset(variables, coordinates, node.attrs)


def open_result(folder: str | PathLike[str]) -> xr.DataTree:
    """A finished, stopped or running sweep. Values are read when asked for; unfinished cells are NaN."""
    given = Path(folder)
    store = (given if given.name == STORE else given / STORE).absolute()
    if not store.is_dir():
        problem = f"there is no {STORE} in it" if given.is_dir() else "there is no such folder"
        raise InputError(f"{given}: {problem}; give a folder that `framepace sweep` wrote")
    attributes = stored_attributes(store)
    try:
        nodes = xr.open_groups(store, engine="zarr", zarr_format=2, consolidated=True, cache=False)
        policies = json.loads(attributes["study"])["policy"]
        tree = xr.DataTree.from_dict({name: _finished_only(nodes[f"/{name}"], store) for name in policies})
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise _damaged(store, error) from None
    tree.attrs, tree.encoding = attributes, {"source": str(store)}
    return tree


def finished(node: xr.DataTree | xr.Dataset) -> xr.DataArray:
    """Which of a policy's cells have been simulated. In these, a NaN means that the GPU hung."""
    marker = node[MARKER]
    assert isinstance(marker, xr.DataArray)
    return marker.notnull().drop_attrs(deep=False).rename("finished")
