"""How often a sweep's 95 % limits hold the true miss rate and mean latency, and how wide they are.

Each case is swept with many seeds. The truth comes from the same study on far more devices. A width is the
distance between the limits over that between the 2.5th and 97.5th percentiles of the seeds' figures, so 1
is as narrow as honest limits can be; it is given for the cells in which most seeds saw a miss.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

import framepace
from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.study.grid import Grid, grids_of

LOADS = {"cpu_update_ms": 2, "gpu_graphics_ms": 7}
POLICIES = {
    "fixed": {"offset_us": [2_000, 3_500, 4_500, 5_500, 6_500, 7_500, 9_000]},
    "tracking": {"margin_us": [500, 1_500, 2_500, 4_000]},
}
WORKLOADS = {
    "independent": {"jitter": 0.15},
    "spread alone": {"device_spread": 0.1},
    "spread and jitter": {"device_spread": 0.1, "jitter": 0.1},
    "slight spread": {"device_spread": 0.02, "jitter": 0.15},
    "wide spread": {"device_spread": 0.3, "jitter": 0.05},
    "correlation 0.9": {"jitter": 0.15, "correlation": 0.9},
    "correlation 0.99": {"jitter": 0.15, "correlation": 0.99},
    "correlation 0.9999": {"jitter": 0.15, "correlation": 0.9999},
    "correlation 1": {"jitter": 0.15, "correlation": 1},
    "correlation -1": {"jitter": 0.15, "correlation": -1},
    "one step": {"jitter": 0.1, "step_frame": 500, "step_scale": 1.3},
    "repeated steps": {"jitter": 0.1, "step_every_frames": 200, "step_scale": 1.3},
    "rare long spikes": {"jitter": 0.05, "spike_rate": 0.0005, "spike_ms": 60},
    "bursts": {"jitter": 0.15, "correlation": 0.95, "spike_rate": 0.002, "spike_ms": 10},
}
FIGURES = {
    "miss": ("miss_rate", "miss_rate_low", "miss_rate_high"),
    "latency": ("latency_mean_us", "latency_mean_low_us", "latency_mean_high_us"),
}
_TRUTH_SEED = 10**6


class Coverage(NamedTuple):
    """Of one figure, with an entry for each cell."""

    held: np.ndarray  # the share of seeds whose limits held the truth
    width: np.ndarray


def study_of(workload: dict[str, float], frames: int) -> framepace.Study:
    return framepace.Study(workload=LOADS | workload, policy=POLICIES, run={"frames": frames})


def _swept(grids: dict[str, Grid], devices: int, seed: int) -> dict[str, np.ndarray]:
    names = [name for figure in FIGURES.values() for name in figure]
    results = evaluate(
        {name: grid.with_run(devices=devices, seed=seed).measuring(*names) for name, grid in grids.items()}
    )
    return {name: np.concatenate([each[name].ravel() for each in results.values()]) for name in names}


def coverage(
    grids: dict[str, Grid], truth: dict[str, np.ndarray], devices: int, seeds: int
) -> dict[str, Coverage]:
    runs = [_swept(grids, devices, seed) for seed in range(seeds)]
    saw_misses = np.median([run["miss_rate"] for run in runs], axis=0) > 0
    found = {}
    for figure, names in FIGURES.items():
        value, low, high = (np.array([run[name] for run in runs]) for name in names)
        true = truth[names[0]]
        scatter = np.ptp(np.percentile(value, [2.5, 97.5], axis=0), axis=0)
        width = np.median(high - low, axis=0) / np.where(saw_misses & (scatter > 0), scatter, np.nan)
        found[figure] = Coverage(((low <= true) & (true <= high)).mean(axis=0), width)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--frames", type=int, default=1_000)
    parser.add_argument("--devices", type=int, nargs="+", default=[1, 2, 4, 16, 128])
    parser.add_argument("--true-devices", type=int, default=32_768)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    options = parser.parse_args()
    rows = []
    for name in options.only:
        grids = grids_of(study_of(WORKLOADS[name], options.frames))
        truth = _swept(grids, options.true_devices, _TRUTH_SEED)
        for devices in options.devices:
            row = {"workload": name, "devices": devices}
            for figure, found in coverage(grids, truth, devices, options.seeds).items():
                row[f"{figure} held %"] = 100 * found.held.mean()
                row[f"{figure} worst cell %"] = 100 * found.held.min()
                row[f"{figure} width"] = pd.Series(found.width).median()
            rows.append(row)
    print(pd.DataFrame(rows).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
