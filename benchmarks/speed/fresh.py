"""The yardstick against JAX in fresh processes: from a cold start, and with both held to AVX2."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.speed.commands import run_python
from benchmarks.speed.timing import seconds

_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
_WARM_RATES = """
from benchmarks.speed import baselines, problem, timing
print(timing.sweep_rate(problem.YARDSTICK), baselines.best_jax_rate(problem.WHOLE_YARDSTICK))
"""
_COLD_FRAMEPACE = "import framepace; framepace.sweep('examples/yardstick.toml')"
# It stands in for the module that loads the study, so that JAX does not pay for importing framepace.
_COLD_JAX = """
import os, sys, types
from concurrent.futures import ThreadPoolExecutor
import numpy as np
stand_in = types.SimpleNamespace(Problem=None, Totals=None, **{constants})
sys.modules["benchmarks.speed.problem"] = stand_in
stand_in.MEANS_US = np.array(stand_in.MEANS_US, np.float32)
from benchmarks.speed import with_jax
sigmas = np.array({sigmas}, np.float32)
problem = types.SimpleNamespace(frames={frames}, margins_us={margins_us}, sigmas=sigmas)
with_jax.run_block(problem, {block}, 0)
with ThreadPoolExecutor(os.cpu_count()) as pool:
    list(pool.map(lambda seed: with_jax.run_block(problem, {block}, seed), range(1, {devices} // {block})))
"""
_JAX_BLOCK_DEVICES = 4  # its best when warm


def _cold_jax() -> str:
    from benchmarks.speed import problem

    whole = problem.WHOLE_YARDSTICK
    constants = {name: getattr(problem, name) for name in ("INTERVAL_US", "LINES", "PERIOD", "WINDOW")}
    return _COLD_JAX.format(
        constants={**constants, "MEANS_US": problem.MEANS_US.tolist()},
        frames=whole.frames,
        margins_us=whole.margins_us,
        sigmas=whole.sigmas.tolist(),
        devices=whole.devices,
        block=_JAX_BLOCK_DEVICES,
    )


def rows(scratch: Path) -> Iterator[tuple[str, str, str, str]]:
    empty_caches, cold_jax = (scratch / f"cache-{number}" for number in count()), _cold_jax()
    ours_s = seconds(lambda: run_python("-c", _COLD_FRAMEPACE, NUMBA_CACHE_DIR=next(empty_caches)))
    jax_s = seconds(lambda: run_python("-c", cold_jax))
    yield (
        "A fresh process with an empty cache",
        f"{ours_s:.2f} s",
        f"{jax_s:.2f} s",
        f"{jax_s / ours_s:.1f} times",
    )
    ours, jax = map(float, run_python("-c", _WARM_RATES, NUMBA_CACHE_DIR=next(empty_caches), **_AVX2).split())
    yield (
        "Warm, both held to AVX2",
        f"{ours / 1e6:,.0f} M/s",
        f"{jax / 1e6:,.0f} M/s",
        f"{ours / jax:.1f} times",
    )
