"""Races every policy at an equal miss rate and prints the tables of results/races/policies.md.

python -m benchmarks.race [CAPTURE_OR_FOLDER ...]
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.workloads import GPU_US, RECIPES, TUNING, Foresight, Recipe, Series, Shapes, synthetic
from framepace import InputError, read_capture
from framepace.kernels.policies.catalogue import KINDS
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import Grid, grids_of
from framepace.sweeps.study.study import validate_study

FPS, MISS_RATE, WARMUP = 30, 0.01, 120
INTERVAL_US = round(1e6 / FPS)
SYNTHETIC_FRAMES, LONG_RUN_FRAMES, SHORTEST_CAPTURE = 7200, 200_000, 2000
RIVALS = [kind for kind in KINDS if kind != "auto"]
RACERS = ["fixed", "tracking", *RIVALS, "auto"]
RATIOS = [
    *((above, below) for below in ("auto", "untuned") for above in ("fixed", "rival")),
    ("tracking", "auto"),
    ("rival", "oracle"),
]
TUNING_CAPTURES = {
    "presentmon-csgo.csv",
    "presentmon-desktop-120hz.csv",
    "presentmon-siege.csv",
}


@dataclass(frozen=True)
class Course:
    name: str
    group: str
    tuned_on: bool
    recording: Recording
    long_recording: Recording  # a capture can only be repeated
    oracle_waste_us: float = np.nan


def oracle_waste_us(recipe: Recipe, seed: int) -> float:
    """The waste of Foresight with its best margin. It is worked out, and pays nothing for scanlines."""
    frames = WARMUP + SYNTHETIC_FRAMES
    actual_us, expected_us, high_us = (
        GPU_US * recipe(shapes)[WARMUP:]
        for shapes in (Shapes(frames, seed), Foresight(frames, seed, 0), Foresight(frames, seed, 1))
    )
    errors_us = actual_us - expected_us - np.outer(np.linspace(0, 4, 41), high_us - expected_us)
    misses = np.arange(int(MISS_RATE * SYNTHETIC_FRAMES) + 1)
    margins_us = -np.sort(-errors_us)[:, misses]
    # A missed frame waits for a whole interval more.
    waste_us = margins_us - errors_us.mean(axis=1, keepdims=True) + INTERVAL_US * misses / SYNTHETIC_FRAMES
    return float(waste_us.min())


def synthetic_courses() -> Iterator[Course]:
    for seed, (name, recipe) in enumerate(RECIPES.items()):
        group = "independent" if name.startswith("independent") else "synthetic"
        short, long = (synthetic(recipe, WARMUP + n, seed) for n in (SYNTHETIC_FRAMES, LONG_RUN_FRAMES))
        yield Course(name, group, name in TUNING, short, long, oracle_waste_us(recipe, seed))


def capture_courses(paths: list[Path]) -> Iterator[Course]:
    for path in (file for each in paths for file in (sorted(each.iterdir()) if each.is_dir() else [each])):
        try:
            recording = Recording.of(read_capture(path))
            if len(recording.loads_us) < SHORTEST_CAPTURE:
                raise InputError(f"{path}: fewer than {SHORTEST_CAPTURE:,} frames")
        except InputError as error:
            print(f"Left out {str(error).splitlines()[0]}", file=sys.stderr)
        else:
            yield Course(path.name, "captures", path.name in TUNING_CAPTURES, recording, recording)


def grid_for(recording: Recording, kind: Any, **frame: Any) -> Grid:
    """One pass through the recording."""
    tables = {
        "display": {"refresh_hz": frame.get("fps", FPS)},
        "frame": {"fps": FPS, "period": 1, **frame},
        "workload": {"capture": recording, "replay": "in_order"},
        "policy": {"racer": {"kind": kind}},
        "run": {"devices": 1, "warmup": WARMUP, "frames": len(recording.loads_us) - WARMUP},
    }
    return grids_of(validate_study(tables))["racer"]


def figures_of(grid: Grid, **values: Any) -> dict[str, Series]:
    return evaluate({grid.name: grid.with_values(**values)})[grid.name]


def unhindered_us(recording: Recording) -> float:
    """The mean duration of the measured frames, on a display so slow that none waits for another."""
    columns = trace_columns(grid_for(recording, "fixed", fps=1))
    return float(np.mean((columns["done_us"] - columns["origin_us"])[WARMUP:]))


def best_of(recording: Recording, kind: str) -> tuple[float, float]:
    """Mean latency and animation error at the setting with the least latency within the miss rate."""
    searches: dict[str, dict[str, Any]] = {
        "auto": {"target_miss_rate": (MISS_RATE * np.geomspace(0.5, 2, 33)).tolist()},
        # Held to period 1 it sees frames two intervals sooner, so it gets the better of the two.
        "gdk_sample": {"max_period": [1, 3]},
        "tracking": {"estimator": ["mean", "max", "ewma"], "window": [1, 2, 4, 8, 32]},
    }
    values = searches.get(kind, {})
    if kind == "fixed":
        values["offset_us"] = list(range(0, INTERVAL_US, 10))
    elif kind != "auto":
        values["margin_us"] = list(range(-INTERVAL_US // 2, INTERVAL_US, 10))
    figures = figures_of(grid_for(recording, kind), **values)
    latencies_us = np.where(figures["miss_rate"] <= MISS_RATE, figures["latency_mean_us"], np.inf).ravel()
    return float(latencies_us.min()), float(figures["animation_error_us"].ravel()[latencies_us.argmin()])


def results_us(course: Course) -> dict[str, float]:
    """Each racer's waste, and the animation error of `auto` and of the best rival."""
    best = {kind: best_of(course.recording, kind) for kind in RACERS}
    untuned = figures_of(grid_for(course.recording, "auto"), target_miss_rate=MISS_RATE)
    floor_us = unhindered_us(course.recording)
    return {
        **{kind: latency_us - floor_us for kind, (latency_us, _) in best.items()},
        "untuned": float(untuned["latency_mean_us"]) - floor_us,
        "oracle": course.oracle_waste_us,
        "animation error: rival": min(best[kind] for kind in RIVALS)[1],
        "animation error: auto": best["auto"][1],
    }


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def label(course: Course) -> str:
    return course.name + " (tuning)" * course.tuned_on


def cells(values: Iterable[float]) -> list[str]:
    return [f"{value:.2f}" if np.isfinite(value) else "-" for value in values]


def print_race(courses: list[Course]) -> None:
    waste_ms = pd.DataFrame(map(results_us, courses), index=list(map(label, courses))) / 1000
    best = waste_ms.assign(rival=waste_ms[RIVALS].min(axis=1))
    ratios = pd.DataFrame({f"{above} / {below}": best[above] / best[below] for above, below in RATIOS})

    group, tuned = np.array([each.group for each in courses]), np.array([each.tuned_on for each in courses])
    moving = group != "independent"
    cyclic = np.array(["cycle" in each.name or "alternating" in each.name for each in courses])
    subsets = {
        "All but independent draws": moving,
        "Of those, held out": moving & ~tuned,
        "Of those, synthetic": group == "synthetic",
        "Of those, synthetic with no cycle": (group == "synthetic") & ~cyclic,
        "Of those, captures": group == "captures",
        "Of those, captures held out": (group == "captures") & ~tuned,
        "Independent draws": ~moving,
    }
    # A capture that is too heavy for 30 fps has no ratio.
    comparable = np.isfinite(best[["fixed", "rival", "auto"]].to_numpy()).all(axis=1)
    chosen = {name: ratios[members & comparable].to_numpy() for name, members in subsets.items()}
    print_table(
        ["Geometric mean", "Workloads", *ratios],
        [[name, str(len(each)), *cells(gmean(each))] for name, each in chosen.items() if len(each)],
    )
    shown = waste_ms.assign(**{"rival / auto": ratios["rival / auto"].to_numpy()})
    print_table(["Waste in ms", *shown], [[str(name), *cells(row)] for name, row in shown.iterrows()])


def print_miss_rates(courses: list[Course]) -> None:
    """Of auto, untuned. The floor is the miss rate at offset 0: no policy meets a target below it."""
    rows = []
    for course in courses:
        long_run = grid_for(course.long_recording, "auto").with_run(frames=LONG_RUN_FRAMES)
        rates = [
            *figures_of(grid_for(course.recording, "auto"), target_miss_rate=[0.01, 0.001])["miss_rate"],
            *figures_of(long_run, target_miss_rate=[0.01, 0.001])["miss_rate"],
            float(figures_of(long_run, kind="fixed")["miss_rate"]),
        ]
        rows.append([label(course), *(f"{100 * rate:.3f}" for rate in rates)])
    print_table(
        ["Misses in %", "1 %, one pass", "0.1 %, one pass", "1 %, long run", "0.1 %, long run", "Floor"], rows
    )


def print_period_race() -> None:
    """Scenes of 0.6 and 1.4 intervals in turn, ten seconds each, at 60 fps. CPU and GPU take half each."""
    shapes = Shapes(WARMUP + SYNTHETIC_FRAMES, 0)
    loads_us = np.zeros((WARMUP + SYNTHETIC_FRAMES, 5), np.int32)
    for stage in (0, 3):
        loads_us[:, stage] = 16_667 / 2 * shapes.square(0.4, 600) * shapes.noise(0.03)
    targets = {"target_miss_rate": (MISS_RATE * np.geomspace(0.5, 2, 33)).tolist()}
    margins = {"margin_us": list(range(-2000, 16_667, 20))}
    entries: dict[str, tuple[str, int, dict[str, Any]]] = {
        "auto, max_period 2": ("auto", 1, {**targets, "max_period": 2}),
        "gdk_sample, max_period 2": ("gdk_sample", 1, {**margins, "max_period": 2}),
        "auto at period 2": ("auto", 2, targets),
        **{
            f"{kind} at period 2": (kind, 2, margins)
            for kind in ("tracking", *RIVALS)
            if kind != "gdk_sample"
        },
        "fixed at period 2": ("fixed", 2, {"offset_us": list(range(0, 16_667, 20))}),
    }
    rows = []
    for name, (kind, period, values) in entries.items():
        figures = figures_of(grid_for(Recording("scenes", loads_us), kind, fps=60, period=period), **values)
        latency_us, misses, animation_us = (
            figures[each].ravel() for each in ("latency_mean_us", "miss_rate", "animation_error_us")
        )
        latency_us = np.where(misses <= MISS_RATE, latency_us, np.inf)
        best = latency_us.argmin()
        rows.append([name, *cells([latency_us[best] / 1000, 100 * misses[best], animation_us[best] / 1000])])
    print_table(
        ["Scenes that straddle the interval", "Latency in ms", "Misses in %", "Animation error in ms"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Race every policy at an equal miss rate.")
    parser.add_argument("captures", nargs="*", type=Path, help="capture files, or folders of them")
    courses = [*capture_courses(parser.parse_args().captures), *synthetic_courses()]
    print_race(courses)
    print_period_race()
    print_miss_rates(courses)


if __name__ == "__main__":
    main()
