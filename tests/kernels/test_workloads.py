"""The loads that each kind of workload makes, read back from traces."""

import numpy as np
import pytest

import framepace
from framepace.sweeps.simulate.tracing import one_setting, trace_columns

UPDATE, RENDER, KICKOFF, GRAPHICS, COMPUTE = range(5)


def loads_us(frames=100_000, device=0, seed=0, policy=None, **workload):
    run = {"frames": frames, "warmup": 0, "seed": seed}
    study = framepace.Study(workload=workload, run=run, policy=policy or {"fixed": {}})
    return trace_columns(one_setting(study, None, {}), device)["loads_us"]


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "loads.csv"
    rows = [f"{(1000 + n) / 1000},{(5000 + n) / 1000}" for n in range(100)]
    path.write_text("\n".join(["cpu_update_ms,gpu_graphics_ms", *rows]))
    return path


@pytest.mark.parametrize("distribution", ["lognormal", "normal", "uniform", "gamma"])
@pytest.mark.parametrize("jitter", [0.05, 0.5])
def test_a_factor_has_mean_1_and_the_jitter_as_its_variation(distribution, jitter):
    factors = loads_us(gpu_graphics_ms=10, jitter=jitter, distribution=distribution)[:, GRAPHICS] / 10_000
    assert factors.mean() == pytest.approx(1, abs=jitter / 80)
    assert factors.std() == pytest.approx(jitter, rel=0.02)
    assert factors.min() >= 0


def test_stages_vary_independently_and_by_their_own_jitter():
    loads = loads_us(cpu_update_ms=4, cpu_render_ms=4, kickoff_ms=1, jitter=0.1, cpu_render_jitter=0.3)
    assert (loads.std(0)[:3] / loads.mean(0)[:3]).tolist() == pytest.approx([0.1, 0.3, 0.1], rel=0.02)
    assert np.abs(np.corrcoef(loads[:, :3].T) - np.eye(3)).max() < 0.015
    assert not loads[:, 3:].any()


def test_correlation_links_neighbours_and_keeps_the_spread():
    loads = loads_us(gpu_graphics_ms=10, jitter=0.1, correlation=0.8)[:, GRAPHICS]
    assert np.corrcoef(loads[1:], loads[:-1])[0, 1] == pytest.approx(0.8, abs=0.01)
    assert loads.std() == pytest.approx(1000, rel=0.03)


def test_steps_happen_once_or_back_and_forth():
    once = loads_us(8, cpu_update_ms=2, step_frame=3, step_scale=1.5)[:, UPDATE]
    repeated = loads_us(8, cpu_update_ms=2, step_every_frames=3, step_scale=1.5)[:, UPDATE]
    assert once.tolist() == [2000] * 3 + [3000] * 5
    assert repeated.tolist() == [2000] * 3 + [3000] * 3 + [2000] * 2


def test_a_draw_depends_on_seed_device_frame_and_stage_alone():
    usual = {"frames": 600, "cpu_update_ms": 3, "jitter": 0.2}
    loads = loads_us(**usual)[:, UPDATE]
    elsewhere = loads_us(**usual | {"frames": 900}, gpu_graphics_ms=5, policy={"tracking": {}})
    np.testing.assert_array_equal(elsewhere[:600, UPDATE], loads)
    for other in ({"seed": 1}, {"device": 1}):
        assert np.mean(loads_us(**usual, **other)[:, UPDATE] == loads) < 0.02


def test_replay_in_order_wraps(capture):
    loads = loads_us(250, device=5, capture=capture, replay="in_order")
    np.testing.assert_array_equal(loads[:, UPDATE], 1000 + np.arange(250) % 100)


def test_blocks_keep_stages_paired_and_runs_intact(capture):
    loads = loads_us(20_000, capture=capture, block_frames=10)
    np.testing.assert_array_equal(loads[:, GRAPHICS] - loads[:, UPDATE], 4000)
    rows = (loads[:, UPDATE] - 1000).reshape(-1, 10)
    assert (np.diff(rows) % 100 == 1).all()
    assert len(set(rows[:, 0])) == 100


def test_keys_scale_and_replace_a_captures_stages(capture):
    loads = loads_us(1, capture=capture, replay="in_order", gpu_scale=2, cpu_update_ms=3, cpu_render_ms=1)
    assert loads.tolist() == [[3000, 1000, 0, 10_000, 0]]


def test_a_load_files_period_is_its_length_and_not_the_frame_period(tmp_path):
    (tmp_path / "glitch.txt").write_text("Period: 60\nGpuGraphics: 59 15.0 1 20.0\n")
    study = framepace.Study(workload={"capture": tmp_path / "glitch.txt", "replay": "in_order"})
    frames = framepace.trace(study)
    assert (frames["latency_us"].min(), frames["missed"].sum()) == (16_667, 60)
