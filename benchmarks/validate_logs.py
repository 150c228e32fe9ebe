"""Scores `validate` on logs whose hardware is known, and prints the figures of docs/validate.md.

python -m benchmarks.validate_logs [--logs N] [--seed N]
python -m benchmarks.validate_logs --rows 1000000
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.console_logs import TIMES, Devkit, as_logged, exact_log
from framepace import validate
from framepace.validation import Validation

# For each rule that the model lacks: the rules that it must break, and a run that can show it.
OTHER_RULES = {
    "flips_early": ({"flip", "flip_not_early"}, {"period": 2, "offsets": (0, 0.3), "cpu": 0.2, "gpu": 0.4}),
    "latches_at_once": ({"latch_not_early"}, {"period": 2, "offsets": (0, 0.6)}),
    "never_lapses": ({"lapse"}, {"period": 3, "stall_rate": 0.03, "render_thread": False}),
    "no_throttle": ({"throttle_deadline", "throttle_in_flight"}, {}),
    "no_scanlines": ({"scanline"}, {"offsets": (0, 0.6), "noise_us": 5}),
}


def drawn_devkit(seed: int) -> Devkit:
    random = np.random.default_rng([seed, 2])

    def pick(*choices):
        return choices[random.integers(len(choices))]

    refresh_hz, refreshes = pick(
        (60, 1), (59.94, 1), (59.94, 1), (59.94, 2), (119.88, 1), (119.88, 2), (120, 3)
    )
    period, offset = pick(1, 2, 2, 3), random.uniform(0, 0.9 if seed % 2 else 0.4)
    return Devkit(
        refresh_hz=refresh_hz,
        refreshes=refreshes,
        throttle=pick("deadline", "in_flight"),
        flip_lead_us=pick(0, int(random.integers(2000)), int(random.integers(2000))),
        lines=pick(1125, 2250),
        period=period,
        offsets=pick((0, 0), (offset, offset), (0, 0.6), (0, 0.95)),
        cpu=random.uniform(0.2, 0.4 if period == 1 else 0.8),
        gpu=random.uniform(0.3, 0.6 if period == 1 else 0.9),
        stall_rate=pick(0, 0.003, 0.02),
        render_thread=pick(False, True),
        noise_us=pick(0, 5, 20, 50),
        dropped=pick(0, 0.01, 0.1),
        seed=seed,
    )


def validated(log: pd.DataFrame) -> Validation:
    with TemporaryDirectory() as folder:
        log.to_csv(Path(folder, "log.csv"), index=False)
        with patch("framepace.validation.logs.replay_log", return_value=None):  # it is not scored here
            return validate(Path(folder, "log.csv"))


def score_logs(seeds: range) -> None:
    counts, lead_errors_us, rate_errors_hz = Counter(), [], []
    for seed in seeds:
        devkit = drawn_devkit(seed)
        exact = exact_log(devkit)
        result = validated(as_logged(exact, devkit))
        fitted, (low_us, high_us) = result.fitted, result.fitted.flip_lead_range_us
        # A log tests the throttle if the other would have written a different log, as it cannot at period 1.
        other = replace(devkit, throttle="deadline" if devkit.throttle == "in_flight" else "in_flight")
        tests_throttle = devkit.period > 1 and not exact.equals(exact_log(other))
        failures = {
            "throttle tested, but not found": tests_throttle and fitted.throttle is None,
            "throttle wrong, or named without a test": fitted.throttle
            not in (None, devkit.throttle if tests_throttle else None),
            "lead outside its range": not low_us - 50
            <= devkit.flip_lead_us
            <= (np.inf if high_us is None else high_us + 50),
            "a true rule reported broken": bool(result.broken_rules),
            "refreshes in an interval wrong, unflagged": abs(fitted.refresh_hz - devkit.refresh_hz) > 1
            and not result.notes,
        }
        counts.update(
            {
                "logs": 1,
                "throttle tested": tests_throttle,
                "throttle found": fitted.throttle == devkit.throttle,
            }
        )
        counts.update({name: int(failed) for name, failed in failures.items()})
        if any(failures.values()):
            print(f"seed {seed}: {', '.join(name for name, failed in failures.items() if failed)}")
        rate_errors_hz.append(abs(fitted.fps * devkit.refreshes - devkit.refresh_hz))
        if fitted.flip_lead_us is not None:
            lead_errors_us.append(abs(fitted.flip_lead_us - devkit.flip_lead_us))
    for name, count in counts.items():
        print(f"{name}: {count:d}")
    print(
        f"lead fitted: {len(lead_errors_us)}, median error {np.median(lead_errors_us):.0f} us, "
        f"worst {max(lead_errors_us)} us"
    )
    print(f"worst error of the rate: {max(rate_errors_hz):.4f} Hz")


def score_other_rules(seeds: range) -> None:
    for rule, (expected, run) in OTHER_RULES.items():
        devkits = [
            replace(drawn_devkit(seed), other_rule=rule, **{"stall_rate": 0.02, **run}) for seed in seeds
        ]
        results = [validated(as_logged(exact_log(devkit), devkit)) for devkit in devkits]
        caught = sum(expected <= {each.name for each in result.broken_rules} for result in results)
        print(f"{rule}: breaks {' and '.join(sorted(expected))} in {caught} of {len(results)} logs")


def time_long_log(rows: int) -> None:
    devkit = Devkit(period=2, gpu=0.8, flip_lead_us=700, noise_us=20, dropped=0.01)
    exact = exact_log(devkit)
    laps = np.arange(rows) // len(exact)
    long = exact.iloc[np.arange(rows) % len(exact)].assign(frame=np.arange(rows))
    long[TIMES] += laps[:, None] * (exact["flip_us"].iloc[-1] + 60 * exact["interval_us"].iloc[0])
    with TemporaryDirectory() as folder:
        as_logged(long, devkit).to_csv(Path(folder, "log.csv"), index=False)
        began, cpu_began = time.perf_counter(), time.process_time()
        print(validate(Path(folder, "log.csv")))
        print(f"\n{time.perf_counter() - began:.1f} s, {time.process_time() - cpu_began:.1f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--logs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="the first log's")
    parser.add_argument("--rows", type=int, help="time one log of this length instead")
    options = parser.parse_args()
    if options.rows:
        time_long_log(options.rows)
    else:
        score_logs(range(options.seed, options.seed + options.logs))
        score_other_rules(range(options.seed, options.seed + max(options.logs // 10, 1)))


if __name__ == "__main__":
    main()
