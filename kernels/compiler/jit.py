"""How kernels are compiled and cached."""

from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from .interleaving import FOUR_VECTORS

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: results must not depend on the instruction set. No allocation, so no reference counts.
OPTIONS = {"error_model": "numpy", "_nrt": False}
_INTERNAL = {**OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def rule(function: Function) -> Function:
    """Compiles a function that is inlined into its callers, so that their loops vectorise."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(function))


def long_pass(function: Function) -> Function:
    """Compiles a rule that is one long loop over lanes, to run several vectors side by side."""
    return cast(Function, numba.njit(forceinline=True, pipeline_class=FOUR_VECTORS, **_INTERNAL)(function))


def routine(function: Function) -> Function:
    """Compiles a function that other kernels call outside their loops over lanes."""
    return cast(Function, numba.njit(**_INTERNAL)(function))


@cache
def source_digest() -> str:
    """Identifies the kernel sources, whatever their line endings."""
    sources = (path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return sha256("".join(sources).encode()).hexdigest()[:16]


def compile_cached(compiler: Callable[..., Any], function: Callable[..., Any], variant: str = "") -> Any:
    """Applies a Numba decorator with a disk cache that no edit can leave stale.

    Numba keys its cache on one function's name and file, so the name carries a digest of them all.
    """
    function.__qualname__ = f"{function.__name__}_{variant}_{source_digest()}"
    try:
        return compiler(cache=True, **OPTIONS)(function)
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
        return compiler(**OPTIONS)(function)


def entry_point(function: Function) -> Function:
    """Compiles, on first use, a function that Python calls. It releases the GIL for Dask's threads."""
    return cast(Function, compile_cached(partial(numba.njit, nogil=True, no_cfunc_wrapper=True), function))
