"""Sweeps that are stopped, and folders that must be left alone."""

import errno
import os
import signal
import subprocess
import sys

import dask.config
import pytest
import xarray as xr

import framepace
from framepace import InputError
from framepace.sweeps.run.sweeping import sweep_into
from framepace.sweeps.simulate import planning
from framepace.sweeps.simulate.execution import run_on_threads
from framepace.sweeps.store import finished, open_result, provenance
from framepace.sweeps.store.folder import claimed


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


def sweep_some(study, folder, most_tasks=None):
    """Sweeps until a Ctrl-C that follows so many tasks, and gives the tasks that were done."""
    done = []

    def run(tasks, on_result):
        def counted(task, outcome):
            on_result(task, outcome)
            done.append(task)
            if len(done) == most_tasks:
                raise KeyboardInterrupt

        with dask.config.set(num_workers=1):  # so that the same tasks are done every time
            run_on_threads(tasks, counted)

    try:
        with claimed(folder):
            sweep_into(framepace.load_study(study), folder, run, overwrite=False, progress=False)
    except KeyboardInterrupt:
        assert len(done) == most_tasks
    return done


@pytest.fixture
def short_tasks(monkeypatch):
    monkeypatch.setattr(planning, "_SHORTEST_TASK_DEVICE_FRAMES", 1)


@pytest.mark.parametrize("most_tasks", [1, 2, 5, 9])
def test_resuming_repeats_no_work(small_study, out, short_tasks, most_tasks):
    done = sweep_some(small_study, out, most_tasks) + sweep_some(small_study, out)
    assert sum(task.device_frames for task in done) == 10 * 200 * 220
    xr.testing.assert_identical(open_result(out), framepace.sweep(small_study))
    assert sweep_some(small_study, out) == []
    assert not (out / "sweep.progress").exists()


def test_a_partial_store_shows_its_unfinished_cells(small_study, out, short_tasks):
    sweep_some(small_study, out, 6)
    whole, part = framepace.sweep(small_study)["fixed"].to_dataset(), open_result(out)["fixed"].to_dataset()
    assert 0 < finished(part).sum() < 6
    xr.testing.assert_equal(part, whole.where(finished(part)))


@pytest.mark.parametrize("max_searches", [0, 100])
def test_a_partial_store_is_fitted_without_its_unfinished_cells(small_study, out, short_tasks, max_searches):
    sweep_some(small_study, out, 6)
    fitted = framepace.fit(out, miss_rate=0.05, max_searches=max_searches)
    assert any("unfinished" in note for note in fitted.notes)
    assert all(each.miss_rate <= 0.05 for each in fitted.recommendations if each.feasible)
    if not max_searches:
        assert not any(each.feasible for each in fitted.recommendations if each.policy == "tracking")


def test_a_partial_store_is_plotted(small_study, out, short_tasks, command):
    sweep_some(small_study, out, 6)
    assert command("plot", out).returncode == 0
    assert "unfinished" in (out / "report.html").read_text("utf-8")
    assert sweep_some(small_study, out)


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"scrambled"), os.remove])
def test_a_damaged_chunk_is_run_again(small_study, out, damage):
    whole = framepace.sweep(small_study, folder=out).load()
    damage(out / "sweep.zarr/fixed/miss_rate/0.0")
    assert {task.grid.name for task in sweep_some(small_study, out)} == {"fixed"}
    xr.testing.assert_identical(open_result(out), whole)


def test_a_damaged_checkpoint_is_run_again(small_study, out, short_tasks):
    sweep_some(small_study, out, 1)
    [checkpoint] = (out / "sweep.progress").iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:300])
    xr.testing.assert_identical(framepace.sweep(small_study, folder=out), framepace.sweep(small_study))


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT", "SIGTERM"])
def test_a_stopped_process_resumes_to_the_same_result(long_study, long_result, out, start, wait_until, stop):
    if sys.platform == "win32" and stop != "SIGKILL":
        pytest.skip("Windows cannot send this signal to one process")
    arguments = ("sweep", long_study, "-o", out, "--no-fit", "--threads", 1)
    process = start("framepace", *arguments, stderr=subprocess.PIPE)
    wait_until((out / "sweep.zarr/fixed/hang_rate/0.0").exists)
    process.send_signal(getattr(signal, stop, signal.SIGTERM))
    _, said = process.communicate()
    if stop != "SIGKILL":
        assert process.returncode == 130
        assert "run the same command to resume" in said
        assert "Traceback" not in said
    part = open_result(out)
    assert finished(part["fixed"]).any()
    assert not finished(part["tracking"]).all()
    xr.testing.assert_identical(framepace.sweep(long_study, folder=out), long_result)


def test_a_full_disk_keeps_what_was_saved(small_study, out, short_tasks, monkeypatch, command):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    first = sweep_some(small_study, out, 6)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        ended = command("sweep", small_study, "-o", out)
    assert ended.returncode == 2
    assert "the disk is full" in ended.stderr
    assert sum(task.device_frames for task in first + sweep_some(small_study, out)) == 10 * 200 * 220
    xr.testing.assert_identical(open_result(out), framepace.sweep(small_study))


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("study.toml", "frames = 200", "frames = 201", "run.frames"),
        ("study.toml", "3000]", "3000, 4000]", "policy.mine.margin_us"),
        ("loads.csv", "2.1,", "2.2,", "workload.capture"),
        ("mine.py", "GAIN = 0.25", "GAIN = 0.5", "policy.mine.kind"),
    ],
)
def test_another_study_is_refused_until_asked(own_study, out, command, file, old, new, named):
    digest = framepace.sweep(own_study, folder=out).attrs["study_digest"]
    (out / "notes.txt").write_text("mine")
    before, path = contents(out), own_study.with_name(file)
    path.write_text(path.read_text().replace(old, new, 1))
    ended = command("sweep", own_study, "-o", out)
    assert ended.returncode == 2
    assert f"{named} changed" in ended.stderr
    assert contents(out) == before
    assert command("sweep", own_study, "-o", out, "--overwrite", "--no-fit").returncode == 0
    assert open_result(out).attrs["study_digest"] != digest
    assert (out / "notes.txt").read_text() == "mine"


def test_the_same_study_written_another_way_resumes(own_study, out):
    framepace.sweep(own_study, folder=out)
    text = own_study.read_text().replace("[1000, 3000]", "{ start = 1000, stop = 3000, num = 2 }")
    own_study.write_text(f"{text}seed = 0\n")
    policy = own_study.with_name("mine.py")
    policy.write_text(f"# A comment.\n{policy.read_text()}")
    assert sweep_some(own_study.parent.rename(out.with_name("moved")) / own_study.name, out) == []


def test_another_model_version_is_refused(small_study, out, monkeypatch):
    framepace.sweep(small_study, folder=out)
    monkeypatch.setattr(provenance, "MODEL_VERSION", provenance.MODEL_VERSION + 1)
    with pytest.raises(InputError, match="model version"):
        framepace.sweep(small_study, folder=out)


def test_overwriting_removes_our_figures_and_keeps_the_users(small_study, out):
    framepace.sweep(small_study, folder=out)
    (out / "figures").mkdir()
    for name, text in {".drawn": "old.png", "old.png": "", "mine.png": ""}.items():
        (out / "figures" / name).write_text(text)
    framepace.sweep(small_study, folder=out, overwrite=True)
    assert [path.name for path in (out / "figures").iterdir()] == ["mine.png"]


def test_a_folder_that_fails_to_run_again_over_itself_keeps_its_study(own_study, out):
    first = framepace.sweep(own_study, folder=out).load()
    study = framepace.study_of(first)

    def no_workers(tasks, on_result):
        raise InputError("no workers")

    with pytest.raises(InputError, match="no workers"):
        sweep_into(study, out, no_workers, overwrite=True, progress=False)
    provenance.inputs_in_memory.clear()
    xr.testing.assert_identical(framepace.sweep(out, folder=out), first)


def test_a_second_run_is_refused(small_study, out, command):
    with claimed(out):
        ended = command("sweep", small_study, "-o", out, "--overwrite")
    assert ended.returncode == 2
    assert "another sweep is writing here" in ended.stderr


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_a_folder_of_unrelated_files_is_refused(small_study, out, command, flags):
    out.mkdir()
    (out / "report.html").write_text("mine")
    ended = command("sweep", small_study, "-o", out, *flags)
    assert ended.returncode == 2
    assert "report.html" in ended.stderr
    assert [path.read_text() for path in out.iterdir()] == ["mine"]
