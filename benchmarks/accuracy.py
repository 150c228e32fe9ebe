"""How near `fit` comes to the exact offset for one lognormal stage at period 1, from a 1 ms grid."""

import argparse
import math
from itertools import product
from statistics import NormalDist

import pandas as pd

import framepace

INTERVAL_US = 16_667
STAGES = [(10, 0.05), (9, 0.1), (7, 0.2), (5, 0.3)]  # mean in ms, and jitter
TARGETS = [0.01, 0.001, 0.0001]


def one_fit(mean_ms: float, jitter: float, target: float, seed: int) -> dict[str, float]:
    study = framepace.Study(
        workload={"gpu_graphics_ms": mean_ms, "jitter": jitter},
        policy={"fixed": {"offset_us": range(0, INTERVAL_US, 1000)}},
        run={"seed": seed},
    )
    offset_us = int(framepace.fit(study, miss_rate=target).best.settings["offset_us"])
    sigma = math.sqrt(math.log1p(jitter**2))
    log_load = NormalDist(math.log(1000 * mean_ms) - sigma**2 / 2, sigma)
    return {
        "target": target,
        "error_us": offset_us - (INTERVAL_US - math.exp(log_load.inv_cdf(1 - target))),
        # A load is rounded to a microsecond before it is compared with the time left.
        "true_rate_over_target": (1 - log_load.cdf(math.log(INTERVAL_US - offset_us + 0.5))) / target,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    cases = enumerate(product(STAGES, TARGETS, range(parser.parse_args().seeds)))
    rows = pd.DataFrame(one_fit(*stage, target, 2 * number) for number, (stage, target, _) in cases)
    print(rows.groupby("target").agg(["count", "min", "max"]).round(3).to_string())


if __name__ == "__main__":
    main()
