"""No command writes over an input or a user's own file, or loses the old file on a full disk."""

import errno
import os
import subprocess
import sys

import pytest

import framepace
from framepace import InputError
from framepace.sweeps.base.files import FileKind, protect_input, write_file

NOTE = FileKind("a note", b"note: ")
STUDY = """
[workload]
capture = "game.csv"
[policy.fixed]
offset_us = 3000
[run]
devices = 4
frames = 300
"""


@pytest.fixture
def study(tmp_path):
    rows = [f"2,{6 + frame * 37 % 101 / 40}" for frame in range(700)]
    (tmp_path / "game.csv").write_text("\n".join(["cpu_update_ms,gpu_graphics_ms", *rows]))
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fill_disk(patch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(os, "fsync", full)


def test_only_an_earlier_output_is_replaced_unasked(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write_file(path, "note: 1", NOTE)
    write_file(path, "mine, with note: in it", NOTE)
    with pytest.raises(InputError, match="not a note that framepace wrote"):
        write_file(path, "note: 2", NOTE)
    write_file(path, "note: 3", NOTE, overwrite=True)
    assert files_in(tmp_path) == {path: b"note: 3"}


def test_an_input_is_refused_under_any_name(tmp_path):
    (path := tmp_path / "a.txt").write_text("note: 1")
    protect_input(path)
    os.link(path, tmp_path / "b.txt")
    for name in ("a.txt", "b.txt", f"../{tmp_path.name}/a.txt"):
        with pytest.raises(InputError, match="one of the inputs"):
            write_file(tmp_path / name, "note: 2", NOTE, overwrite=True)


@pytest.mark.parametrize("option", ["--csv", "--chrome"])
@pytest.mark.parametrize("name", ["game.csv", "study.toml"])
def test_a_trace_never_replaces_its_study_or_capture(study, command, option, name):
    before = files_in(study.parent)
    ended = command("trace", study, option, study.with_name(name), "--overwrite")
    assert ended.returncode == 2
    assert "one of the inputs" in ended.stderr
    assert files_in(study.parent) == before


def test_a_trace_replaces_its_own_files_and_keeps_the_users(study, command, tmp_path, monkeypatch):
    arguments = ("trace", study, "-o", tmp_path, "--offsets", tmp_path / "offsets.pdf")
    assert command(*arguments).returncode == 0
    assert command(*arguments, "--set", "offset_us=0").returncode == 0
    before = files_in(tmp_path)
    with monkeypatch.context() as patch:
        fill_disk(patch)
        assert command(*arguments).returncode == 2
    assert files_in(tmp_path) == before

    (tmp_path / "timeline.png").write_text("mine")
    before = files_in(tmp_path)
    ended = command(*arguments)
    assert ended.returncode == 2
    assert "--overwrite" in ended.stderr
    assert files_in(tmp_path) == before


def test_the_report_draws_around_the_users_pictures(study, command, tmp_path):
    framepace.sweep(study, folder=(out := tmp_path / "out"))
    (figures := out / "figures").mkdir()
    (figures / "timeline.png").write_text("mine")
    assert command("plot", out).returncode == 0
    (figures / "capture.png").write_text("one of the report's, retouched")
    assert command("plot", out).returncode == 0
    assert "timeline-2.png" in (out / "report.html").read_text("utf-8")
    framepace.sweep(study, folder=out, overwrite=True)
    assert sorted(path.read_text()[:4] for path in figures.iterdir()) == ["mine", "one "]


@pytest.mark.parametrize("name", ["report.html", "lookup.csv", "recommendation.json"])
def test_a_users_file_with_a_results_name_is_kept(study, command, tmp_path, name):
    framepace.sweep(study, folder=(out := tmp_path / "out"))
    (out / name).write_text("mine")
    assert command("sweep", study, "-o", out, "--overwrite").returncode == 2
    assert command("fit", out, "-o", out).returncode == 2
    assert command("sweep", study, "-o", out, "--overwrite", "--no-fit").returncode == 0
    assert (out / name).read_text() == "mine"


def test_overwriting_on_a_full_disk_keeps_the_old_sweep(study, command, tmp_path, monkeypatch):
    framepace.sweep(study, folder=(out := tmp_path / "out"))
    before = files_in(out / "sweep.zarr")
    fill_disk(monkeypatch)
    assert command("sweep", study, "-o", out, "--overwrite").returncode == 2
    assert files_in(out / "sweep.zarr") == before


@pytest.mark.parametrize(("name", "most_bytes"), [("all.nc", 100), ("all.nc", 20_000), ("all.csv", 100)])
def test_converting_on_a_full_disk_keeps_the_old_file(released, tmp_path, name, most_bytes):
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    folder = released("whole")
    (old := tmp_path / name).write_text("old")
    ended = subprocess.run(
        [sys.executable, "-B", "-m", "framepace", "convert", folder, old, "--overwrite"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
    )
    assert ended.returncode == 2
    assert ended.stderr.count("\n") == 1
    assert f"{name} could not be written" in ended.stderr
    assert [path.read_text() for path in tmp_path.iterdir() if path.is_file()] == ["old"]
