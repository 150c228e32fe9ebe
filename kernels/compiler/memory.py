"""Arrays, as the compiled code reads and writes them. Nothing checks an index."""

import math
from typing import Generic, Self

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike, NDArray

from .emitter import LlvmValue, builder, call_declared, for_all_lanes, lane_count, on_stack
from .vectors import Integers, Ints, Longs, Mask, V

CACHE_LINE_BYTES = 64
_BYTE_POINTER = ir.IntType(8).as_pointer()


def address_of(array: NDArray[np.generic]) -> int:
    return array.ctypes.data


def allocate(shape: int | tuple[int, ...], dtype: DTypeLike, zeroed: bool = True) -> NDArray[np.generic]:
    """An array that starts on a cache line."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    memory = (np.zeros if zeroed else np.empty)(size + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, memory, -address_of(memory) % CACHE_LINE_BYTES)


class Pointer:
    def __init__(self, llvm: LlvmValue) -> None:
        self.llvm = llvm

    @classmethod
    def at(cls, address: Longs) -> Self:
        return cls(builder().inttoptr(address.llvm, _BYTE_POINTER))

    @classmethod
    def to_new(cls, size_bytes: int) -> Self:
        """Room that lasts as long as the kernel's call."""
        return cls(
            builder().bitcast(on_stack(ir.ArrayType(Longs.element, size_bytes // 8 + 1)), _BYTE_POINTER)
        )

    @property
    def address(self) -> Longs:
        return Longs(builder().ptrtoint(self.llvm, Longs.element))

    def moved(self, count: Integers | int, size_bytes: int = 1) -> "Pointer":
        steps = Longs.of(count) if isinstance(count, int) else count.to(Longs)
        return Pointer(builder().gep(self.llvm, [(steps * size_bytes).llvm], inbounds=True))

    def load(self, kind: type[V], per_lane: bool) -> V:
        held = for_all_lanes(kind.element) if per_lane else kind.element
        return kind(builder().load(builder().bitcast(self.llvm, held.as_pointer()), align=1))

    def store(self, value: V, per_lane: bool) -> None:
        llvm = (value.spread() if per_lane else value).llvm
        builder().store(llvm, builder().bitcast(self.llvm, llvm.type.as_pointer()), align=1)


class Array(Generic[V]):
    """Values that the lanes share. An index that differs by lane reads a value for each."""

    per_lane = False

    def __init__(self, start: Pointer, kind: type[V]) -> None:
        self.start, self.kind = start, kind

    def _place(self, index: Integers | int) -> Pointer:
        return self.start.moved(
            index, np.dtype(self.kind.dtype).itemsize * (lane_count() if self.per_lane else 1)
        )

    def onward(self, index: Integers | int) -> Self:
        """The part of the array from that index."""
        return type(self)(self._place(index), self.kind)

    def __getitem__(self, index: Integers | int) -> V:
        if isinstance(index, int) or index.is_shared:
            return self._place(index).load(self.kind, self.per_lane)
        element = self.kind.element
        start = builder().bitcast(self.start.llvm, element.as_pointer())
        places = builder().gep(start, [index.llvm], source_etype=element)
        places.type = for_all_lanes(start.type)  # llvmlite does not expect a vector of indices
        name = f"llvm.masked.gather.v{lane_count()}{element.intrinsic_name}.v{lane_count()}p0"
        options = (Ints.element(4), Mask.of(True).spread().llvm, for_all_lanes(element)(ir.Undefined))
        return self.kind(call_declared(name, for_all_lanes(element), places, *options))

    def __setitem__(self, index: Integers | int, value: V | float) -> None:
        self._place(index).store(self.kind.of(value), self.per_lane)


class Rows(Array[V]):
    """An array of vectors."""

    per_lane = True

    @property
    def flat(self) -> Array[V]:
        """The same memory, indexed by `row * lanes + lane`."""
        return Array(self.start, self.kind)


def by_lane(value: V) -> Array[V]:
    """A vector's elements, for a loop that has to take them one at a time."""
    rows = Rows(Pointer.to_new(np.dtype(value.dtype).itemsize * lane_count()), type(value))
    rows[0] = value
    return rows.flat
