"""What holds for every command: options, output encodings, extras and start-up."""

import io
import subprocess
import sys

import pytest
import typer.main

from framepace import InputError
from framepace.cli import app
from framepace.cli.assignments import assignments, study_values

STUDY = """
[workload]
gpu_graphics_ms = 7
jitter = 0.1
[policy."名前"]
kind = "fixed"
offset_us = [0, 4000]
[run]
devices = 8
frames = 200
"""
SINGLE_VALUED = [
    (name, option.opts)
    for name, each in typer.main.get_command(app).commands.items()
    for option in each.params
    if option.param_type_name == "option" and not (option.multiple or option.is_flag)
]


@pytest.fixture
def study(tmp_path):
    (path := tmp_path / "研究.toml").write_text(STUDY, "utf-8")
    return path


def test_every_option_with_one_value_refuses_a_second(command):
    assert ("fit", ["--fps"]) in SINGLE_VALUED
    for name, spellings in SINGLE_VALUED:
        ended = command(name, spellings[-1], "1", f"{spellings[0]}=2")
        assert ended.returncode == 2
        assert f"{spellings[0]} takes one value" in ended.stderr


@pytest.mark.parametrize("name", ["", *typer.main.get_command(app).commands])
def test_help_is_shown(command, name):
    ended = command(*name.split(), "--help")
    assert ended.returncode == 0
    assert "Usage" in ended.stdout


def test_a_missing_argument_is_named(command):
    ended = command("convert")
    assert ended.returncode == 2
    assert "Missing argument" in ended.stderr


def test_assignments_are_split_once_and_typed():
    assert assignments("--column", [" a = b=c "], "") == {"a": "b=c"}
    assert study_values(["jitter=0.1", "throttle=in_flight"]) == {"jitter": 0.1, "throttle": "in_flight"}


@pytest.mark.parametrize(
    ("given", "said"), [(["a"], "is not"), (["a="], "is not"), (["a=1", "a=2"], "twice")]
)
def test_a_bad_assignment_is_refused(given, said):
    with pytest.raises(InputError, match=f"--set .*{said}"):
        study_values(given)


def test_any_name_is_printed_on_cp1252_streams(command, study, tmp_path, monkeypatch):
    capture, out = tmp_path / "ゲーム.csv", tmp_path / "結果"
    capture.write_text("gpu_graphics_ms\n" + "7\n8\n" * 300)
    for status, *arguments in [
        (0, "inspect", capture),
        (0, "sweep", study, "-o", out, "--no-fit"),
        (0, "fit", out, "--miss-rate", "5%"),
        (0, "convert", out, tmp_path / "表.csv"),
        (0, "trace", out, "--set", "offset_us=0", "--csv", tmp_path / "跡.csv"),
        (2, "plot", tmp_path / "無"),
    ]:
        written = io.BytesIO()
        with monkeypatch.context() as patch:
            stream = io.TextIOWrapper(written, "cp1252", write_through=True)
            patch.setattr(sys, "stdout", stream)
            patch.setattr(sys, "stderr", stream)
            assert command(*arguments).returncode == status
            assert b"\\u" in written.getvalue(), arguments[0]


def run_without(modules, *arguments):
    """In a process where importing any of these fails."""
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({modules})); from framepace.cli import main; main()"
    )
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True, errors="replace"
    )


def test_netcdf_names_its_extra(released, command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "h5netcdf", None)
    ended = command("convert", released("whole"), tmp_path / "all.nc")
    assert ended.returncode == 2
    assert "framepace[netcdf]" in ended.stderr


def test_processes_work_without_bokeh(study, tmp_path):
    ended = run_without(["bokeh"], "sweep", study, "-o", tmp_path / "out", "--no-fit", "--processes", 1)
    assert ended.returncode == 0
    assert "framepace[dashboard]" in ended.stderr


def test_commands_import_only_what_they_need(study, released, tmp_path):
    drawing = ["matplotlib", "plotly", "jinja2", "framepace.fitting", "distributed.client"]
    for unneeded, *arguments in [
        (["numpy", "pydantic"], "--help"),
        ([*drawing, "numba", "scipy.special", "h5py"], "convert", released("whole"), tmp_path / "all.csv"),
        ([*drawing, "xarray", "zarr"], "sweep", study, "--dry-run"),
        ([*drawing, "zarr"], "trace", study, "--set", "offset_us=0"),
    ]:
        ended = run_without(unneeded, *arguments)
        assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit --fps 0", "--fps: should be"),
        ("fit --fps 45 --refresh-hz 60", "set --refresh-hz to a multiple of 45"),
        ("fit --resolution 4k", "--resolution: should be"),
        ("fit --min-pixel-share 3", "--min-pixel-share: should be"),
        ("export --fps 0 -o pacer.h", "--fps: should be"),
        ("explain --cpu-scale -1", "--cpu-scale: should be"),
        ("explain --set fps=0", "frame.fps: should be"),
    ],
)
def test_a_mistake_is_named_as_it_was_typed(command, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "game.csv").write_text("gpu_graphics_ms\n" + "5\n6\n" * 50)
    ended = command(*words.split(), "game.csv")
    assert ended.returncode == 2
    assert message in ended.stderr


def test_a_mistake_in_a_file_keeps_its_key_beside_the_option(command, study):
    study.write_text(STUDY + "[frame]\nfps = 0", "utf-8")
    assert "frame.fps: should be" in command("fit", study, "--fps", 30).stderr
