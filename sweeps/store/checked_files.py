"""The store's files as Zarr is allowed to see them.

Left to itself, Zarr reads a missing chunk as its fill value, and runs whichever codec a store asks for.
"""

import asyncio
import json
from pathlib import Path

import numpy as np
import zarr
from numcodecs import Zstd
from numpy.typing import NDArray
from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.abc.store import ByteRequest
from zarr.buffer import default_buffer_prototype
from zarr.storage import LocalStore

from ..base.errors import InputError
from .layout import MARKER

CODEC = Zstd(level=1, checksum=True)
FLOAT = "<f8"
_OUR_CODECS = ("zstd", "vlen-utf8")
UNREADABLE = (FileNotFoundError, RuntimeError, ValueError)  # what a lost or damaged chunk raises


def read_chunk(path: Path) -> NDArray[np.float64]:
    """A chunk of figures, flat, once its checksum has been checked."""
    values = np.frombuffer(CODEC.decode(path.read_bytes()), FLOAT).copy()
    if not values.size:
        raise ValueError("it is empty")
    return values


def _refuse_other_codecs(description: dict[str, object]) -> None:
    filters = description["filters"]
    for codec in (description["compressor"], *(filters if isinstance(filters, list | tuple) else [filters])):
        if codec and (name := codec["id"] if isinstance(codec, dict) else codec) not in _OUR_CODECS:
            raise ValueError(f"it asks for the codec {name}")


class CheckedFiles(LocalStore):
    """Gives a chunk only if it is whole, and of its figures only those of cells that are marked finished."""

    _figure_arrays: frozenset[str] = frozenset()  # by path; the others are coordinates

    def policy_groups(self, policies: list[str]) -> dict[str, zarr.Group]:
        """Opens the groups without reading a chunk. Raises ValueError if an array has a codec not of ours."""
        # As written too, since other programs may read either copy of a description.
        listed = json.loads((self.root / ".zmetadata").read_bytes())["metadata"]
        for description in (
            *(entry for key, entry in listed.items() if key.endswith(".zarray")),
            *(json.loads(path.read_bytes()) for path in self.root.glob("*/*/.zarray")),
        ):
            _refuse_other_codecs(description)
        root = zarr.open_group(self, mode="r", zarr_format=2, use_consolidated=True)
        groups = {name: group for name, group in root.groups() if name in policies}
        for group in groups.values():
            for name, array in group.arrays():
                _refuse_other_codecs(dict(array.metadata.to_dict()))
                if array.attrs["_ARRAY_DIMENSIONS"] != [name]:
                    self._figure_arrays |= {array.path}
        return {name: groups[name] for name in policies}

    def _checked_chunk(self, array: str, chunk: str) -> bytes | None:
        path = self.root / array / chunk
        if array not in self._figure_arrays:
            CODEC.decode(content := path.read_bytes())
            return content
        # The marker is read first, as it is written last: a running sweep may replace both meanwhile.
        if not (marker := path.parents[1] / MARKER / chunk).exists():
            return None
        unfinished, values = np.isnan(read_chunk(marker)), read_chunk(path)
        if values.size != unfinished.size:
            raise ValueError("it has the wrong size")
        values[unfinished] = np.nan
        return bytes(CODEC.encode(values))

    def get_sync(
        self, key: str, *, prototype: BufferPrototype | None = None, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        """Later versions of Zarr may read through this in place of `get`. Both give whole files only."""
        array, _, name = key.rpartition("/")
        try:
            if name.startswith("."):  # a description
                content = (self.root / key).read_bytes() if (self.root / key).is_file() else None
            else:
                content = self._checked_chunk(array, name)
        except UNREADABLE as error:
            fault = "missing" if isinstance(error, FileNotFoundError) else "damaged"
            folder = self.root.parent
            raise InputError(
                f"{self.root}: the chunk {key} is {fault}; "
                f"to mend it, run: framepace sweep {folder} -o {folder}"
            ) from None
        buffer = (prototype or default_buffer_prototype()).buffer
        return None if content is None else buffer.from_bytes(content)

    async def get(
        self, key: str, prototype: BufferPrototype | None = None, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        return await asyncio.to_thread(self.get_sync, key, prototype=prototype, byte_range=byte_range)
