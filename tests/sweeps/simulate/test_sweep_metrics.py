"""The metrics of motion, scaling and variable refresh, against the worked traces."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import framepace

WORKED = Path(__file__).parents[2] / "worked"
SCALER = """
def shrink(frame, state, step=0.1):
    return frame.last_share - step
"""


def swept_and_expected(name):
    [node] = framepace.sweep(WORKED / f"{name}.toml").children.values()
    return node, pd.read_csv(WORKED / f"{name}.expected.csv")


@pytest.mark.parametrize("name", ["late-frame", "vrr-slip"])
def test_animation_error_is_the_mean_change_of_latency(name):
    node, expected = swept_and_expected(name)
    assert node["animation_error_us"] == pytest.approx(expected.latency_us.diff().abs().sum() / len(expected))
    assert "pixel_share_mean" not in node


def test_pixel_share_metrics():
    node, expected = swept_and_expected("scaling-steps")
    assert node["pixel_share_mean"] == pytest.approx(expected.pixel_share.mean())
    assert node["pixel_share_step"] == pytest.approx(expected.pixel_share.diff().abs().sum() / len(expected))


def test_under_variable_refresh_the_repeat_rate_is_the_shortfall_in_frame_rate():
    study = framepace.Study(
        display={"vrr_min_hz": 40}, workload={"gpu_graphics_ms": [10, 18]}, run={"devices": 1, "frames": 100}
    )
    node = framepace.sweep(study)["fixed"]
    assert node["repeat_rate"].values == pytest.approx([0, 1 - 16_666 / 18_000])
    assert node["miss_rate"].values.tolist() == [0, 0]


def test_the_csv_of_a_trace_holds_the_pixel_share(command, tmp_path):
    assert command("trace", WORKED / "scaling-steps.toml", "--csv", tmp_path / "frames.csv").returncode == 0
    written, expected = (
        pd.read_csv(path, dtype=str)
        for path in (tmp_path / "frames.csv", WORKED / "scaling-steps.expected.csv")
    )
    pd.testing.assert_frame_equal(written[expected.columns], expected)


def test_a_users_scaler_is_swept_beside_a_built_in_one_and_kept_in_the_store(tmp_path):
    (tmp_path / "own.py").write_text(SCALER)
    (tmp_path / "study.toml").write_text(
        "[workload]\ngpu_graphics_ms = 5\n[run]\ndevices = 1\nframes = 20\n"
        "[scaling]\nkind = ['fixed', 'own.py:shrink']\nmin_pixel_share = [0.25, 0.5]\npixel_share = 0.75\n"
    )
    framepace.sweep(tmp_path / "study.toml", folder=tmp_path / "out")
    (tmp_path / "own.py").unlink()
    tree = framepace.open_result(tmp_path / "out")
    shares = tree["fixed"]["pixel_share_mean"]
    assert shares.sel(scaler="fixed").values.tolist() == [0.75, 0.75]
    assert shares.sel(scaler="shrink").values.tolist() == [0.25, 0.5]
    traced = framepace.trace(framepace.study_of(tree), scaler="shrink", min_pixel_share=0.25)
    assert np.all(traced["pixel_share"] == 0.25)
