import json
import shlex

import numpy as np
import xarray as xr
from typer.testing import CliRunner

import framepace
from framepace.cli import app
from framepace.kernels import launch
from framepace.report import write_report
from framepace.report.findings import findings_of
from framepace.report.reproducing import STUDY_FILE, recipe_of
from framepace.sweeps.store.provenance import provenance
from framepace.sweeps.study.study import load_study


def test_a_million_cells_and_thousands_of_scenarios_fit_in_ten_megabytes(wide, tmp_path):
    jitters, random = np.linspace(0.05, 0.2, 2000), np.random.default_rng(0)
    coordinates = {"jitter": jitters, "offset_fraction": np.linspace(0, 0.9, 500)}
    cells = (tuple(coordinates), random.random((2000, 500)))
    node = xr.Dataset(dict.fromkeys(wide.tree["fixed"].data_vars, cells), coordinates)
    node["hang_rate"] = 0 * node["hang_rate"]
    model = next(each for each in wide.fit.recommendations if each.policy == "fixed")
    scenarios = ({"jitter": each, "throttle": "deadline"} for each in jitters.tolist())
    fit = wide.fit.model_copy(
        update={"recommendations": [model.model_copy(update={"scenario": each}) for each in scenarios]}
    )
    report = write_report(tmp_path, fit, xr.DataTree.from_dict({"fixed": node}))
    assert report.stat().st_size < 10_000_000
    assert "of 1,000,000 cells" in report.read_text("utf-8")


def test_a_result_without_its_inputs_still_gets_a_report(line, tmp_path):
    line.fit.model_copy(update={"provenance": {}}).save(tmp_path)
    report = write_report(tmp_path, framepace.Fit.load(tmp_path))
    assert "The frame-by-frame figures are left out" in report.read_text("utf-8")
    assert [path.name for path in tmp_path.glob("figures/*.png")] == ["frontier.png"]


def test_no_figure_of_an_earlier_fit_is_left_and_the_users_files_are(line, hanging, tmp_path):
    write_report(tmp_path, hanging.fit, hanging.tree, formats=["svg"])
    (tmp_path / "figures/mine.svg").write_text("mine")
    old_timeline = (tmp_path / "figures/timeline.svg").read_bytes()
    write_report(tmp_path, line.fit)
    assert not list(tmp_path.glob("figures/curves*"))
    assert (tmp_path / "figures/timeline.svg").read_bytes() != old_timeline
    assert (tmp_path / "figures/mine.svg").read_text() == "mine"


def test_the_study_that_reproduces_a_sweep_is_the_same_study(wide, hanging, scaling, tmp_path):
    for result in (wide, hanging, scaling):
        recipe = recipe_of(result.fit, is_swept=True)
        assert recipe.commands == ["framepace sweep study.toml --miss-rate 0.02 -o result"]
        (path := tmp_path / STUDY_FILE).write_text(recipe.study, "utf-8")
        assert provenance(load_study(path))["study_digest"] == result.fit.provenance["study_digest"]


def test_the_command_that_reproduces_a_fit_of_captures_gives_the_same_fit(levels, monkeypatch):
    [command] = recipe_of(levels.fit, is_swept=False).commands
    assert levels.folder.name not in command
    monkeypatch.chdir(levels.folder)
    *words, _, _ = shlex.split(command)
    printed = CliRunner().invoke(app, [*words[1:], "--json"], catch_exceptions=False).stdout
    assert json.loads(printed)["recommendations"] == levels.fit.to_dict()["recommendations"]


def test_a_report_traces_two_settings_however_many_policies_there_are(wide, tmp_path, monkeypatch):
    traced, trace = [], launch.trace
    monkeypatch.setattr(launch, "trace", lambda job, device: traced.append(device) or trace(job, device))
    findings_of(wide.fit, wide.tree, None, tmp_path)
    assert sorted(traced) == sorted([*range(wide.fit.study.run.devices)] * 2)


def test_the_command_has_the_options_that_the_captures_were_read_with(tmp_path, monkeypatch):
    for name, cpu_ms in (("game.csv", 5), ("low res.csv", 3)):
        (tmp_path / name).write_text("Sim,Draw\n" + f"{cpu_ms},6\n{cpu_ms + 0.1},6.2\n" * 200)
    columns = {"cpu_update_ms": "Sim", "gpu_graphics_ms": "Draw"}
    capture = framepace.read_capture(
        tmp_path / "game.csv", columns=columns, gpu_ms=7.5, cpu_from=tmp_path / "low res.csv"
    )
    fitted = framepace.fit(capture, policies="fixed", period=1)
    assert tmp_path.name not in fitted.model_dump_json()
    [command] = recipe_of(fitted, is_swept=False).commands
    assert recipe_of(framepace.fit(fitted), is_swept=False).commands == [command]
    monkeypatch.chdir(tmp_path)
    printed = CliRunner().invoke(app, [*shlex.split(command)[1:-2], "--json"], catch_exceptions=False).stdout
    assert json.loads(printed)["recommendations"] == fitted.to_dict()["recommendations"]


def test_a_latency_that_climbs_in_long_play_is_shown_beside_the_first(line, tmp_path):
    climbing = line.fit.best.model_copy(update={"policy": "auto", "long_play_latency_us": 23_450})
    both = {"recommendations": [line.fit.best, climbing], "provenance": {}}
    line.fit.model_copy(update=both).save(tmp_path)
    report = write_report(tmp_path, framepace.Fit.load(tmp_path))
    table = report.read_text("utf-8").partition('id="policies"')[2].partition("</table>")[0]
    assert "23.45" in table and "in long play" in table
