"""The store's arrays on disk. A block is one Zarr chunk of every variable of a policy.

Zarr lays out the store. Blocks are written here, since they must reach the disk in a set order.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr
from numcodecs import Zstd

from ..base.files import flush_to_disk, replacing
from ..base.variables import SWEEP_VARIABLES
from ..simulate.measure import Figures
from ..study.grid import Grid, Region
from .reading import MARKER

MARKER_LAST = sorted(SWEEP_VARIABLES, key=lambda name: name == MARKER)
_CODEC = Zstd(level=1, checksum=True)
_FLOAT = "<f8"


def lay_out(store: Path, tree: xr.DataTree, block_shapes: dict[str, tuple[int, ...]]) -> None:
    """Writes the tree's coordinates and attributes, with every cell unfinished."""
    import zarr

    # Format 3 has no standard for consolidated metadata, and warns of it.
    root = zarr.open_group(store, mode="w", zarr_format=2)
    root.attrs.put({str(key): value for key, value in tree.attrs.items()})
    for policy, node in tree.children.items():
        group = root.create_group(policy, attributes=node.attrs)
        for name, variable in node.variables.items():
            is_figure = name in node.data_vars
            array = group.create_array(
                str(name),
                shape=variable.shape,
                dtype=_FLOAT if is_figure else str if variable.dtype.kind in "OT" else variable.dtype,
                chunks=block_shapes[policy] if is_figure else variable.shape,
                fill_value=math.nan if is_figure else None,
                compressors=_CODEC,
                attributes={**variable.attrs, "_ARRAY_DIMENSIONS": list(map(str, variable.dims))},
                config={"write_empty_chunks": True},
            )
            if not is_figure:
                array[:] = variable.values
    zarr.consolidate_metadata(store, zarr_format=2)
    for path in store.rglob("*"):
        if path.is_file():
            flush_to_disk(path)


class Blocks:
    """One policy's."""

    def __init__(self, store: Path, grid: Grid) -> None:
        self._node, self._grid = store / grid.name, grid
        self.shape = tuple(json.loads((self._node / MARKER / ".zarray").read_bytes())["chunks"])

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], Region]]:
        return ((self.locate(region)[0], region) for region in self._grid.regions(self.shape))

    def locate(self, region: Region) -> tuple[tuple[int, ...], Region]:
        """The index of the block that holds a region, and where in the block it lies."""
        sized = list(zip(region, self.shape, strict=True))
        within = tuple(
            slice(span.start % size, span.start % size + span.stop - span.start) for span, size in sized
        )
        return tuple(span.start // size for span, size in sized), within

    def extent(self, index: tuple[int, ...]) -> Region:
        """The part of a block that holds cells. Those at the grid's edge are padded."""
        sized = zip(index, self.shape, self._grid.shape, strict=True)
        return tuple(slice(0, min(size, whole - number * size)) for number, size, whole in sized)

    def _path(self, name: str, index: tuple[int, ...]) -> Path:
        return self._node / name / (".".join(map(str, index)) or "0")

    def read(self, index: tuple[int, ...]) -> Figures | None:
        """None if it was never written. One with a file lost or damaged is unmarked, to be run again."""
        figures = {}
        try:
            for name in reversed(MARKER_LAST):
                stored = _CODEC.decode(self._path(name, index).read_bytes())
                figures[name] = np.frombuffer(stored, _FLOAT).reshape(self.shape).copy()
        except (FileNotFoundError, RuntimeError, ValueError):
            self._path(MARKER, index).unlink(missing_ok=True)
            return None
        return figures

    def read_or_start(self, index: tuple[int, ...]) -> Figures:
        return self.read(index) or {name: np.full(self.shape, math.nan) for name in MARKER_LAST}

    def write(self, index: tuple[int, ...], figures: Figures) -> None:
        for name in MARKER_LAST:
            with replacing(self._path(name, index)) as draft:
                draft.write_bytes(_CODEC.encode(np.ascontiguousarray(figures[name], _FLOAT)))
