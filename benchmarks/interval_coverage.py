"""How often the 95 % interval that `fit` gives for a capture holds the true miss rate (docs/fit.md).

Each capture is drawn from a known workload and fitted as a user's would be. The true rate of a recommended
setting comes from running it on that workload for thousands of misses.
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
from framepace.sweeps.study.grid import grids_of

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
    truth = evaluate(grids)
    for each in fitted.recommendations:
        (low, high), true_rate = each.miss_rate_interval, float(truth[each.policy]["miss_rate"])
        yield {
            "workload": name,
            "frames": frames,
            "target": target,
            "seed": seed,
            "policy": each.policy,
            "best": each is fitted.best,
            "feasible": each.feasible,
            "miss_rate": each.miss_rate,
            "true_rate": true_rate,
            "latency_mean_us": each.latency_mean_us,
            "covered": low <= true_rate <= high,
        }


def summary(rows: pd.DataFrame) -> str:
    def shares(part: pd.DataFrame) -> dict[str, Any]:
        met = part[part.best & part.feasible]
        return {
            "captures": part.seed.nunique(),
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
    parser.add_argument("--seed", type=int, default=1_000, help="of the first capture")
    parser.add_argument("--csv", type=Path, help="write every recommendation here")
    options = parser.parse_args()
    cases = islice(cycle(product(FRAMES_AND_TARGETS, WORKLOADS)), options.captures)
    rows = pd.DataFrame(
        row for seed, (size, name) in enumerate(cases, options.seed) for row in one_capture(name, *size, seed)
    )
    if options.csv:
        rows.to_csv(options.csv, index=False)
    print(summary(rows))


if __name__ == "__main__":
    main()
