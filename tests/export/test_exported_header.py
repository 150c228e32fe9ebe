import math
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from framepace import InputError
from framepace.export.header import c_header
from framepace.export.modes import Shipped
from framepace.kernels.policies.catalogue import ALL_KINDS, ALL_SCALERS
from framepace.kernels.policies.rivals import gamescope
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.jobs import jobs_of
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.study import validate_study

DRIVER = """
#include "pacer.h"
#include <stdio.h>
int main(void) {
    framepace_pacer pacer;
    double duration, budget;
    int late, missed, n;
    framepace_init(&pacer);
    for (n = 0; n < FRAMEPACE_LAG_FRAMES; n++) printf("%ld\\n", pacer.offset_us);
    while (scanf("%lf %lf %d %d", &duration, &budget, &late, &missed) == 4)
        printf("%ld\\n", framepace_update(&pacer, duration, budget, late, missed));
    return 0;
}
"""
AS_C, AS_CPP = ["cc", "-std=c99"], ["c++", "-std=c++11", "-x", "c++"]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-ffp-contract=off"]
SLACK_US = -250.5


def assert_same_requests(folder, header, grid, compiler=AS_C, libraries=()):
    if not shutil.which(compiler[0]):
        pytest.skip(f"there is no {compiler[0]}")
    (folder / "pacer.h").write_text(header)
    (folder / "driver.c").write_text(DRIVER)
    subprocess.run([*compiler, *STRICT, "driver.c", "-o", "driver", *libraries], cwd=folder, check=True)
    columns = trace_columns(grid)
    durations, budgets = (columns[name] - columns["origin_us"] for name in ("done_us", "deadline_us"))
    rows = zip(durations, budgets, columns["late"], columns["missed"], strict=True)
    lines = "".join(f"{' '.join(map(str, row))}\n" for row in rows)
    printed = subprocess.run([folder / "driver"], input=lines, capture_output=True, text=True, check=True)
    assert list(map(int, printed.stdout.split()))[: len(durations)] == columns["request_us"].tolist()
    return columns["request_us"]


def rough_loads_us(frames=3000):
    random = np.random.default_rng(5)
    scenes = np.repeat(random.uniform(2000, 14_000, frames // 150), 150)
    spikes = random.choice([0, 4000, 25_000, 200_000], frames, p=[0.975, 0.02, 0.003, 0.002])
    spikes[: frames // 3] = 0
    return np.round(scenes * random.lognormal(0, 0.08, frames), -1) + spikes


POLICIES = [
    *({"kind": kind} for kind in ALL_KINDS if kind != "fixed"),
    {"kind": "auto", "target_miss_rate": 0.02, "offset_us": 900},
    {"kind": "gdk_sample", "margin_us": 6000, "window": 1},
    {"kind": "auto", "target_miss_rate": 0.02, "max_period": 3},
    {"kind": "gdk_sample", "ignore_over_us": 9000, "min_frames": 4},
    {"kind": "tracking", "margin_us": -700},
    {"kind": "dxvk", "window": 2},
    {"kind": "tracking", "estimator": "max", "window": 30},
    {"kind": "tracking", "estimator": "ewma", "margin_us": 1234},
    {"kind": "tracking", "estimator": "quantile", "window": 100, "quantile": 0.07},
    {"kind": "tracking", "estimator": "quantile", "window": 5, "quantile": 0},
    {"kind": "tracking", "estimator": "quantile", "window": 5, "quantile": 1},
]


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: "-".join(map(str, policy.values())))
def test_the_header_makes_the_kernels_requests(tmp_path, replaying, policy):
    grid = replaying(rough_loads_us(), policy)
    assert len(set(assert_same_requests(tmp_path, c_header([Shipped(grid)]), grid))) > 20


@pytest.mark.parametrize("kind", ["fixed", "auto", "gdk_sample", "chromium"])
def test_as_cpp_with_a_longer_period_and_early_starts(tmp_path, replaying, kind):
    policy = {"kind": kind, "offset_fraction": 0.25}
    grid = replaying(rough_loads_us(), policy, cpu_us=12_000, period=2, early_start_ms=3)
    [job] = jobs_of(grid)
    assert job.machine.lag >= 3
    assert assert_same_requests(tmp_path, c_header([Shipped(grid)]), grid, AS_CPP)[0] == 4167


def scaled(value, by=2):
    return value * by


def ornate(frame, state, default=3, Gain=1, gain=2):
    double = gamescope(frame, state, jump_us=SLACK_US)
    state.new, state.größe = state.größe, frame.duration_us
    default -= -1 / 2
    if not frame.late and (3000 < state.new <= 9000 or frame.missed):
        double -= state.new / 10 - (default - 1) * (frame.count > 5) / (frame.count > 0)
    elif (frame.late > 0) & ((frame.count > 900) | (state.new < 4000)):
        double += 700
    elif frame.missed or 0:
        return math.inf
    return min(double, 15_000, scaled(state.new)) + (frame.late or gain) ** 2 + Gain * math.sqrt(int(double))


@pytest.mark.parametrize("compiler", [AS_C, AS_CPP], ids=["c", "c++"])
def test_a_users_function_is_translated(tmp_path, replaying, compiler):
    grid = replaying(rough_loads_us(), {"kind": ornate})
    assert len(set(assert_same_requests(tmp_path, c_header([Shipped(grid)]), grid, compiler, ["-lm"]))) > 500


def looping(frame, state):
    for _ in range(3):
        state.total += 1
    return state.total


def unordered(frame, state):
    return gamescope(frame, state) + state.rolling_us


@pytest.mark.parametrize(
    ("function", "words"), [(looping, "`for _ in range"), (unordered, "line of its own")]
)
def test_what_cannot_be_translated_is_named(replaying, function, words):
    with pytest.raises(InputError, match=words):
        c_header([Shipped(replaying([1000], {"kind": function}))])


def test_users_text_stays_in_the_comment(tmp_path, replaying):
    grid = replaying([1000] * 5, {"kind": "fixed"})
    about = ["*/ not C /*", "ends *\\", "/ two\n#error lines", "trigraph ??/", "naïve \u202e"]
    header = c_header([Shipped(grid, "\n".join(about))])
    assert header.isascii()
    assert_same_requests(tmp_path, header, grid)


SCALER_DRIVER = """
#include "pacer.h"
#include <stdio.h>
int main(void) {
    framepace_scaler scaler;
    framepace_seen seen;
    double remaining_us;
    int n;
    framepace_scaler_init(&scaler);
    for (n = 0; n < FRAMEPACE_LAG_FRAMES; n++) printf("%g\\n", 1024 * scaler.pixel_share);
    while (scanf("%lf %lf %d %d %lf %lf %lf %lf",
                 &seen.duration_us, &seen.budget_us, &seen.late, &seen.missed,
                 &seen.gpu_us, &seen.pixel_share, &seen.render_to_done_us, &remaining_us) == 8)
        printf("%g\\n", 1024 * framepace_scale(&scaler, &seen, remaining_us));
    return 0;
}
"""


def smoothed(frame, state, weight=0.3):
    state.cost_us += weight * (scaled(frame.gpu_us, 1 / frame.pixel_share) - state.cost_us)
    return min(frame.gpu_budget_us, frame.remaining_us) / state.cost_us - 0.1 * frame.late


@pytest.mark.parametrize("kind", [*ALL_SCALERS, smoothed])
def test_the_header_picks_the_kernels_pixel_shares(tmp_path, build, kind):
    loads_us = np.zeros((3000, 5), np.int32)
    loads_us[:, 0], loads_us[:, 3] = rough_loads_us()[::-1] / 5, 1.4 * rough_loads_us()
    scaling = {"kind": kind, "min_pixel_share": 0.3, "budget_ms": 13}
    tables = {
        "workload": {"capture": Recording("loads", loads_us), "replay": "in_order"},
        "scaling": scaling | ({"pixel_share": 0.7} if kind == "fixed" else {}),
        "policy": {"fixed": {}},
        "run": {"devices": 1, "warmup": 0, "frames": len(loads_us)},
    }
    grid = grids_of(validate_study(tables))["fixed"]
    (tmp_path / "pacer.h").write_text(c_header([Shipped(grid)]))
    (tmp_path / "driver.c").write_text(SCALER_DRIVER)
    build("cc", "-std=c99", "driver.c", "-o", "driver", *["-lm"] * (kind == "unity"))
    trace = SimpleNamespace(**trace_columns(grid))
    seen = [
        *(trace.done_us - trace.origin_us, trace.deadline_us - trace.origin_us, trace.late, trace.missed),
        *(trace.gpu_us, trace.pixel_share / 1024, trace.done_us - trace.render_start_us),
    ]
    rows = zip(*seen, (trace.deadline_us - trace.render_start_us)[1:], strict=False)
    lines = "".join(f"{' '.join(map(str, row))}\n" for row in rows)
    printed = subprocess.check_output(tmp_path / "driver", input=lines, text=True)
    assert list(map(int, printed.split())) == trace.pixel_share.tolist()
    assert set(trace.pixel_share) == {717} if kind == "fixed" else len(set(trace.pixel_share)) > 5


def gpu_bound(frame, state):
    return frame.gpu_us + 1000


def test_a_policy_that_needs_gpu_time_cannot_be_called_without_it(replaying):
    header = c_header([Shipped(replaying([1000], {"kind": gpu_bound}))])
    assert "framepace_observe(" in header and "framepace_update" not in header
