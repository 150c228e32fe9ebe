"""Fits one half of a capture and plays the answer on the other half, both ways, beside a crude rule.

    python -m benchmarks.held_out siege.csv@30 re2.csv@120 csgo.csv@40,60
    python -m benchmarks.held_out --synthetic

On the unseen half, latency is given over the baseline's, and misses as the points added to the baseline's.
The crude rule takes the least latency within 0.05 points of the baseline's misses, at periods up to its own.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import framepace
from benchmarks.workloads import Series, Shapes
from framepace.kernels.policies.catalogue import KINDS
from framepace.sweeps.captures import Capture
from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.study.grid import grids_of

SYNTHETIC_FRAMES = 8_000
CRUDE_ALLOWANCE = 0.0005
TOO_MANY_POINTS = 0.3

# GPU time in ms, at 60 fps, after 2 ms on the CPU.
GAMES: dict[str, Callable[[Shapes], Series]] = {
    "steady": lambda s: 8 * s.noise(0.06),
    "drifting": lambda s: 8 * s.noise(0.15, 0.998) * s.noise(0.04),
    "scenes": lambda s: 8 * s.scenes(0.45, 500) * s.noise(0.05, 0.6),
    "long scenes": lambda s: 7 * s.scenes(0.6, 2000) * s.noise(0.05, 0.8),
    "hitches": lambda s: 7 * s.noise(0.1, 0.99) * s.noise(0.04) * s.spikes(2.0, 0.003),
    "bursts": lambda s: 7 * s.scenes(0.3, 600) * s.noise(0.04) * s.spikes(0.5, 0.002, 8),
    "loading stalls": lambda s: (
        7 * s.scenes(0.4, 800) * s.noise(0.05) + np.minimum(s.onsets(300, 0.0005), 900)
    ),
    "straddling scenes": lambda s: 13 * s.square(0.2, 700) * s.noise(0.025),
    "straddling drift": lambda s: 13 * s.noise(0.08, 0.997) * s.noise(0.03),
}

Setting = dict[str, object]  # a kind and its settings, as in a fit's JSON


class Case(NamedTuple):
    name: str
    capture: Capture
    fps: float
    scale: float = 1.0


def swept(case: Case, policies: dict[str, Setting], period: object) -> Iterator[tuple[Setting, float, float]]:
    """Each cell's setting, miss rate and latency, from a study of its own that owes nothing to `fit`."""
    study = framepace.Study(
        frame={"fps": case.fps, "period": period},
        workload={
            "capture": case.capture,
            "replay": "in_order",
            "cpu_scale": case.scale,
            "gpu_scale": case.scale,
        },
        policy=policies,
        run={"devices": 1, "warmup": 0, "frames": case.capture.frames},
    )
    grids = grids_of(study)
    for name, figures in evaluate(grids).items():
        pairs = zip(figures["miss_rate"].flat, figures["latency_mean_us"].flat, strict=True)
        for cell, (missed, latency_us) in enumerate(pairs):
            yield (
                {"kind": name, "period": period, **policies[name], **grids[name].cell(cell)},
                missed,
                latency_us,
            )


def played(case: Case, setting: Setting) -> tuple[float, float]:
    own = {key: value for key, value in setting.items() if key != "period"}
    [(_, missed, latency_us)] = swept(case, {str(setting["kind"]): own}, setting["period"])
    return missed, latency_us


def crude_rule(case: Case, period: int, most_missed: float) -> Setting:
    interval_us = round(1e6 / case.fps)
    margins = {"margin_us": list(range(0, interval_us, interval_us // 64 + 1))}
    policies: dict[str, Setting] = {kind: margins for kind in KINDS}
    policies |= {
        "fixed": {"offset_us": margins["margin_us"]},
        "tracking": {**margins, "estimator": ["mean", "max", "quantile", "ewma"], "window": [2, 8, 32, 128]},
        "auto": {"target_miss_rate": np.geomspace(1e-5, 0.02, 32).tolist()},
        "gdk_sample": {**margins, "max_period": period},
    }
    cells = swept(case, policies, list(range(1, period + 1)))
    return min((cell for cell in cells if cell[1] <= most_missed), key=lambda cell: cell[2])[0]


def both_ways(case: Case, with_crude_rule: bool = True) -> Iterator[dict[str, object]]:
    parts = np.array_split(case.capture.loads_us, 2)
    halves = [
        case._replace(capture=replace(case.capture, loads_us=each, best_case_us=None)) for each in parts
    ]
    for number, (seen, unseen) in enumerate((halves, halves[::-1]), 1):
        best = framepace.fit(seen.capture, fps=case.fps, cpu_scale=case.scale, gpu_scale=case.scale).best
        period = int(best.baseline.settings["period"])
        answers: dict[str, Setting] = {"fit": {"kind": best.kind, **best.settings}}
        if with_crude_rule:
            answers["crude"] = crude_rule(seen, period, best.baseline.miss_rate + CRUDE_ALLOWANCE)
        base_missed, base_us = played(unseen, {"kind": "fixed", "period": period})
        for rule, setting in answers.items():
            missed, latency_us = played(unseen, setting)
            yield {
                "case": f"{case.name} at {case.fps:g} fps x{case.scale:g}, half {number}",
                "rule": rule,
                "latency": latency_us / base_us,
                "points": 100 * (missed - base_missed),
                "verdict": best.verdict if rule == "fit" else "",
                "setting": " ".join(
                    f"{each:g}" if isinstance(each, float) else str(each) for each in setting.values()
                ),
            }


def synthetic_cases(seeds: int) -> Iterator[Case]:
    for (name, recipe), seed in product(GAMES.items(), range(seeds)):
        loads_us = np.zeros((SYNTHETIC_FRAMES, 5), np.int32)
        loads_us[:, 0], loads_us[:, 3] = 2000, np.rint(1000 * recipe(Shapes(SYNTHETIC_FRAMES, seed)))
        yield Case(f"{name} {seed}", Capture(Path(name), "plain", loads_us, {}), 60)


def recorded_cases(given: list[str], scales: list[float]) -> Iterator[Case]:
    for path, _, rates in (each.rpartition("@") for each in given):
        capture = framepace.read_capture(path)
        for fps, scale in product(rates.split(","), scales):
            yield Case(Path(path).stem, capture, float(fps), scale)


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("rule").agg(
        cases=("latency", "count"),
        latency=("latency", lambda ratios: np.exp(np.log(ratios).mean())),
        slower=("latency", lambda ratios: (ratios > 1).sum()),
        mean_points=("points", "mean"),
        most_points=("points", "max"),
        too_many_points=("points", lambda points: (points > TOO_MANY_POINTS).sum()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("captures", nargs="*", metavar="PATH@FPS")
    parser.add_argument(
        "--scales", type=float, nargs="+", default=[1.0], help="multiply each capture's loads"
    )
    parser.add_argument("--synthetic", type=int, nargs="?", const=2, default=0, metavar="SEEDS")
    given = parser.parse_args()
    cases = [*recorded_cases(given.captures, given.scales), *synthetic_cases(given.synthetic)]
    if not cases:
        parser.error("give captures, or --synthetic")
    rows = pd.DataFrame(row for case in cases for row in both_ways(case))
    print(rows.round(3).to_string(index=False), summary(rows).round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
