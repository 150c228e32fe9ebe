import csv
import json
import subprocess
import sys
from itertools import groupby, pairwise
from pathlib import Path

import pytest
from typer.testing import CliRunner

import framepace
from framepace.cli import app

EXAMPLES = Path(__file__).parents[2] / "examples"
STUDY = """
[frame]
period = 3
[workload]
cpu_update_ms = 3
cpu_render_ms = 2
gpu_graphics_ms = 12
jitter = 0.3
[policy.fixed]
offset_us = [0, 4000]
[run]
devices = 2
frames = 200
"""


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def study(tmp_path):
    (path := tmp_path / "study.toml").write_text(STUDY)
    return path


def events_in(path, phase):
    return [each for each in json.loads(path.read_text())["traceEvents"] if each["ph"] == phase]


def test_plot_redraws_a_stored_result_in_another_format(study, tmp_path):
    folder = tmp_path / "result"
    framepace.fit(framepace.sweep(study, folder=folder), miss_rate=0.05).save(folder)
    run("plot", folder, "--format", "pdf")
    assert {path.suffix for path in folder.glob("figures/[a-z]*")} == {".pdf"}
    assert (folder / "figures/curves-fixed-offset_us.pdf").read_bytes().startswith(b"%PDF")
    assert "Target of 5 %" in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"), [([], "no sweep.zarr"), (["--format", "jpg"], "png, svg, pdf")]
)
def test_plot_refuses_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(framepace.InputError, match=message):
        run("plot", tmp_path, *options)
    assert not list(tmp_path.iterdir())


def test_the_chrome_trace_agrees_with_the_csv_and_no_spans_overlap(study, tmp_path):
    run("trace", study, "--set", "offset_us=4000", "-o", folder := tmp_path / "new/trace")
    assert (folder / "timeline.png").read_bytes().startswith(b"\x89PNG")
    rows = list(csv.DictReader((folder / "trace.csv").read_text().splitlines()))
    spans = events_in(folder / "trace.json", "X")
    graphics = [(each["ts"], each["ts"] + each["dur"]) for each in spans if each["name"] == "Graphics"]
    assert graphics == [(int(row["graphics_start_us"]), int(row["graphics_end_us"])) for row in rows]
    flips = [
        each["ts"] for each in events_in(folder / "trace.json", "i") if each["name"].lower().endswith("flip")
    ]
    assert flips == [int(row["flip_us"]) for row in rows]
    for _, track in groupby(
        sorted(spans, key=lambda each: (each["tid"], each["ts"])), lambda each: each["tid"]
    ):
        assert all(first["ts"] + first["dur"] <= second["ts"] for first, second in pairwise(track))


def test_the_chrome_trace_has_gpu_commands(tmp_path):
    run("trace", EXAMPLES / "gpu-sync.toml", "--chrome", path := tmp_path / "trace.json")
    wait = next(each for each in events_in(path, "X") if each["name"] == "wait_x fence 'culled'")
    assert (wait["ts"], wait["dur"], wait["cat"]) == (3000, 1200, "wait")
    assert "signal fence 'culled'" in {each["name"] for each in events_in(path, "i")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--timeline", "t.gif"], "not a picture format"),
        (["--timeline", "t.png", "--first-frame", "5"], "holds frames 120 to 319"),
        (["--chrome", "study.toml"], "one of the inputs"),
    ],
)
def test_trace_refuses_and_writes_nothing(study, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(framepace.InputError, match=message):
        run("trace", study, "--set", "offset_us=0", "--csv", "t.csv", *options)
    assert list(tmp_path.iterdir()) == [study]


@pytest.mark.parametrize(
    "arguments", [["trace", "--set", "offset_us=0", "--csv", "t.csv"], ["fit", "--miss-rate", "20%"]]
)
def test_a_command_that_draws_nothing_does_not_load_matplotlib(study, tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "framepace", *arguments, study]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "numba" in imports and "matplotlib" not in imports
