"""Opens a result folder lazily. Nothing stored in it is run or unpickled."""

from __future__ import annotations

import json
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from ..base.errors import InputError
from ..base.variables import SWEEP_VARIABLES
from .layout import MARKER as MARKER
from .layout import STORE as STORE
from .old_labels import new_labels, relabelled_provenance
from .provenance import FORMAT_VERSION, Provenance

if TYPE_CHECKING:
    import xarray as xr

# What Python and Zarr raise on a description that is not as we wrote it.
_MALFORMED = (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError)


def _damaged(store: Path, cause: object) -> InputError:
    folder = store.parent
    return InputError(
        f"{store} is damaged or is not a framepace result ({cause!s:.200}). If a file is lost, "
        f"`framepace sweep STUDY -o {folder}` may mend it; if not, replace it with --overwrite"
    )


def _provenance_as_written(store: Path) -> Provenance:
    try:
        attributes: Provenance = json.loads((store / ".zattrs").read_bytes())
        if int(attributes["format_version"]) <= FORMAT_VERSION:
            relabelled_provenance(attributes)  # finds a damaged record of the study
            return attributes
    except _MALFORMED as error:
        raise _damaged(store, error) from None
    raise InputError(
        f"{store} has format {attributes['format_version']}, and this framepace reads up to format "
        f"{FORMAT_VERSION}; upgrade framepace"
    )


def stored_attributes(store: Path) -> Provenance:
    """The root's attributes, once the store is known to be one that this version may open."""
    return relabelled_provenance(_provenance_as_written(store))


def _policy_node(stored: xr.Dataset, capture_labels: dict[str, str]) -> xr.Dataset:
    """With the variables in the registry's order, and nothing of how Zarr encodes them."""
    import xarray as xr

    coordinates = {}
    for key in stored[MARKER].dims:
        labels = stored.variables[key].values
        if key == "capture":
            labels = np.array([capture_labels.get(label, label) for label in labels], object)
        coordinates[key] = (
            key,
            labels.astype(object) if labels.dtype.kind == "T" else labels,
            stored[key].attrs,
        )
    names = [name for name in dict.fromkeys([*SWEEP_VARIABLES, *stored]) if name in stored.data_vars]
    variables = {name: stored.variables[name] for name in names}
    for variable in variables.values():
        variable.encoding = {"preferred_chunks": variable.encoding["preferred_chunks"]}
    return xr.Dataset(variables, coordinates, stored.attrs)


def open_result(folder: str | PathLike[str]) -> xr.DataTree:
    """Opens a finished, stopped or running sweep.

    Parameters
    ----------
    folder
        What `framepace sweep` wrote, or the `sweep.zarr` in it.

    Returns
    -------
    xarray.DataTree
        A node for each policy, with the variables of the version that began the sweep. Values are read
        when asked for, and unfinished cells are NaN.

    Raises
    ------
    InputError
        If there is no result, or a file of it is missing or damaged. For a chunk of figures, that is
        raised when they are read.
    """
    import xarray as xr

    from .checked_files import CheckedFiles

    given = Path(folder)
    store = (given if given.name == STORE else given / STORE).absolute()
    if not store.is_dir():
        problem = f"there is no {STORE} in it" if given.is_dir() else "there is no such folder"
        raise InputError(f"{given}: {problem}; give a folder that `framepace sweep` wrote")
    written = _provenance_as_written(store)
    try:
        policies = list(json.loads(str(written["study"]))["policy"])
        nodes = {
            name: _policy_node(xr.open_dataset(xr.backends.ZarrStore(group, "r")), new_labels(written))
            for name, group in CheckedFiles(store, read_only=True).policy_groups(policies).items()
        }
    except InputError:
        raise
    except _MALFORMED as error:
        raise _damaged(store, error) from None
    tree = xr.DataTree.from_dict(nodes)
    tree.attrs, tree.encoding = dict(relabelled_provenance(written).items()), {"source": str(store)}
    return tree


def block_shape_of(node: xr.DataTree) -> tuple[int, ...]:
    """How many cells along each dimension share a file, for a node of `open_result`."""
    return tuple(node[MARKER].encoding["preferred_chunks"][key] for key in node[MARKER].dims)


def finished(node: xr.DataTree | xr.Dataset) -> xr.DataArray:
    """Which of a policy's cells have been simulated.

    Parameters
    ----------
    node
        One policy's node of a result, or a selection from it.

    Returns
    -------
    xarray.DataArray
        Booleans over the node's dimensions. In a finished cell, a NaN means that the GPU hung.
    """
    marker = cast("xr.DataArray", node[MARKER])
    return marker.notnull().drop_attrs(deep=False).rename("finished")
