"""A result folder stands in for its study, and `trace` replays a capture."""

import pandas as pd
import pytest
import xarray as xr

import framepace
from framepace import InputError


@pytest.fixture
def capture(tmp_path):
    (path := tmp_path / "game.csv").write_text("cpu_update_ms,gpu_graphics_ms\n" + "2,7\n" * 400 + "2,20\n")
    return path


@pytest.mark.parametrize("part", ["", "sweep.zarr"])
def test_a_sweeps_folder_is_traced_as_its_study_is(released, command, tmp_path, part):
    folder = released("stopped")
    (study := tmp_path / "study.toml.txt").write_text((folder.parent / "source/study.toml").read_text())
    expected = framepace.trace(study, "fixed", jitter=0.2, offset_us=3000)
    xr.testing.assert_identical(framepace.trace(folder / part, "fixed", jitter=0.2, offset_us=3000), expected)
    choices = ("--policy", "fixed", "--set", "jitter=0.2", "--set", "offset_us=3000")
    assert command("trace", folder / part, *choices, "--csv", tmp_path / "t.csv").returncode == 0
    assert list(pd.read_csv(tmp_path / "t.csv").flip_us) == list(expected.flip_us.values)


def test_a_fits_folder_is_swept_and_traced(command, capture, tmp_path):
    study = framepace.Study(
        workload={"capture": capture},
        policy={"fixed": {"offset_us": [0, 5000]}},
        run={"devices": 2, "frames": 300},
    )
    (path := tmp_path / "study.toml").write_text(
        '[workload]\ncapture = "game.csv"\n[policy.fixed]\noffset_us = [0, 5000]\n'
        "[run]\ndevices = 2\nframes = 300\n"
    )
    folder = tmp_path / "fit"
    assert command("fit", path, "--miss-rate", "5%", "-o", folder).returncode == 0
    xr.testing.assert_equal(framepace.sweep(folder), framepace.sweep(study))
    assert command("trace", folder, "--csv", tmp_path / "t.csv").returncode == 0
    best = framepace.Fit.load(folder).best
    assert set(pd.read_csv(tmp_path / "t.csv").request_us) == {best.settings["offset_us"]}


def test_a_capture_is_played_once_in_order(command, capture):
    traced = framepace.trace(capture, offset_us=4000)
    assert list(traced.late.values) == [False] * 400 + [True]
    assert traced.request_us[0] == 4000
    assert "401 frames: 0 missed" in command("trace", capture, "--policy", "tracking", "--gpu-ms", 5).stdout


def test_what_cannot_be_swept_is_told_why(capture, tmp_path):
    with pytest.raises(InputError, match="If it is a capture, run `framepace fit`"):
        framepace.sweep(capture)
    with pytest.raises(InputError, match=r"holds no sweep\.zarr or recommendation\.json"):
        framepace.sweep(tmp_path)
