"""Compiles kernels with Numba, and caches them on disk."""

from collections.abc import Callable, Hashable
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Lock
from types import FunctionType
from typing import NamedTuple, TypeVar

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from .emitter import Emitter, LlvmBuilder, LlvmType, LlvmValue, current
from .memory import CACHE_LINE_BYTES, Pointer
from .records import Packed
from .vectors import Longs

Variant = TypeVar("Variant", bound=Hashable)
KernelBody = Callable[[Pointer, Variant], Longs]

# No allocation, so no reference counts; and dividing by zero gives infinity, not an exception.
NUMBA_OPTIONS = {"error_model": "numpy", "_nrt": False}
_lock = Lock()


class Kernel(NamedTuple):
    address: int
    callback: LlvmValue  # Numba's, which owns the code

    def __call__(self, arguments: Packed) -> int:
        """Releases the GIL, for Dask's threads."""
        return int(self.callback.ctypes(arguments.record.ctypes.data))


@cache
def register_lanes() -> int:
    """How many 32-bit lanes fit in one of the processor's vector registers."""
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 4


@cache
def source_digest() -> str:
    """Identifies the kernel sources, whatever their line endings."""
    sources = sorted(path.read_text(encoding="utf-8") for path in Path(__file__).parents[1].rglob("*.py"))
    return sha256("".join(sources).encode()).hexdigest()[:16]


def compile_callback(
    function: Callable[..., object], signature: LlvmType, names: dict[str, object], name: str, identity: str
) -> Kernel:
    """Compiles a copy of `function` that sees other values for some global names.

    Numba keys its cache on one function's name and file, so the name carries a digest of all the sources and
    of `identity`, which must tell the copy from every other.
    """
    copy = FunctionType(function.__code__, {**function.__globals__, **names}, function.__name__)
    copy.__qualname__ = f"{name}_{sha256(f'{source_digest()} {identity}'.encode()).hexdigest()[:20]}"
    try:
        callback = numba.cfunc(signature, cache=True, **NUMBA_OPTIONS)(copy)
    except RuntimeError as error:
        if "cannot cache" not in str(error):  # which means that no folder is writable
            raise
        callback = numba.cfunc(signature, **NUMBA_OPTIONS)(copy)
    return Kernel(callback.address, callback)


_body: Callable[[int], int]


def _kernel(arguments: int) -> int:
    return _body(arguments)  # noqa: F821


@cache
def _compile(body: KernelBody[Variant], variant: Variant, lanes: int) -> Kernel:
    def emit(context: object, caller: LlvmBuilder, signature: object, given: list[LlvmValue]) -> LlvmValue:
        function = ir.Function(caller.module, ir.FunctionType(Longs.element, [Longs.element]), body.__name__)
        function.linkage = "internal"
        function.attributes.add("noinline")  # or Numba's wrapper would get a second copy
        function.attributes.alignstack = CACHE_LINE_BYTES  # or each spilled register straddles two lines
        entry, first = function.append_basic_block("variables"), function.append_basic_block("start")
        ir.IRBuilder(entry).branch(first)
        token = current.set(Emitter(builder := ir.IRBuilder(first), lanes))
        try:
            builder.ret(body(Pointer.at(Longs(function.args[0])), variant).llvm)
        finally:
            current.reset(token)
        return caller.call(function, given)

    signature = types.int64(types.int64)
    names = {"_body": intrinsic(lambda typing_context, arguments: (signature, emit))}
    return compile_callback(_kernel, signature, names, body.__name__, f"{variant!r} {lanes}")


def compile_kernel(body: KernelBody[Variant], variant: Variant, lanes: int) -> Kernel:
    """The kernel that `body` writes for a variant, whose repr must identify it."""
    with _lock:
        return _compile(body, variant, lanes)
