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


def test_worked_leads(run):
    # rarity = 1/6, and caution falls by 0.01 * (0.01 + 0.06 / 36 + 1.3 / (2.5 + 0.01 n)) at the nth frame.
    # Frame 1: no error. The threshold is 1210 - 0.15 * 605, and the excess stays 605.
    first_us = 10_000 + 1119.25 + (3.85 - 0.0052960) * (605 + 60)
    # Frame 2: an error of 500, under the threshold. The level rises by 0.44 of it, the mean by
    # (0.006 + 1/3) of that, and the forecast is 0.8 of the way from the mean to the level.
    second_us = 10_000 + 220 * (0.8 + 0.2 * 0.33933) + 1028.5 + (3.85 - 0.0105714) * (605 + 60)
    requests = run([10_000, 10_500, 10_000], 0.01)["request_us"]
    assert requests.tolist() == [0, int(16_667 - first_us), int(16_667 - second_us)]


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
