"""Compiles a plain function with Numba's own compiler, for a kernel to call on one lane at a time."""

from collections.abc import Callable, Sequence

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from .emitter import LlvmBuilder, LlvmValue
from .jit import NUMBA_OPTIONS, Kernel, compile_callback
from .vectors import Doubles

_function: Callable[..., float]
_unpack: Callable[[int], tuple[float, ...]]


def _call(first: object, second: object, numbers: int) -> float:
    return float(_function(first, second, *_unpack(numbers)))  # noqa: F821


def jitted(function: Callable[..., float]) -> Callable[..., float]:
    compiled: Callable[..., float] = numba.njit(**NUMBA_OPTIONS)(function)
    return compiled


def compile_scalar(
    function: Callable[..., float], first: Sequence[str], second: Sequence[str], count: int, identity: str
) -> Kernel:
    """A C function of three addresses: two records of doubles with these fields, and `count` more doubles."""
    numbers = types.Tuple([types.float64] * count)

    def emit(
        context: LlvmValue, builder: LlvmBuilder, signature: object, given: list[LlvmValue]
    ) -> LlvmValue:
        start = builder.inttoptr(given[0], Doubles.element.as_pointer())
        places = [builder.gep(start, [given[0].type(index)]) for index in range(count)]
        return context.make_tuple(builder, numbers, [builder.load(place) for place in places])

    records = [
        numba.from_dtype(np.dtype([(name, "f8") for name in fields], align=True))
        for fields in (first, second)
    ]
    unpack = intrinsic(lambda typing_context, address: (numbers(types.int64), emit))
    names = {"_function": function, "_unpack": unpack}
    return compile_callback(_call, types.float64(*records, types.int64), names, "scalar", identity)
