"""`auto` on the workloads that have broken real pacers, at 60 fps, and against its target."""

import numpy as np
import pytest

from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.simulate.tracing import trace_columns

SECOND = 60
either_target = pytest.mark.parametrize("target", [0.01, 0.001])


@pytest.fixture
def run(replaying):
    def traced(gpu_us, target, **frame):
        return trace_columns(replaying(gpu_us, {"kind": "auto", "target_miss_rate": target}, **frame))

    return traced


def noise(frames, size=0.02, seed=1):
    return np.random.default_rng(seed).lognormal(0, size, frames)


@either_target
def test_hiccups_do_not_ratchet_the_latency(run, target):
    gpu_us = 4000 * noise(400 * SECOND)
    gpu_us[20 * SECOND :: 20 * SECOND] = 30_000
    columns = run(gpu_us, target)
    by_period = columns["latency_us"].reshape(-1, 20 * SECOND)
    before_us = np.median(by_period[0, -SECOND:])
    a_second_after_us = np.median(by_period[1:, SECOND : 2 * SECOND], axis=1)
    assert before_us < 4700 and np.all(a_second_after_us < before_us + 150)
    assert columns["missed"].mean() <= 1.5 * target


@either_target
@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("settled", [2 * SECOND, 300 * SECOND])
def test_a_step_up_misses_only_the_frames_already_committed(run, target, jitter, settled):
    gpu_us = np.repeat([3000, 11_000], [settled, SECOND]) * noise(settled + SECOND, jitter)
    assert np.flatnonzero(run(gpu_us, target)["missed"][settled:]).tolist() == [0, 1]


@either_target
@pytest.mark.parametrize(("period", "cpu_us"), [(1, 0), (2, 13_000)])
def test_a_loading_frame_is_ignored(run, target, period, cpu_us):
    gpu_us = 8000 * noise(1200)
    steady = run(gpu_us, target, period=period, cpu_us=cpu_us)
    gpu_us[600] = 1_000_000
    loading = run(gpu_us, target, period=period, cpu_us=cpu_us)
    assert np.abs(loading["request_us"] - steady["request_us"]).max() < 100
    assert loading["late"][600] and not np.any((loading["late"] > steady["late"])[600 + period :])


@either_target
@pytest.mark.parametrize("onset", [0, 10 * SECOND])
def test_alternating_frames_do_not_make_it_oscillate(run, target, onset):
    gpu_us = np.concatenate([np.full(onset, 4000), np.tile([4000, 10_000], 3000)])
    columns = run(gpu_us, target)
    settled = slice(onset + 10 * SECOND, None)
    assert np.abs(np.diff(columns["request_us"][settled])).max() < 100
    assert not columns["missed"][settled].any() and columns["latency_us"][-600:].mean() < 11_000


@either_target
def test_stages_that_only_fit_in_a_pipeline_hold_the_rate_at_period_2(run, target):
    columns = run(12_000 * noise(30_000, 0.05), target, cpu_us=11_000, period=2)
    assert columns["missed"].mean() <= 1.5 * target and columns["late"].mean() <= 3 * target
    assert columns["latency_us"].mean() < 26_000


@pytest.mark.parametrize(("target", "least_us", "most_us"), [(0.01, 2000, 2600), (0.001, 6500, 8000)])
def test_rare_spikes_are_padded_only_if_the_target_needs_it(run, target, least_us, most_us):
    spiking = np.random.default_rng(2).random(60_000) < 0.004
    columns = run(np.where(spiking, 7000, 2000 * noise(60_000)), target)
    assert least_us < columns["latency_us"][30_000:].mean() < most_us
    assert columns["missed"].mean() <= 1.5 * target


@either_target
def test_it_follows_a_step_down(run, target):
    latency_us = run(np.repeat([11_000, 3000], 1200) * noise(2400), target)["latency_us"]
    assert latency_us[1205] < 3800 and np.median(latency_us[1205:1265]) < 3800


def drifting(frames, random):
    walk = np.convolve(random.standard_normal(frames + 199), 0.98 ** np.arange(200), "valid")
    return np.exp(0.03 * walk + 0.02 * random.standard_normal(frames))


def scenes(frames, random):
    return np.repeat(random.uniform(0.5, 1.5, frames // 400), 400) * random.lognormal(0, 0.04, frames)


def heavy_tails(frames, random):
    return np.clip(1 + 0.05 * random.standard_t(3, frames), 0.1, 3)


def independent(frames, random):
    return random.lognormal(0, 0.1, frames)


def figures(grid, **values):
    return evaluate({grid.name: grid.with_values(**values)})[grid.name]


@pytest.mark.parametrize("shape", [drifting, scenes, heavy_tails, independent])
def test_the_long_run_miss_rate_is_near_the_target(replaying, shape):
    grid = replaying(10_000 * shape(100_000, np.random.default_rng(3)), {"kind": "auto"}, fps=30)
    shares = figures(grid, target_miss_rate=[0.01, 0.001])["miss_rate"] / [0.01, 0.001]
    assert np.all((shares > 0.7) & (shares < 1.3))


def test_unsavable_misses_count_towards_the_target(replaying):
    random = np.random.default_rng(4)
    gpu_us = np.where(random.random(100_000) < 0.009, 40_000, 10_000 * independent(100_000, random))
    assert (
        figures(replaying(gpu_us, {"kind": "auto", "target_miss_rate": 0.01}, fps=30))["miss_rate"] < 0.0135
    )


@pytest.mark.parametrize(("shape", "most"), [(independent, 1.15), (drifting, 0.5), (scenes, 0.5)])
def test_waste_against_the_best_fixed_offset(replaying, shape, most):
    gpu_us = 10_000 * shape(20_000, np.random.default_rng(6))
    auto = figures(replaying(gpu_us, {"kind": "auto", "target_miss_rate": 0.01}, fps=30))
    fixed = figures(replaying(gpu_us, {"kind": "fixed"}, fps=30), offset_us=list(range(10_000, 25_000, 30)))
    best_us = fixed["latency_mean_us"][fixed["miss_rate"] <= max(auto["miss_rate"], 0.01)].min()
    assert auto["latency_mean_us"] - gpu_us.mean() < most * (best_us - gpu_us.mean())


def spells(count, quiet_seconds):
    """Heavy spells of a second, five seconds apart, and then none."""
    cycle = np.repeat([3000, 15_000], [4 * SECOND, SECOND])
    gpu_us = np.concatenate([np.tile(cycle, count), np.full(quiet_seconds * SECOND, 3000)])
    return gpu_us * noise(len(gpu_us))


@either_target
@pytest.mark.parametrize("count", [6, 100])
def test_it_is_back_within_20_seconds_of_the_last_heavy_spell(run, target, count):
    assert run(spells(count, 20), target)["latency_us"][-SECOND:].mean() < 4800


def test_it_is_useful_from_its_first_second(run):
    columns = run(8000 * noise(2 * SECOND), 0.001)
    assert columns["latency_us"][SECOND // 2 :].mean() < 9700 and not columns["missed"].any()


def straddling(replaying, policy, **frame):
    """Scenes of 0.6 and 1.4 intervals in turn. The CPU takes 0.5 of one in both."""
    gpu_us = 16_667 * np.tile(np.repeat([0.1, 0.9], 10 * SECOND), 5)
    return replaying(gpu_us * noise(len(gpu_us)), policy, cpu_us=8333, **frame)


def test_choosing_the_period_beats_any_one_period(replaying):
    policy = {"kind": "auto", "target_miss_rate": 0.01}
    choosing = figures(straddling(replaying, {**policy, "max_period": 2}))
    assert choosing["miss_rate"] < 0.013
    assert figures(straddling(replaying, policy))["miss_rate"] > 0.4
    # At period 2, no frame can be quicker than an interval or than its own work.
    assert choosing["latency_mean_us"] < 0.9 * 16_667 * (1 + 1.4) / 2


@pytest.mark.parametrize("limit", [{}, {"max_period": 2}, {"max_period": 3}])
def test_it_never_goes_under_the_period_that_it_starts_at(replaying, limit):
    columns = trace_columns(replaying(4000 * noise(600), {"kind": "auto", **limit}, period=2))
    assert set(columns["deadline_us"] // 16_667 - columns["slot"]) == {2}


@either_target
def test_a_hiccup_does_not_change_the_period(replaying, target):
    gpu_us = 4000 * noise(100 * SECOND)
    gpu_us[20 * SECOND :: 20 * SECOND] = 30_000
    columns = trace_columns(replaying(gpu_us, {"kind": "auto", "target_miss_rate": target, "max_period": 2}))
    assert set(columns["deadline_us"] // 16_667 - columns["slot"]) == {1}
