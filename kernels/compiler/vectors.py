"""Numbers and truth values with an element for each lane.

A value that all lanes share is held as one scalar, and is spread over the lanes when it meets a vector.
Plain Python numbers mix with both.
"""

from functools import reduce
from typing import ClassVar, NoReturn, Self, TypeVar

import numpy as np
from llvmlite import ir

from .emitter import LlvmType, LlvmValue, builder, call_intrinsic, for_all_lanes, lane_count

V = TypeVar("V", bound="Vector")
N = TypeVar("N", bound="Numbers")
_INDEX = ir.IntType(32)


class Vector:
    element: ClassVar[LlvmType]
    dtype: ClassVar[type[np.generic]]

    def __init__(self, llvm: LlvmValue) -> None:
        self.llvm = llvm

    @classmethod
    def of(cls, value: "Self | float") -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, Vector):
            raise TypeError(f"{type(value).__name__} where {cls.__name__} belong; convert them with .to()")
        return cls(ir.Constant(cls.element, value))

    @property
    def is_shared(self) -> bool:
        return not isinstance(self.llvm.type, ir.VectorType)

    def spread(self) -> Self:
        """The same value, with an element for each lane."""
        if not self.is_shared or lane_count() == 1:
            return self
        empty = ir.Constant(for_all_lanes(self.element), ir.Undefined)
        first = builder().insert_element(empty, self.llvm, _INDEX(0))
        return type(self)(builder().shuffle_vector(first, empty, ir.Constant(for_all_lanes(_INDEX), None)))

    def first_lane(self) -> Self:
        return self if self.is_shared else type(self)(builder().extract_element(self.llvm, _INDEX(0)))

    def to(self, kind: type[V]) -> V:
        """Converts as C does, so floats are truncated."""
        if isinstance(self, kind):
            return self
        wider = np.dtype(kind.dtype).itemsize > np.dtype(self.dtype).itemsize
        if isinstance(self, Floats):
            cast = ("fpext" if wider else "fptrunc") if issubclass(kind, Floats) else "fptosi"
        elif issubclass(kind, Floats):
            cast = "uitofp" if isinstance(self, Mask) else "sitofp"
        else:
            cast = "zext" if isinstance(self, Mask) else "sext" if wider else "trunc"
        return self._cast(cast, kind)

    def bits_as(self, kind: type[V]) -> V:
        return self._cast("bitcast", kind)

    def _cast(self, instruction: str, kind: type[V]) -> V:
        target = kind.element if self.is_shared else for_all_lanes(kind.element)
        return kind(getattr(builder(), instruction)(self.llvm, target))

    def _apply(self, instruction: str, other: "Self | float") -> Self:
        return type(self)(getattr(builder(), instruction)(*alike(self, self.of(other))))

    def __bool__(self) -> NoReturn:
        raise TypeError("a vector has no value while it is compiled; use pick() or when()")


def alike(*values: Vector) -> list[LlvmValue]:
    """All shared, or all spread."""
    shared = all(value.is_shared for value in values)
    return [(value if shared else value.spread()).llvm for value in values]


class Bits(Vector):
    def __and__(self, other: Self | int) -> Self:
        return self._apply("and_", other)

    def __or__(self, other: Self | int) -> Self:
        return self._apply("or_", other)

    def __xor__(self, other: Self | int) -> Self:
        return self._apply("xor", other)


class Mask(Bits):
    """Which lanes a condition holds in."""

    element, dtype = ir.IntType(1), np.bool_

    def __invert__(self) -> "Mask":
        return self ^ True

    def packed(self) -> "Longs":
        """A bit for each lane."""
        bits = builder().bitcast(self.spread().llvm, ir.IntType(lane_count()))
        return Longs(builder().zext(bits, Longs.element))

    def any(self) -> "Mask":
        return self if self.is_shared else self.packed() != 0


class Numbers(Vector):
    _prefix: ClassVar[str]  # of the arithmetic instructions

    def __add__(self, other: Self | float) -> Self:
        return self._apply(f"{self._prefix}add", other)

    def __sub__(self, other: Self | float) -> Self:
        return self._apply(f"{self._prefix}sub", other)

    def __mul__(self, other: Self | float) -> Self:
        return self._apply(f"{self._prefix}mul", other)

    def __radd__(self, other: float) -> Self:
        return self.of(other) + self

    def __rsub__(self, other: float) -> Self:
        return self.of(other) - self

    def __rmul__(self, other: float) -> Self:
        return self.of(other) * self

    def _compare(self, symbol: str, other: Self | float) -> Mask:
        operands = alike(self, self.of(other))
        if not isinstance(self, Floats):
            return Mask(builder().icmp_signed(symbol, *operands))
        compare = builder().fcmp_unordered if symbol == "!=" else builder().fcmp_ordered
        return Mask(compare(symbol, *operands))

    def __lt__(self, other: Self | float) -> Mask:
        return self._compare("<", other)

    def __le__(self, other: Self | float) -> Mask:
        return self._compare("<=", other)

    def __gt__(self, other: Self | float) -> Mask:
        return self._compare(">", other)

    def __ge__(self, other: Self | float) -> Mask:
        return self._compare(">=", other)

    def __eq__(self, other: Self | float) -> Mask:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: Self | float) -> Mask:  # type: ignore[override]
        return self._compare("!=", other)


class Integers(Numbers, Bits):
    """They wrap, and `>>` shifts zeros in. `//` and `%` are for values that are not negative."""

    _prefix = ""

    def __neg__(self) -> Self:
        return 0 - self

    def __abs__(self) -> Self:
        return pick(self < 0, -self, self)

    def __floordiv__(self, other: Self | int) -> Self:
        return self._apply("udiv", other)

    def __mod__(self, other: Self | int) -> Self:
        return self._apply("urem", other)

    def __lshift__(self, bits: int) -> Self:
        return self._apply("shl", bits)

    def __rshift__(self, bits: int) -> Self:
        return self._apply("lshr", bits)

    def unsigned_to(self, kind: type[V]) -> V:
        return self._cast("uitofp" if issubclass(kind, Floats) else "zext", kind)

    def sum_of_lanes(self) -> Self:
        if lane_count() == 1:
            return self
        return type(self)(call_intrinsic("vector.reduce.add", self.element, self.spread().llvm))


class Bytes(Integers):
    element, dtype = ir.IntType(8), np.int8


class Ints(Integers):
    element, dtype = ir.IntType(32), np.int32


class Longs(Integers):
    element, dtype = ir.IntType(64), np.int64


class Floats(Numbers):
    """Never fused or reordered, so that results do not depend on the instruction set."""

    _prefix = "f"

    def __neg__(self) -> Self:
        return type(self)(builder().fneg(self.llvm))

    def __abs__(self) -> Self:
        return self.function("fabs")

    def __truediv__(self, other: Self | float) -> Self:
        return self._apply("fdiv", other)

    def __rtruediv__(self, other: float) -> Self:
        return self.of(other) / self

    def remainder(self, divisor: Self) -> Self:
        """With the sign of the dividend, as C's fmod."""
        return self._apply("frem", divisor)

    def function(self, name: str, *others: Self) -> Self:
        """One of the C library's functions that LLVM knows, such as floor, sqrt or pow."""
        arguments = alike(self, *others)
        return type(self)(call_intrinsic(name, arguments[0].type, *arguments))


class Singles(Floats):
    element, dtype = ir.FloatType(), np.float32


class Doubles(Floats):
    element, dtype = ir.DoubleType(), np.float64


def pick(condition: Mask, if_true: V | float, if_false: V | float) -> V:
    """`if_true if condition else if_false`, lane by lane."""
    kind = next(type(each) for each in (if_true, if_false) if isinstance(each, Vector))
    chosen = builder().select(*alike(condition, kind.of(if_true), kind.of(if_false)))
    chosen.set_metadata("unpredictable", builder().module.add_metadata([]))  # or a scalar one may branch
    return kind(chosen)


def _typed(values: tuple[N | float, ...]) -> list[N]:
    kind = next(type(each) for each in values if isinstance(each, Numbers))
    return [kind.of(each) for each in values]


def maximum(*values: N | float) -> N:
    """Like Python's max, it keeps the earlier of two values that do not compare."""
    return reduce(lambda best, each: pick(each > best, each, best), _typed(values))


def minimum(*values: N | float) -> N:
    return reduce(lambda best, each: pick(each < best, each, best), _typed(values))


def clamp(value: N, low: N | float, high: N | float) -> N:
    """NaN becomes `low`."""
    return minimum(high, maximum(low, value))
