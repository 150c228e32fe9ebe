"""Races the two `auto`s against every pairing of a shipping scaler and a shipping pacer (docs/scaling.md).

python -m benchmarks.scaling_race [CAPTURE_OR_FOLDER ...] [--vrr-min-hz N] [--only TEXT]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.race import RIVALS, capture_courses, cells, print_table
from benchmarks.workloads import Recipe, Shapes
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.study import validate_study

FPS, MISS_RATE, MEAN_SHARE, WARMUP, FRAMES = 30, 0.01, 0.8, 120, 4000
CPU_US, GPU_US, FIXED_COST = 6000, 14_000, 0.375
FIGURES = ["latency_mean_us", "miss_rate", "repeat_rate", "animation_error_us"]
FIGURES += ["pixel_share_mean", "pixel_share_step"]

# Factors on the CPU's time and the GPU's. The scaler was designed on TUNING, and not on HELD_OUT.
TUNING: dict[str, tuple[Recipe, Recipe]] = {
    "CPU noisy": (lambda s: s.noise(0.25), lambda s: s.noise(0.1, 0.998) * s.noise(0.015)),
    "both noisy": (lambda s: s.noise(0.1), lambda s: s.noise(0.1, 0.995) * s.noise(0.05)),
    "GPU scenes": (lambda s: s.noise(0.03), lambda s: s.scenes(0.3, 400) * s.noise(0.03)),
    "GPU correlated": (lambda s: s.noise(0.04), lambda s: s.noise(0.12, 0.95)),
}
HELD_OUT: dict[str, tuple[Recipe, Recipe]] = {
    "CPU spiky": (lambda s: s.noise(0.12) * s.spikes(0.3, 0.08), lambda s: s.wave(0.15, 900) * s.noise(0.02)),
    "CPU in bursts": (lambda s: s.noise(0.28, 0.5), lambda s: s.noise(0.12, 0.999) * s.noise(0.02)),
    "GPU noisy": (lambda s: s.noise(0.05), lambda s: s.noise(0.1, 0.998) * s.noise(0.08)),
    "GPU ramps with spikes": (
        lambda s: s.noise(0.06),
        lambda s: s.ramps(0.25, 900) * s.noise(0.03) * s.spikes(0.2, 0.01),
    ),
}


@dataclass(frozen=True)
class Entry:
    """A scaler's table and a policy's, with the values to try."""

    scaling: dict[str, Any]
    policy: dict[str, Any]


def synthetic_loads() -> Iterator[tuple[str, Recording]]:
    for seed, (name, (cpu, gpu)) in enumerate({**TUNING, **HELD_OUT}.items()):
        shapes = Shapes(WARMUP + FRAMES, seed)
        loads_us = np.zeros((WARMUP + FRAMES, 5), np.int32)
        loads_us[:, 0], loads_us[:, 3] = CPU_US * cpu(shapes), GPU_US * gpu(shapes)
        yield name + " (tuning)" * (name in TUNING), Recording(name, loads_us)


def play(recording: Recording, entry: Entry, budgets_ms: Any, vrr_min_hz: float | None) -> pd.DataFrame:
    """A row for each of the entry's settings at each budget."""
    display = {"refresh_hz": 120, "vrr_min_hz": vrr_min_hz} if vrr_min_hz else {"refresh_hz": FPS}
    tables = {
        "display": display,
        "frame": {"fps": FPS},
        "workload": {"capture": recording, "replay": "in_order"},
        "policy": {"racer": entry.policy},
        "scaling": {**entry.scaling, "budget_ms": sorted(set(map(float, budgets_ms)))},
        "run": {"devices": 1, "warmup": WARMUP, "frames": len(recording.loads_us) - WARMUP},
    }
    grid = grids_of(validate_study(tables))["racer"]
    figures = evaluate({grid.name: grid})[grid.name]
    rows = pd.MultiIndex.from_product(list(map(list, grid.axes.values())), names=list(grid.axes))
    return pd.DataFrame({name: figures[name].ravel() for name in FIGURES}, rows).reset_index()


def best_of(recording: Recording, entry: Entry, vrr_min_hz: float | None) -> pd.DataFrame:
    """The entry's settings that hold the miss rate, at the budgets that give about MEAN_SHARE."""
    gpu_ms = recording.loads_us[:, 3].mean() / 1000
    probe = Entry(
        {key: np.ravel(value)[0].item() for key, value in entry.scaling.items()},
        {key: np.median(value) if key != "kind" else value for key, value in entry.policy.items()},
    )
    # What a rival scaler does is the same under every pacer.
    probe = probe if entry.scaling["kind"] == "auto" else Entry(entry.scaling, {"kind": "fixed"})
    shares = play(recording, probe, gpu_ms * np.geomspace(0.4, 2.5, 64), vrr_min_hz)
    budget_ms = np.interp(MEAN_SHARE, shares.pixel_share_mean.cummax(), shares.budget_ms)
    rows = play(recording, entry, budget_ms * np.array([0.96, 0.985, 1.0, 1.015, 1.04]), vrr_min_hz)
    holds = rows.miss_rate <= MISS_RATE
    if vrr_min_hz:
        holds &= rows.repeat_rate <= MISS_RATE + 0.005
    best = rows[holds].sort_values("latency_mean_us").groupby("budget_ms").head(1)
    best = best.sort_values("pixel_share_mean")
    if best.empty or not best.pixel_share_mean.min() <= MEAN_SHARE <= best.pixel_share_mean.max():
        return best[best.pixel_share_mean >= MEAN_SHARE].head(1)[FIGURES]
    return pd.DataFrame(
        {name: [np.interp(MEAN_SHARE, best.pixel_share_mean, best[name])] for name in FIGURES}
    )


def race(recording: Recording, vrr_min_hz: float | None) -> pd.DataFrame:
    """A row each for the best rival pairing, the two `auto`s, and those with the scaler's defaults."""
    margins = {"margin_us": np.rint(np.sinh(np.linspace(-1.5, 3.2, 102)) * 800).astype(int).tolist()}
    pacers = [
        {"kind": kind, **margins, **({"max_period": 1} if kind == "gdk_sample" else {})} for kind in RIVALS
    ]
    auto = {"kind": "auto", "target_miss_rate": (MISS_RATE * np.geomspace(0.4, 6, 25)).tolist()}
    entries = {
        "rival": [Entry({"kind": kind}, pacer) for kind in ("steps", "unity", "valve") for pacer in pacers],
        "auto": [
            Entry({"kind": "auto", "max_step": step, "dead_zone": zone}, auto)
            for step, zone in ((1.0, 0.0), (1.0, 1.0), (0.1, 2.0))
        ],
        "default": [Entry({"kind": "auto"}, auto)],
    }
    floor_us = unhindered_us(recording)
    winners = {}
    for name, each in entries.items():
        rows = pd.concat([best_of(recording, entry, vrr_min_hz) for entry in each], ignore_index=True)
        winners[name] = rows.sort_values("latency_mean_us").reset_index(drop=True).reindex([0]).iloc[0]
    table = pd.DataFrame(winners).T
    return table.assign(waste_us=table.latency_mean_us - floor_us)


def unhindered_us(recording: Recording) -> float:
    """The least mean duration at MEAN_SHARE that a scaler could reach by holding the GPU's time level."""
    update, render, kickoff, graphics, compute = recording.loads_us[WARMUP:].T.astype(float)
    graphics = np.maximum(graphics, 1)
    low_us, high_us = 0.0, graphics.max()
    for _ in range(30):
        level_us = (low_us + high_us) / 2
        shares = np.clip((level_us / graphics - FIXED_COST) / (1 - FIXED_COST), 0.5, 1)
        low_us, high_us = (level_us, high_us) if shares.mean() < MEAN_SHARE else (low_us, level_us)
    scaled_us = graphics * (FIXED_COST + (1 - FIXED_COST) * shares)
    return float(np.mean(update + np.maximum(np.minimum(kickoff, render) + scaled_us, render) + compute))


def row_of(name: str, table: pd.DataFrame) -> list[str]:
    waste_us, latency_us = table.waste_us, table.latency_mean_us
    return [
        name,
        *cells(waste_us / 1000),
        *cells(waste_us["rival"] / waste_us[["auto", "default"]]),
        *(f"{each:.3f}" for each in latency_us[["auto", "default"]] / latency_us["rival"]),
        " / ".join(f"{each:.3f}" for each in table.pixel_share_step),
        " / ".join(cells(table.animation_error_us / 1000)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Race scalers at equal misses and equal mean pixels.")
    parser.add_argument("captures", nargs="*", type=Path, help="capture files, or folders of them")
    parser.add_argument("--vrr-min-hz", type=float)
    parser.add_argument("--only", default="", help="race only the workloads with this in their name")
    options = parser.parse_args()
    loads = [*synthetic_loads(), *((each.name, each.recording) for each in capture_courses(options.captures))]
    header = ["Workload", "Waste in ms: rival", "auto", "default", "rival / auto", "rival / default"]
    header += ["Latency: auto / rival", "default / rival", "Share step", "Animation error in ms"]
    print_table(
        header, [row_of(name, race(each, options.vrr_min_hz)) for name, each in loads if options.only in name]
    )


if __name__ == "__main__":
    main()
