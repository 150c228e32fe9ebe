"""Checks that each baseline gives framepace's answers, then times it at its best."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from types import ModuleType

import numpy as np
import xarray as xr

import framepace
from benchmarks.speed import with_jax, with_numba, with_numpy
from benchmarks.speed.problem import ONE_SETTING, WHOLE_YARDSTICK, Problem, Totals
from benchmarks.speed.timing import seconds, sweep_rate

_CORES = os.cpu_count() or 1
BASELINES = {
    "JAX `lax.scan`, a scan on each core": (with_jax, _CORES),
    "JAX `lax.scan`, threads left to JAX": (with_jax, 1),
    "Plain Numba loop": (with_numba, _CORES),
    "Lockstep NumPy": (with_numpy, _CORES),
}
_TRIAL_DEVICE_FRAMES = 2**25
_LARGEST_BLOCK_LANES, _LARGEST_BLOCK_DEVICES = 2**15, 2**12


def _figures(problem: Problem, totals: Totals) -> list[np.ndarray]:
    return [each.sum(0, np.int64) / (len(each) * problem.frames) for each in totals]


def _swept(problem: Problem) -> list[np.ndarray]:
    node = framepace.sweep(problem.study())["tracking"]
    return [node[name].values for name in ("miss_rate", "latency_mean_us")]


def check_answers() -> None:
    """On framepace's own loads, every baseline must agree exactly in all 512 cells."""
    problem = replace(WHOLE_YARDSTICK, devices=3)
    loads_us, expected = problem.framepace_loads_us(), _swept(problem)
    for name, (baseline, _) in BASELINES.items():
        np.testing.assert_array_equal(_figures(problem, baseline.replay(problem, loads_us)), expected, name)
    setting = {"jitter": 0.14, "margin_us": 2000}
    xr.testing.assert_identical(
        *(each.trace(problem.study(), **setting) for each in (framepace, framepace.console))
    )


def _run(baseline: ModuleType, problem: Problem, block_devices: int, threads: int) -> Totals:
    with ThreadPoolExecutor(threads) as pool:
        seeds = range(problem.devices // block_devices)
        missed, latency_us = zip(
            *pool.map(partial(baseline.run_block, problem, block_devices), seeds), strict=True
        )
    return np.concatenate(missed), np.concatenate(latency_us)


def _best_rate(baseline: ModuleType, problem: Problem, threads: int) -> tuple[float, int]:
    """Tries each block size on a part of the problem, then times the best on the whole."""
    device_frames = problem.device_frames // problem.devices
    largest = min(_LARGEST_BLOCK_LANES * problem.frames // device_frames, _LARGEST_BLOCK_DEVICES)
    rates = {}
    for block_devices in [largest >> halvings for halvings in range(7)]:
        baseline.run_block(problem, block_devices, 0)
        blocks = threads * max(_TRIAL_DEVICE_FRAMES // (threads * block_devices * device_frames), 1)
        trial = replace(problem, devices=blocks * block_devices)
        rates[block_devices] = trial.device_frames / seconds(
            partial(_run, baseline, trial, block_devices, threads), 1
        )
    block_devices = max(rates, key=rates.__getitem__)
    results: list[Totals] = []
    taken_s = seconds(lambda: results.append(_run(baseline, problem, block_devices, threads)), 2)
    # Its draws are its own here, so it agrees only within sampling error.
    np.testing.assert_allclose(_figures(problem, results[0]), _swept(problem), rtol=0.005, atol=0.003)
    return problem.device_frames / taken_s, block_devices


def best_jax_rate(problem: Problem) -> float:
    return _best_rate(with_jax, problem, _CORES)[0]


def rows() -> Iterator[tuple[str, str, str]]:
    check_answers()
    for title, problem in (("Yardstick", WHOLE_YARDSTICK), ("One setting, 65,536 devices", ONE_SETTING)):
        ours = sweep_rate(problem.study())
        yield f"**{title}**: `framepace.sweep`", f"**{ours / 1e6:,.0f} M/s**", ""
        for name, (baseline, threads) in BASELINES.items():
            rate, block_devices = _best_rate(baseline, problem, threads)
            yield (
                f"{name} (blocks of {block_devices:,})",
                f"{rate / 1e6:,.0f} M/s",
                f"{ours / rate:.1f} times",
            )
    one_device = Problem([0.14], [4000], 1, 10_000)
    taken_s = seconds(lambda: framepace.console.trace(one_device.study()))
    yield "The SimPy console, one device", f"{one_device.frames / taken_s / 1e6:.3f} M/s", ""
