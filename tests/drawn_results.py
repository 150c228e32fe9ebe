"""Small results that the tests of both the figures and the report draw."""

from types import SimpleNamespace

import numpy as np
import pytest

import framepace

AWKWARD_NAME = "_$a^$ <img src=x> & %{x}"
LOADS = {"cpu_update_ms": 3, "gpu_graphics_ms": 7}
RUN = {"devices": 4, "frames": 300, "warmup": 20}


def fitted(**tables):
    tree = framepace.sweep(framepace.Study(**{"run": RUN, **tables}))
    return SimpleNamespace(tree=tree, fit=framepace.fit(tree, miss_rate=0.02))


@pytest.fixture(scope="session")
def line():
    return fitted(
        workload={**LOADS, "jitter": 0.1}, policy={"fixed": {"offset_us": list(range(0, 16001, 1000))}}
    )


@pytest.fixture(scope="session")
def wide():
    """Five dimensions, of numbers, names and truth values, and a policy with an awkward name."""
    return fitted(
        frame={"period": [1, 2], "throttle": ["deadline", "in_flight"], "render_thread": [True, False]},
        workload={**LOADS, "jitter": [0.05, 0.1, 0.15, 0.2]},
        policy={
            "fixed": {"offset_fraction": [step / 10 for step in range(10)]},
            AWKWARD_NAME: {"kind": "tracking", "margin_us": [0, 1000, 2000, 4000, 6000]},
        },
    )


@pytest.fixture(scope="session")
def overloaded():
    return fitted(
        workload={**LOADS, "gpu_graphics_ms": 19, "jitter": [0.1, 0.2]},
        policy={"fixed": {"offset_us": [0, 4000, 8000, 12000]}},
    )


@pytest.fixture(scope="session")
def hanging():
    """Frame 3 waits for (4 & 3) >= 4."""
    word = {"address": 0, "value": 1, "per_frame": 1}
    return fitted(
        workload={"cpu_update_ms": 1},
        gpu={
            "pfp_refill_us": [0, 100, 200, 400],
            "compute": [{"op": "work", "ms": 3}, {"op": "write32", **word}],
            "direct": [
                {"op": "wait32", "mask": 3, "compare": "greater_equal", **word},
                {"op": "work", "ms": 4},
            ],
        },
        run={"devices": 1, "frames": 8, "warmup": 0},
    )


@pytest.fixture(scope="session")
def scaling():
    return fitted(
        workload={**LOADS, "gpu_graphics_ms": 11, "jitter": 0.1},
        scaling={"kind": "fixed", "pixel_share": [0.5, 0.6, 0.7, 0.8]},
        policy={"fixed": {"offset_us": [0, 2000, 4000]}},
    )


@pytest.fixture(scope="session")
def variable_refresh():
    return fitted(
        display={"refresh_hz": 120, "vrr_min_hz": 48},
        workload={**LOADS, "jitter": 0.2},
        policy={"fixed": {"offset_us": [0, 2000, 4000, 6000]}},
    )


@pytest.fixture(scope="session")
def levels(tmp_path_factory):
    """A fit of two captures. The second is the heavier, and has a hitch in row 702."""
    folder, random = tmp_path_factory.mktemp("private-folder"), np.random.default_rng(0)
    for name, gpu_ms in (("cave.csv", 6), ("the city & co.csv", 9)):
        times_ms = gpu_ms * random.lognormal(0, 0.08, 1500)
        times_ms[700] += 40 * (gpu_ms == 9)
        (folder / name).write_text(
            "cpu_update_ms,gpu_graphics_ms\n" + "".join(f"2,{each:.3f}\n" for each in times_ms)
        )
    captures = list(map(framepace.read_capture, sorted(folder.iterdir())))
    fit = framepace.fit(captures, miss_rate=0.01, policies=["fixed", "tracking"], max_period=1)
    return SimpleNamespace(tree=None, fit=fit, captures=captures, folder=folder)
