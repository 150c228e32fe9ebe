"""A result as a NetCDF file, with a group for each policy."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from ..study.grid import tiles
from .layout import MARKER
from .reading import block_shape_of

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _ForgivingFile(io.FileIO):
    """HDF5 crashes the process when a write fails. So it is not told, and `check` raises the error."""

    _error: OSError | None = None

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = self._error or error

    def write(self, content: "ReadableBuffer", /) -> int:
        left = memoryview(content).cast("B")
        size, end = len(left), self.tell() + len(left)
        with self._keeping_errors():
            while left:
                left = left[super().write(left) :]
        self.seek(end, os.SEEK_SET)
        return size

    def truncate(self, size: int | None = None, /) -> int:
        with self._keeping_errors():
            super().truncate(size)
        return size or 0

    def check(self) -> None:
        if self._error:
            raise self._error


def _write_node(node: xr.DataTree, group: h5netcdf.Group, file: _ForgivingFile) -> None:
    keys = node[MARKER].dims
    group.attrs.update(node.attrs)
    group.dimensions = {key: node.sizes[key] for key in keys}
    for key in keys:
        labels, attrs = node.coords[key].values, dict(node.coords[key].attrs)
        if labels.dtype == bool:  # NetCDF has none, and this is how xarray marks them
            labels, attrs["dtype"] = labels.astype(np.int8), "bool"
        dtype = h5py.string_dtype() if labels.dtype == object else labels.dtype
        group.create_variable(key, (key,), dtype, data=labels).attrs.update(attrs)
        file.check()
    for name, figures in node.data_vars.items():
        variable = group.create_variable(name, keys, np.float64, fillvalue=np.nan)
        variable.attrs.update(figures.attrs)
        for region in tiles(figures.shape, block_shape_of(node)):
            variable[region or ...] = figures.variable[region].values
            file.check()


def write_netcdf(tree: xr.DataTree, path: Path) -> None:
    """Writes a tree of `open_result` block by block. A full disk raises OSError."""
    with _ForgivingFile(path, "w+") as file:
        try:
            with h5netcdf.File(file, "w") as root:
                root.attrs.update(tree.attrs)
                for policy, node in tree.children.items():
                    _write_node(node, root.create_group(policy), file)
        finally:
            file.check()  # the cause of whatever else went wrong
