import math
import shutil
import subprocess

import numpy as np
import pytest
from typer.testing import CliRunner

import framepace
from framepace import InputError
from framepace.cli import app
from framepace.export.header import c_header
from framepace.export.modes import Shipped
from framepace.fitting import Fit
from framepace.kernels.policies.catalogue import ALL_KINDS
from framepace.kernels.policies.rivals import gamescope
from framepace.sweeps.simulate.jobs import jobs_of
from framepace.sweeps.simulate.tracing import trace_columns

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


STUDY = """
workload = { gpu_graphics_ms = 8, jitter = [0.05, 0.1] }
run = { devices = 16, frames = 600 }
policy.fixed = { offset_us = [0, 5000] }
policy.tracking = { margin_us = [2000, 4000] }
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    (folder / "study.toml").write_text(STUDY)
    framepace.fit(folder / "study.toml", miss_rate=0.02).save(folder)
    return folder


def export(*arguments):
    return CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)


def test_a_saved_recommendation_is_exported(tmp_path, result):
    fitted, options = Fit.load(result), ["--scenario", "jitter=0.10"]
    best, *others = fitted.by_scenario()[1]
    assert_same_requests(tmp_path, export(result, *options).stdout, fitted.grid(best))
    for _ in range(2):  # an earlier export may be replaced
        export(result / "recommendation.json", *options, "--policy", others[0].policy, "-o", tmp_path / "a.h")
    assert_same_requests(tmp_path, (tmp_path / "a.h").read_text(), fitted.grid(others[0]))


def test_another_target_is_fitted_afresh(result):
    def offset_us(*options):
        header = export(result, "--policy", "fixed", "--scenario", "jitter=0.1", *options).stdout
        return int(header.split("#define FRAMEPACE_OFFSET_US")[1].split()[0])

    assert offset_us("--miss-rate", "0.2%") < offset_us() - 300


def test_a_capture_that_cannot_meet_the_target_says_so(tmp_path):
    (tmp_path / "slow.csv").write_text("gpu_graphics_ms\n" + "25\n" * 500)
    exported = export(tmp_path / "slow.csv", "--policy", "fixed", "--name", "Slow")
    assert "No offset can hold" in exported.stderr and "No offset can hold" in exported.stdout
    assert "Slow_init" in exported.stdout and "framepace_" not in exported.stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "add --scenario jitter=0.05"),
        (["--scenario", "jitter=0.3"], "try 0.05, 0.1"),
        (["--scenario", "jiter=0.1"], "Did you mean 'jitter'"),
        (["--scenario", "jitter"], "KEY=VALUE"),
        (["--policy", "fixd"], "Did you mean 'fixed'"),
        (["--name", "x; int y"], "use a letter"),
    ],
)
def test_bad_options(result, options, words):
    with pytest.raises(InputError, match=words):
        export(result, *options)


def test_another_file_is_never_replaced(result):
    with pytest.raises(InputError, match=r"not a header that framepace wrote|one of the inputs"):
        export(result, "--scenario", "jitter=0.1", "-o", result / "study.toml")
    assert (result / "study.toml").read_text() == STUDY
