"""Records of named vectors. One declaration serves mypy, NumPy and LLVM."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .control import Gap, when
from .emitter import LlvmValue, builder, for_all_lanes, lane_count, on_stack
from .memory import CACHE_LINE_BYTES, Array, Pointer, Rows, address_of, allocate
from .vectors import Integers, Ints, Longs, Mask, V, Vector

T = TypeVar("T")
R = TypeVar("R", bound="Stored")


@dataclass(eq=False)
class Field(Generic[T]):
    kind: type[Vector]
    per_lane: bool = False
    is_time: bool = False
    view: Callable[[Pointer], T] | None = None  # for a field that holds an address
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, record: "Record", owner: type) -> T:
        value = record.read(self)
        return self.view(Pointer.at(cast(Longs, value))) if self.view else cast(T, value)

    def __set__(self, record: "Record", value: T | float) -> None:
        record.write(self, self.kind.of(cast(Vector, value)))


def shared(kind: type[V]) -> Field[V]:
    return Field(kind)


def per_lane(kind: type[V]) -> Field[V]:
    return Field(kind, per_lane=True)


def time() -> Field[Ints]:
    """Microseconds since the lane's epoch, which `Carrier.times` finds when the epoch moves."""
    return Field(Ints, per_lane=True, is_time=True)


def array_of(kind: type[V]) -> Field[Array[V]]:
    return Field(Longs, view=lambda start: Array(start, kind))


def rows_of(kind: type[V]) -> Field[Rows[V]]:
    return Field(Longs, view=lambda start: Rows(start, kind))


def records_of(kind: type[R]) -> "Field[Records[R]]":
    return Field(Longs, view=lambda start: Records(start, kind))


class Record:
    fields: ClassVar[tuple[Field[object], ...]]

    def __init_subclass__(cls) -> None:
        cls.fields = tuple(each for each in vars(cls).values() if isinstance(each, Field))

    def read(self, declared: Field[T]) -> Vector:
        raise NotImplementedError

    def write(self, declared: Field[T], value: Vector) -> None:
        raise NotImplementedError


@cache
def _dtype(fields: tuple[Field[object], ...], lanes: int) -> np.dtype[np.void]:
    rows_first = sorted(fields, key=lambda each: not each.per_lane)
    tight = np.dtype(
        [(each.name, each.kind.dtype, (lanes,) * each.per_lane) for each in rows_first], align=True
    )
    whole_lines = tight.itemsize + -tight.itemsize % CACHE_LINE_BYTES
    formats, offsets = zip(*(place[:2] for place in (tight.fields or {}).values()), strict=True)
    names = [each.name for each in rows_first]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": whole_lines})


class Packed(NamedTuple):
    """One record for a kernel to read, with the arrays that it points to, so that they outlive the call."""

    record: NDArray[np.void]
    parts: list[object]


def _number_or_address(value: float | NDArray[np.generic] | Packed) -> float:
    array = value.record if isinstance(value, Packed) else value
    return address_of(array) if isinstance(array, np.ndarray) else array


class Stored(Record):
    """A record in memory, which Python fills in as a structured array."""

    def __init__(self, start: Pointer) -> None:
        self.start = start
        self._loaded: dict[str, Vector] = {}

    @classmethod
    def allocate(cls, shape: int | tuple[int, ...], lanes: int) -> NDArray[np.void]:
        return cast(NDArray[np.void], allocate(shape, _dtype(cls.fields, lanes)))

    @classmethod
    def pack(cls, **values: float | NDArray[np.generic] | Packed) -> Packed:
        """Needs every field. An array, which must be contiguous, is given by its address."""
        dtype = _dtype(cls.fields, 1)
        record = np.array([tuple([_number_or_address(values[name]) for name in dtype.names or ()])], dtype)
        return Packed(record, list(values.values()))

    def _place(self, declared: Field[T]) -> Pointer:
        layout = _dtype(self.fields, lane_count()).fields
        assert layout is not None
        return self.start.moved(layout[declared.name][1])

    def read(self, declared: Field[T]) -> Vector:
        if declared.name in self._loaded:
            return self._loaded[declared.name]
        return self._place(declared).load(declared.kind, declared.per_lane)

    def write(self, declared: Field[T], value: Vector) -> None:
        self._place(declared).store(value, declared.per_lane)

    def constant(self) -> Self:
        """The record as it is now. LLVM cannot tell that a loop leaves it alone, and would read it again."""
        copy = type(self)(self.start)
        copy._loaded = {each.name: self.read(each) for each in self.fields}
        return copy


class Records(Generic[R]):
    def __init__(self, start: Pointer, kind: type[R]) -> None:
        self._start, self._kind = start, kind

    def __getitem__(self, index: Integers | int) -> R:
        return self._kind(self._start.moved(index, _dtype(self._kind.fields, lane_count()).itemsize))


@dataclass
class Kept(Generic[V]):
    """A variable that keeps its value from one call of a kernel to the next. It starts at 0."""

    kind: type[V]
    is_time: bool = False
    is_read: bool = False
    _room: LlvmValue = field(init=False)

    def __post_init__(self) -> None:
        self._room = on_stack(for_all_lanes(self.kind.element))

    @property
    def value(self) -> V:
        self.is_read = True
        return self.kind(builder().load(self._room))

    @value.setter
    def value(self, value: V) -> None:
        builder().store(value.spread().llvm, self._room)


class Carrier:
    """Holds variables in registers during a call, and in memory between calls. Unread ones are free."""

    def __init__(self, memory: Pointer) -> None:
        self._memory = memory
        self._kept: list[Kept[Vector]] = []

    def new(self, kind: type[V], is_time: bool = False) -> Kept[V]:
        self._kept.append(cast(Kept[Vector], kept := Kept(kind, is_time)))
        return kept

    def restore_if(self, resuming: Mask) -> None:
        with when(resuming):
            self._restoring = Gap()

    def times(self) -> list[Kept[Ints]]:
        return [cast(Kept[Ints], each) for each in self._kept if each.is_time and each.is_read]

    def _places(self) -> Iterator[tuple[Kept[Vector], int]]:
        offset = 0
        for each in self._kept:
            if each.is_read:
                yield each, offset
                offset += np.dtype(each.kind.dtype).itemsize * lane_count()

    def save(self) -> int:
        """Comes after the last use of any variable. Returns how many bytes they take."""
        for each, offset in self._places():
            self._memory.moved(offset).store(each.value, True)
        with self._restoring.filled():
            for each, offset in self._places():
                each.value = self._memory.moved(offset).load(each.kind, True)
        return sum(np.dtype(each.kind.dtype).itemsize * lane_count() for each, _ in self._places())


class Carried(Record):
    """A record of variables that a Carrier keeps."""

    def __init__(self, carrier: Carrier) -> None:
        self._kept = {each.name: carrier.new(each.kind, each.is_time) for each in self.fields}

    def read(self, declared: Field[T]) -> Vector:
        return self._kept[declared.name].value

    def write(self, declared: Field[T], value: Vector) -> None:
        self._kept[declared.name].value = value

    def take_over(self, other: Self) -> None:
        """Copies the fields that have been read from this record."""
        for name, kept in self._kept.items():
            if kept.is_read:
                kept.value = other._kept[name].value
