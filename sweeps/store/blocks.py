"""The store's arrays on disk. A block is one Zarr chunk of every variable of a policy.

Zarr lays out the store. Blocks are written here, since they must reach the disk in a set order.
"""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import xarray as xr
import zarr
from numcodecs import VLenUTF8

from ..base.files import flush_to_disk, replacing
from ..simulate.measure import Figures
from ..study.grid import Grid, Region
from .checked_files import CODEC, FLOAT, UNREADABLE, read_chunk
from .layout import MARKER
from .provenance import FORMAT_VERSION
from .reading import block_shape_of

BlockIndex = tuple[int, ...]


def lay_out(store: Path, tree: xr.DataTree, block_shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Writes the tree's coordinates and attributes, with every cell unfinished."""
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
                dtype=FLOAT if is_figure else str if variable.dtype.kind in "OT" else variable.dtype,
                chunks=block_shapes[policy] if is_figure else variable.shape,
                fill_value=math.nan if is_figure else None,
                compressors=CODEC,
                attributes={**variable.attrs, "_ARRAY_DIMENSIONS": list(map(str, variable.dims))},
                config={"write_empty_chunks": True},
            )
            if not is_figure:
                array[:] = variable.values
    zarr.consolidate_metadata(store, zarr_format=2)
    for path in store.rglob("*"):
        if path.is_file():
            flush_to_disk(path)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(content)


def _json_in(path: Path) -> object:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return None


def mend_descriptions(store: Path) -> None:
    """Each description is kept twice, in its own file and in .zmetadata. Either restores the other."""
    listed = _json_in(store / ".zmetadata")
    if isinstance(listed, dict) and isinstance(descriptions := listed.get("metadata"), dict):
        for key, description in descriptions.items():
            path = store / key
            ours = (
                path.name in (".zarray", ".zattrs", ".zgroup") and store.resolve() in path.resolve().parents
            )
            if ours and _json_in(path) is None:
                _write(
                    path, json.dumps({"zarr_format": 2} if path.name == ".zgroup" else description).encode()
                )
    elif (
        isinstance(root := _json_in(store / ".zattrs"), dict) and root.get("format_version") == FORMAT_VERSION
    ):
        found = {path.relative_to(store).as_posix(): _json_in(path) for path in store.rglob(".z[ag]*")}
        _write(store / ".zmetadata", json.dumps({"metadata": found, "zarr_consolidated_format": 1}).encode())


def mend_coordinates(store: Path, tree: xr.DataTree) -> None:
    """Writes again those that are lost or damaged. The tree is of the store's study."""
    for policy, node in tree.children.items():
        for key, labels in node.coords.items():
            path = store / policy / str(key) / "0"
            try:
                CODEC.decode(path.read_bytes())
            except UNREADABLE:
                is_text = labels.dtype.kind in "OT"
                values = VLenUTF8().encode(labels.values.astype(object)) if is_text else labels.values
                _write(path, CODEC.encode(values))


class Blocks:
    """One policy's. They hold the variables that the store was laid out with, and none added since."""

    def __init__(self, store: Path, grid: Grid, node: xr.DataTree) -> None:
        self._folder, self._grid = store / grid.name, grid
        self.shape = block_shape_of(node)
        self.variables = sorted(map(str, node.data_vars), key=lambda name: name == MARKER)
        self._damaged: set[BlockIndex] = set()

    def __iter__(self) -> Iterator[tuple[BlockIndex, Region]]:
        return ((self.locate(region)[0], region) for region in self._grid.regions(self.shape))

    def locate(self, region: Region) -> tuple[BlockIndex, Region]:
        """The index of the block that holds a region, and where in the block it lies."""
        sized = list(zip(region, self.shape, strict=True))
        within = tuple(
            slice(span.start % size, span.start % size + span.stop - span.start) for span, size in sized
        )
        return tuple(span.start // size for span, size in sized), within

    def extent(self, index: BlockIndex) -> Region:
        """The part of a block that holds cells. Those at the grid's edge are padded."""
        sized = zip(index, self.shape, self._grid.shape, strict=True)
        return tuple(slice(0, min(size, whole - number * size)) for number, size, whole in sized)

    def _path(self, name: str, index: BlockIndex) -> Path:
        return self._folder / name / (".".join(map(str, index)) or "0")

    def read(self, index: BlockIndex) -> Figures | None:
        """None if it was never written, or has a file lost or damaged and must be run again."""
        if not self._path(MARKER, index).exists():
            return None
        try:
            return {name: read_chunk(self._path(name, index)).reshape(self.shape) for name in self.variables}
        except UNREADABLE:
            self._damaged.add(index)
            return None

    def read_or_start(self, index: BlockIndex) -> Figures:
        return self.read(index) or {name: np.full(self.shape, math.nan) for name in self.variables}

    def write(self, index: BlockIndex, figures: Figures) -> None:
        if index in self._damaged:  # its old marker would vouch for cells that are not run again yet
            self._path(MARKER, index).unlink(missing_ok=True)
            self._damaged.remove(index)
        for name in self.variables:
            _write(self._path(name, index), CODEC.encode(np.ascontiguousarray(figures[name], FLOAT)))
