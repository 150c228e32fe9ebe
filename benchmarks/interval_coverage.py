"""How often the 95 % interval that `fit` gives holds the true miss rate (docs/fit.md).

Each capture is drawn from a known workload and fitted as a user's would be. With `--studies`, studies whose
frames depend on each other are fitted instead, with few devices and with many. The true rate of a
recommended setting comes from running it on that workload for thousands of misses. sweep_coverage.py does
the same for a sweep's own limits.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import pandas as pd

import framepace
from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import Grid, grids_of

LOADS = {"cpu_update_ms": 2, "gpu_graphics_ms": 7}
WORKLOADS: dict[str, dict[str, Any]] = {
    "independent": {"jitter": 0.15},
    "gamma": {"jitter": 0.25, "distribution": "gamma"},
    "correlation 0.9": {"jitter": 0.15, "correlation": 0.9},
    "correlation 0.99": {"jitter": 0.15, "correlation": 0.99},
    "spiky": {"jitter": 0.08, "spike_rate": 0.003, "spike_ms": 6},
    "correlated and spiky": {"jitter": 0.15, "correlation": 0.95, "spike_rate": 0.002, "spike_ms": 10},
}
FRAMES_AND_TARGETS = [(2_000, 0.01), (6_000, 0.01), (6_000, 0.001), (20_000, 0.001)]
TRUE_MISSES = 2_000

STUDY_WORKLOADS: dict[str, dict[str, Any]] = {
    "spread alone": {"device_spread": 0.1},
    "spread and jitter": {"device_spread": 0.1, "jitter": 0.1},
    "correlation 0.9999": {"jitter": 0.15, "correlation": 0.9999},
    "correlation 0.99": {"jitter": 0.15, "correlation": 0.99},
    "steps": {"jitter": 0.1, "step_every_frames": 100, "step_scale": 1.3},
    "bursts": WORKLOADS["correlated and spiky"],
}
STUDY_DEVICES, STUDY_FRAMES, STUDY_TARGET = [2, 1_024], 200, 0.01


def one_capture(name: str, frames: int, target: float, seed: int) -> Iterator[dict[str, Any]]:
    """A row for each policy's recommendation."""
    study = framepace.Study(
        workload={**LOADS, **WORKLOADS[name]}, run={"frames": frames, "warmup": 0, "seed": seed}
    )
    generator = grids_of(study)["fixed"]
    loads_us = trace_columns(generator)["loads_us"].astype("int32")
    capture = framepace.Capture(Path(f"{seed}.csv"), "plain", loads_us, dict.fromkeys(STAGE_KEYS, "drawn"))
    fitted = framepace.fit(capture, miss_rate=target)
    run = framepace.Run(devices=64, frames=max(round(TRUE_MISSES / target / 64), frames), seed=10**6 + seed)
    grids = {
        each.policy: replace(fitted.grid(each).with_values(**dict(study.workload)), run=run)
        for each in fitted.recommendations
    }
    yield from _judged(fitted, grids, name, frames, seed)


def one_study(name: str, devices: int, seed: int) -> Iterator[dict[str, Any]]:
    """A row for each policy's recommendation."""
    study = framepace.Study(
        workload={**LOADS, **STUDY_WORKLOADS[name]},
        policy={"fixed": {}, "tracking": {}},
        run={"devices": devices, "frames": STUDY_FRAMES, "seed": seed},
    )
    fitted = framepace.fit(study, miss_rate=STUDY_TARGET)
    # A device may be the independent unit, so it is devices that must meet the misses.
    true_run = {"devices": round(TRUE_MISSES / STUDY_TARGET), "frames": STUDY_FRAMES, "seed": 10**6 + seed}
    grids = {each.policy: fitted.grid(each).with_run(**true_run) for each in fitted.recommendations}
    yield from _judged(fitted, grids, name, STUDY_FRAMES, seed)


def _judged(
    fitted: framepace.Fit, grids: dict[str, Grid], name: str, frames: int, seed: int
) -> Iterator[dict[str, Any]]:
    truth = evaluate({policy: grid.measuring("miss_rate") for policy, grid in grids.items()})
    for each in fitted.recommendations:
        (low, high), true_rate = each.miss_rate_interval, float(truth[each.policy]["miss_rate"])
        yield {
            "workload": name,
            "frames": frames,
            "target": fitted.target_miss_rate,
            "seed": seed,
            "policy": each.policy,
            "best": each is fitted.best,
            "feasible": each.feasible,
            "miss_rate": each.miss_rate,
            "miss_rate_low": low,
            "miss_rate_high": high,
            "true_rate": true_rate,
            "latency_mean_us": each.latency_mean_us,
            "covered": low <= true_rate <= high,
        }


def summary(rows: pd.DataFrame) -> str:
    def shares(part: pd.DataFrame) -> dict[str, Any]:
        met = part[part.best & part.feasible]
        return {
            "fits": part.seed.nunique(),
            "best policy %": 100 * part[part.best].covered.mean(),
            "fixed %": 100 * part[part.policy == "fixed"].covered.mean(),
            "all policies %": 100 * part.covered.mean(),
            "called met": len(met),
            "truly met": (met.true_rate <= met.target).sum(),
        }

    parts = {**dict(list(rows.groupby("workload", sort=False))), "all": rows}
    return (
        pd.DataFrame.from_dict({name: shares(part) for name, part in parts.items()}, "index")
        .round(1)
        .to_string()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captures", type=int, default=240)
    parser.add_argument("--studies", type=int, help="fit this many studies in place of captures")
    parser.add_argument("--seed", type=int, default=1_000, help="of the first capture")
    parser.add_argument("--csv", type=Path, help="write every recommendation here")
    options = parser.parse_args()
    if options.studies:
        studies = enumerate(
            islice(cycle(product(STUDY_DEVICES, STUDY_WORKLOADS)), options.studies), options.seed
        )
        fits = (one_study(name, devices, seed) for seed, (devices, name) in studies)
    else:
        captures = enumerate(
            islice(cycle(product(FRAMES_AND_TARGETS, WORKLOADS)), options.captures), options.seed
        )
        fits = (one_capture(name, *size, seed) for seed, (size, name) in captures)
    rows = pd.DataFrame(row for fitted in fits for row in fitted)
    if options.csv:
        rows.to_csv(options.csv, index=False)
    print(summary(rows))


if __name__ == "__main__":
    main()
