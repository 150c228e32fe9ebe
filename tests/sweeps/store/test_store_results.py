"""What a stored result holds, and how it is read."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import framepace
from framepace import InputError, Study
from framepace.sweeps.base.variables import SWEEP_VARIABLES
from framepace.sweeps.simulate import planning
from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.store import finished, open_result, study_of
from framepace.sweeps.store.provenance import MODEL_VERSION, inputs_in_memory
from framepace.sweeps.study.grid import grids_of

FORMAT_1 = Path(__file__).with_name("format-1.zip")
EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(("threads", "device_frames"), [(1, 1), (3, 50_000), (7, 300_000), (2, 10**12)])
def test_results_do_not_depend_on_threads_or_chunks(small_study, threads, device_frames):
    grids = grids_of(framepace.load_study(small_study))
    usual = evaluate(grids)
    with dask.config.set(num_workers=threads):
        np.testing.assert_equal(evaluate(grids, device_frames=device_frames), usual)


def test_one_setting_on_many_devices_is_split_into_tasks():
    [grid] = grids_of(Study(workload={"gpu_graphics_ms": 7}, run={"devices": 1_000_000})).values()
    tasks = list(planning.tasks_of(grid, (), planning.task_device_frames([grid])))
    assert len(tasks) >= 16
    assert [device for task in tasks for device in task.devices] == list(range(1_000_000))


def test_a_store_of_many_uneven_blocks_equals_the_tree_in_memory(out, monkeypatch):
    study = Study(
        workload={"gpu_graphics_ms": [5, 6, 7], "jitter": [0.1, 0.2]},
        frame={"render_thread": [True, False]},
        policy={"fixed": {"offset_us": range(0, 11_000, 1000)}, "é b": {"kind": "tracking"}},
        run={"devices": 70, "frames": 30, "warmup": 0},
    )
    in_memory = framepace.sweep(study)
    monkeypatch.setattr(planning, "_MAX_CHUNK_CELLS", 4)
    monkeypatch.setattr(planning, "_MAX_BLOCK_CELLS", 9)
    xr.testing.assert_identical(framepace.sweep(study, folder=out), in_memory)
    assert len(list((out / "sweep.zarr/fixed/miss_rate").glob("[0-9]*"))) > 8


def test_xarray_alone_opens_a_store_without_a_warning(small_study, out):
    tree = framepace.sweep(small_study, folder=out)
    script = (
        "import sys, warnings, xarray as xr, zarr; sys.modules['framepace'] = None;"
        "warnings.simplefilter('error');"
        "node = xr.open_datatree(sys.argv[1], engine='zarr').load()['tracking'];"
        "mean = node.latency_mean_us; print(mean.units, mean.sel(estimator='max', jitter=0.2).item())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, out / "sweep.zarr"], text=True)
    assert printed.split() == ["us", str(tree["tracking"].latency_mean_us.values[1, 1])]


def test_format_1_opens_and_runs_again_to_the_same_figures(out):
    shutil.unpack_archive(FORMAT_1, out)
    tree = open_result(out)
    assert tree.attrs["format_version"] == 1
    node = tree["tracking"]
    assert dict(node.sizes) == {"estimator": 2, "margin_us": 3}
    assert finished(node).all()
    assert (node.miss_rate.diff("margin_us") < 0).all()
    study = study_of(tree)
    if tree.attrs["model_version"] == MODEL_VERSION:  # so a change to the model must raise its version
        # Confidence limits are a judgement on the model's figures, and have since been widened.
        figures = [name for name in node.data_vars if "_low" not in name and "_high" not in name]
        today = framepace.sweep(study)["tracking"].dataset
        xr.testing.assert_allclose(today[figures], node.dataset[figures], rtol=1e-9)


@pytest.mark.parametrize("example", ["gpu-sync.toml", "gpu-hang.toml"])
def test_a_gpu_program_is_rebuilt_from_its_result(example, out):
    study = framepace.load_study(EXAMPLES / example)
    tree = framepace.sweep(study, folder=out)
    assert study_of(tree) == study
    assert all(finished(node).all() for node in tree.children.values())
    xr.testing.assert_identical(framepace.sweep(study_of(tree)), tree)


def test_a_result_runs_again_without_its_original_files(own_study, out, command, tmp_path):
    first = framepace.sweep(own_study, folder=out).load()
    shutil.rmtree(own_study.parent)
    inputs_in_memory.clear()
    assert command("sweep", out.rename(tmp_path / "moved"), "-o", out, "--no-fit").returncode == 0
    xr.testing.assert_identical(open_result(out), first)
    assert tmp_path.name not in json.dumps(first.attrs)


def test_stored_code_runs_only_when_allowed(own_study, out, command, become_another_user):
    framepace.sweep(own_study, folder=out)
    (trace := own_study.with_name("imported")).unlink()
    become_another_user()
    tree = open_result(out).load()
    with pytest.raises(InputError, match="--run-stored-code"):
        study_of(tree)
    assert command("sweep", out, "-o", out, "--no-fit").returncode == 2
    assert command("sweep", out, "-o", out, "--no-fit", "--run-stored-code").returncode == 0
    inputs_in_memory.clear()
    assert study_of(tree).policy["mine"].kind.__name__ == "smooth"
    assert not trace.exists()


def test_edited_stored_code_is_not_run(own_study, out):
    tree = framepace.sweep(own_study, folder=out)
    [kept] = (out / "sweep.inputs").glob("*.py")
    kept.write_text(f"{kept.read_text()}\nopen({str(out / 'ran')!r}, 'w')")
    inputs_in_memory.clear()
    with pytest.raises(InputError, match="has changed"):
        study_of(tree, run_stored_code=True)
    assert not (out / "ran").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (".zattrs", '"format_version": 1', '"format_version": 2', "upgrade framepace"),
        (".zattrs", "{", "", "damaged"),
        (".zmetadata", "vlen-utf8", "pickle", "codec pickle"),
        ("tracking/estimator/.zarray", "vlen-utf8", "pickle", "codec pickle"),
    ],
)
def test_a_store_that_cannot_be_trusted_is_refused(out, file, old, new, message):
    shutil.unpack_archive(FORMAT_1, out)
    path = out / "sweep.zarr" / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        open_result(out)


def test_convert_to_netcdf(small_study, out, command):
    tree = framepace.sweep(small_study, folder=out)
    assert command("convert", out, out / "all.nc").returncode == 0
    with xr.open_datatree(out / "all.nc") as converted:
        xr.testing.assert_identical(converted, tree)


def test_convert_to_csv_keeps_figures_exact_and_text_as_text(out, command):
    policies = {"=1+1": {"kind": "fixed", "offset_us": [0, 9000]}, "tracking": {}}
    study = Study(workload={"gpu_graphics_ms": 7, "jitter": 0.2}, policy=policies, run={"devices": 8})
    tree = framepace.sweep(study, folder=out)
    assert command("convert", out, out / "all.csv").returncode == 0
    rows = pd.read_csv(out / "all.csv", converters={"miss_rate": float})
    unscaled = [name for name in SWEEP_VARIABLES if not name.startswith("pixel_share")]
    assert list(rows) == ["policy", "offset_us", "finished", *unscaled]
    assert list(rows.policy) == ["'=1+1", "'=1+1", "tracking"]
    assert list(rows.miss_rate) == [*tree["=1+1"].miss_rate.values, tree["tracking"].miss_rate.item()]


@pytest.mark.parametrize("name", ["taken.csv", "all.xlsx", "nowhere/all.nc"])
def test_convert_refuses_a_bad_target(out, command, name):
    shutil.unpack_archive(FORMAT_1, out)
    (out / "taken.csv").write_text("mine")
    ended = command("convert", out, out / name)
    assert ended.returncode == 2
    assert Path(name).name in ended.stderr
    assert (out / "taken.csv").read_text() == "mine"
