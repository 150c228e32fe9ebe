"""Folders that version 0.1.0 wrote (see write_folders.py) open, plot, export, convert, fit and resume."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import framepace
from framepace.sweeps.run.sources import study_at
from framepace.sweeps.run.sweeping import sweep_into
from framepace.sweeps.simulate import planning
from framepace.sweeps.simulate.execution import run_on_threads
from framepace.sweeps.store import changed_rules, finished, inputs, open_result, provenance

CHANGED = {"auto", "gdk_sample"}
OLD_HOME = "made-up-studio"
# Their method is not part of the model, and has changed.
LIMITS = ["miss_rate_low", "miss_rate_high", "latency_mean_low_us", "latency_mean_high_us"]


@pytest.fixture(autouse=True)
def nothing_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    provenance.inputs_in_memory.clear()


def as_written(folder):
    """By xarray alone."""
    return xr.open_datatree(folder / "sweep.zarr", engine="zarr").load()


def stored_files(folder):
    return {path: path.read_bytes() for path in folder.glob("sweep.*/**/*") if path.is_file()}


def assert_same_figures(node, old, leaving=()):
    for name in old.data_vars.keys() - set(leaving):
        np.testing.assert_allclose(node[name], old[name], rtol=1e-12, err_msg=name)


def assert_no_old_path(*paths):
    assert paths
    for path in paths:
        assert OLD_HOME.encode() not in path.read_bytes(), path.name


@pytest.mark.parametrize("name", ["whole", "stopped", "own-policy"])
def test_a_store_opens_and_converts_to_the_figures_that_were_written(released, command, tmp_path, name):
    folder = released(name)
    old, tree = as_written(folder), open_result(folder)
    assert command("convert", folder, tmp_path / "all.nc").returncode == 0
    assert command("convert", folder, tmp_path / "all.csv").returncode == 0
    rows = pd.read_csv(tmp_path / "all.csv", converters={"miss_rate": lambda text: float(text or "nan")})
    with xr.open_datatree(tmp_path / "all.nc") as netcdf:
        xr.testing.assert_identical(netcdf, tree)
    for policy, node in old.children.items():
        assert set(tree[policy].data_vars) == set(node.data_vars)  # nothing stands in for a later variable
        assert_same_figures(tree[policy], node)
        np.testing.assert_equal(rows[rows.policy == policy].miss_rate.values, node.miss_rate.values.ravel())
    assert_no_old_path(tmp_path / "all.nc", tmp_path / "all.csv")


def test_captures_that_were_labelled_by_path_are_read_by_name(released):
    folder = released("whole")
    names = ["forest.csv", "city.csv"]
    assert list(open_result(folder)["fixed"].capture) == names
    fitted = framepace.Fit.load(folder)
    assert [group[0].scenario["capture"] for group in fitted.by_scenario()] == names
    assert str(fitted.grid(fitted.best).parameters["capture"]) == names[0]
    assert OLD_HOME not in json.dumps(fitted.to_dict())


@pytest.mark.parametrize("name", ["whole", "own-policy"])
def test_unchanged_rules_give_the_stored_figures_today(released, name):
    folder = released(name)
    old, today = as_written(folder), framepace.sweep(study_at(folder, run_stored_code=True))
    assert changed_rules(old.attrs).keys() == CHANGED & old.children.keys()
    assert not changed_rules(today.attrs)
    for policy in old.children.keys() - CHANGED:
        assert_same_figures(today[policy], old[policy], leaving=LIMITS)


@pytest.mark.parametrize("name", ["whole", "own-policy"])
def test_a_whole_sweep_is_still_the_result_of_its_study_file(released, command, name):
    folder = released(name)
    study = folder.with_name("source") / "study.toml"
    study.write_text(re.sub(r'"/[^"]*/', '"', study.read_text()))
    before = stored_files(folder)
    ended = command("sweep", study, "-o", folder, "--no-fit")
    assert (ended.returncode, ended.stderr) == (0, "")
    assert stored_files(folder) == before


@pytest.mark.parametrize("task_device_frames", [None, 2**19])
def test_a_stopped_sweep_resumes_from_its_checkpoints(released, monkeypatch, task_device_frames):
    folder = released("stopped")
    before, whole = as_written(folder), as_written(folder.with_name("unstopped"))
    if task_device_frames:  # another version may cut the work otherwise
        monkeypatch.setattr(planning, "_SHORTEST_TASK_DEVICE_FRAMES", task_device_frames)
        monkeypatch.setattr(planning, "_TASK_GROWTH", ((1, 1),))
    done, warnings = [], []

    def run(tasks, on_result):
        done.extend(tasks)
        run_on_threads(done, on_result)

    tree = sweep_into(study_at(folder), folder, run, False, False, warnings.append)
    # Half of one chunk of `fixed` was left, and one and a half of `tracking`; each is 4 cells.
    assert sum(task.device_frames for task in done) == 2 * 4 * 4096 * 520
    for policy in ("fixed", "tracking"):
        assert finished(tree[policy]).all()
        assert set(tree[policy].data_vars) == set(whole[policy].data_vars)
        assert_same_figures(tree[policy], whole[policy], leaving=LIMITS)
    assert_same_figures(tree["fixed"].isel(jitter=0), before["fixed"].isel(jitter=0))
    for policy in CHANGED:
        assert_same_figures(tree[policy], before[policy])
    assert [warning.split()[0] for warning in warnings] == ["policy.auto", "policy.gdk_sample"]
    assert finished(tree["auto"]).sum() == 4
    assert len(list((folder / "sweep.progress").iterdir())) == 1  # that of auto


def test_a_stopped_sweep_resumes_to_a_report_and_says_what_it_left(released, command):
    folder = released("stopped")
    ended = command("sweep", folder.with_name("source") / "study.toml", "-o", folder, "--miss-rate", "2%")
    assert ended.returncode == 0
    assert "the auto policy's rule has changed" in ended.stderr
    fitted = framepace.Fit.load(folder)
    assert any("the auto policy's rule has changed" in note for note in fitted.notes)
    assert all(each.confirmed_frames for each in fitted.recommendations if each.policy in CHANGED)
    assert (folder / "report.html").is_file()
    with pytest.warns(UserWarning, match="gets no more cells"):
        framepace.sweep(folder, folder=folder)


@pytest.mark.parametrize("name", ["whole", "fit"])
def test_a_saved_fit_plots_and_exports_its_own_figures(released, command, tmp_path, name):
    folder = released(name)
    shutil.rmtree(folder.with_name("source"))
    saved = json.loads((folder / "recommendation.json").read_text("utf-8"))["recommendations"]
    loaded = framepace.Fit.load(folder).to_dict()["recommendations"]
    for key in ("policy", "settings", "miss_rate", "miss_rate_interval", "latency_mean_us"):
        assert [each[key] for each in loaded] == [each[key] for each in saved]

    assert command("plot", folder).returncode == 0
    assert list(folder.glob("figures/*.png"))
    assert "Since this fit was saved" in (folder / "report.html").read_text("utf-8")

    scenario = ["--scenario", "capture=forest.csv"] * (name == "whole")
    header = tmp_path / "pacer.h"
    assert command("export", folder, "--policy", "fixed", *scenario, "-o", header).returncode == 0
    fixed = next(each for each in saved if each["policy"] == "fixed")
    assert re.search(rf"#define .*OFFSET_US +\(?{fixed['settings']['offset_us']}\b", header.read_text())
    assert "rule has changed" in command("export", folder, "--policy", "gdk_sample", *scenario).stderr
    assert_no_old_path(folder / "report.html", header, *folder.glob("figures/.drawn"))
    assert not [path for path in folder.glob("figures/*") if OLD_HOME in path.name]


def test_a_whole_sweep_is_fitted_again_in_its_folder(released, command):
    folder = released("whole")
    before = stored_files(folder)
    assert command("fit", folder, "-o", folder, "--miss-rate", "2%").returncode == 0
    assert framepace.Fit.load(folder).target_miss_rate == 0.02
    assert framepace.plots.heat_map(folder, policy="fixed")
    assert stored_files(folder) == before
    assert_no_old_path(folder / "recommendation.json", folder / "lookup.csv", folder / "report.html")
