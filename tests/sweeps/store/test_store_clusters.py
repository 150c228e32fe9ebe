"""Real schedulers and workers, in processes of their own, on loopback."""

import importlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest
import xarray as xr
from distributed import Client

import framepace
from framepace import InputError
from framepace.sweeps.run import clusters
from framepace.sweeps.run.sweeping import sweep_into
from framepace.sweeps.store import open_result
from framepace.sweeps.store.folder import claimed

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


class Cluster:
    """`dask scheduler` and `dask worker`, in a folder that holds none of a study's files."""

    def __init__(self, start, wait_until, folder):
        self._start, self._wait_until, self._folder = start, wait_until, folder
        file = folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def _dask(self, *arguments, **options):
        return self._start(
            "dask", *arguments, *LOOPBACK, cwd=self._folder, stderr=subprocess.DEVNULL, **options
        )

    def names(self):
        return {worker["name"] for worker in self.client.scheduler_info()["workers"].values()}

    def add(self, name, **options):
        worker = self._dask("worker", self.address, "--nthreads", 1, "--no-nanny", "--name", name, **options)
        self._wait_until(lambda: name in self.names())
        return worker

    def remove(self, name, worker):
        worker.kill()
        self._wait_until(lambda: name not in self.names())


@pytest.fixture(scope="module")
def cluster(start, wait_until, tmp_path_factory):
    running = Cluster(start, wait_until, tmp_path_factory.mktemp("cluster"))
    running.add("steady")
    with running.client:
        yield running


def sweep_and(act, study, out, client):
    """Calls `act` once, when the second task has come back."""
    landed = []

    def run(tasks, on_result):
        def counted(task, outcome):
            on_result(task, outcome)
            landed.append(task)
            if len(landed) == 2:
                act()

        clusters.ClusterExecutor(client, wait_s=30)(tasks, counted)

    with claimed(out):
        return sweep_into(framepace.load_study(study), out, run, overwrite=False, progress=False)


def test_a_cluster_gives_what_threads_give(cluster, small_study, out, command):
    assert (
        command("sweep", small_study, "-o", out, "--scheduler", cluster.address, "--no-fit").returncode == 0
    )
    xr.testing.assert_identical(open_result(out), framepace.sweep(small_study))


def test_a_gpu_program_runs_on_a_cluster(cluster):
    study = Path(__file__).parents[3] / "examples/gpu-hang.toml"
    xr.testing.assert_identical(framepace.sweep(study, cluster.client), framepace.sweep(study))


def test_captures_and_policies_reach_workers_with_no_shared_disk(cluster, own_study):
    study = framepace.load_study(own_study)
    shutil.rmtree(own_study.parent)
    xr.testing.assert_identical(framepace.sweep(study, cluster.client), framepace.sweep(study))
    plugins = cluster.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    assert not [name for name in plugins if name.startswith("framepace")]


def test_a_users_scaler_reaches_workers(cluster, tmp_path):
    (tmp_path / "own.py").write_text("def shrink(frame, state):\n    return frame.last_share - 0.1\n")
    study = framepace.Study(
        workload={"gpu_graphics_ms": 5},
        scaling={"kind": f"{tmp_path / 'own.py'}:shrink"},
        run={"devices": 1, "frames": 20},
    )
    (tmp_path / "own.py").unlink()
    assert framepace.sweep(study, cluster.client)["fixed"]["pixel_share_mean"] == 0.5


def test_a_policy_of_the_users_own_module_reaches_workers(cluster, own_study, monkeypatch):
    monkeypatch.syspath_prepend(own_study.parent)
    smooth = importlib.import_module("mine").smooth
    study = framepace.Study(
        workload={"gpu_graphics_ms": 7}, policy={"own": {"kind": smooth}}, run={"devices": 4}
    )
    xr.testing.assert_identical(framepace.sweep(study, cluster.client), framepace.sweep(study))


def test_a_workers_complaint_reaches_the_user(cluster, out):
    def undefined(frame, state):
        return 0 * frame.count / 0.0

    study = framepace.Study(
        workload={"gpu_graphics_ms": 7}, policy={"own": {"kind": undefined}}, run={"devices": 4}
    )
    with pytest.raises(InputError, match="NaN"):
        framepace.sweep(study, cluster.client, folder=out)
    assert not out.exists()


def test_a_worker_killed_mid_sweep_changes_nothing(cluster, long_study, long_result, out):
    doomed = cluster.add("doomed")

    def kill():
        assert all(cluster.client.processing().values())
        cluster.remove("doomed", doomed)

    xr.testing.assert_identical(sweep_and(kill, long_study, out, cluster.client), long_result)
    assert cluster.names() == {"steady"}


def test_a_worker_with_other_kernels_is_refused_by_name(cluster, long_study, out, tmp_path, command):
    copy = tmp_path / "other/framepace"
    shutil.copytree(Path(framepace.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / "kernels/model/step.py").open("a") as source:
        source.write("EDITED = True\n")
    stale = cluster.add("stale", env={**os.environ, "PYTHONPATH": str(copy.parent)})
    ended = command("sweep", long_study, "-o", out, "--scheduler", cluster.address)
    as_if_it_joined_late = patch.object(clusters, "_refuse_different_code")
    with as_if_it_joined_late, pytest.raises(InputError, match="worker stale"):
        framepace.sweep(long_study, cluster.client)
    cluster.remove("stale", stale)
    assert ended.returncode == 2
    assert "worker stale" in ended.stderr
    assert "steady" not in ended.stderr
    assert not out.exists()


def test_no_workers_and_then_a_lost_scheduler(start, wait_until, tmp_path, long_study, long_result, out):
    own = Cluster(start, wait_until, tmp_path)
    with own.client:
        with pytest.raises(InputError, match="no workers"):
            framepace.sweep(long_study, own.client, folder=out, wait_s=0)
        own.add("late")
        with pytest.raises(InputError, match=r"(?s)lost the connection.*Finished work is kept"):
            sweep_and(own.scheduler.kill, long_study, out, own.client)
    xr.testing.assert_identical(framepace.sweep(long_study, folder=out), long_result)


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler_writes_nothing(small_study, out, command, monkeypatch, listening):
    monkeypatch.setattr(clusters, "_CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if listening:
            deaf.listen()
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        ended = command("sweep", small_study, "-o", out, "--scheduler", address)
    assert ended.returncode == 2
    assert f"cannot reach a Dask scheduler at '{address}'" in ended.stderr
    assert not out.exists()


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:port", "ftp://127.0.0.1:1"])
def test_a_malformed_address_is_explained(small_study, out, command, address):
    ended = command("sweep", small_study, "-o", out, "--scheduler", address)
    assert ended.returncode == 2
    assert "looks like tcp://HOST:8786" in ended.stderr


def test_a_local_cluster_listens_on_loopback_only(small_study):
    with clusters.local_cluster(1) as client:
        xr.testing.assert_identical(framepace.sweep(small_study, client), framepace.sweep(small_study))
        processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
        listening = [each.laddr for p in processes for each in p.net_connections() if each.status == "LISTEN"]
        assert {each.ip for each in listening} == {"127.0.0.1"}
        assert client.dashboard_link in [f"http://127.0.0.1:{each.port}/status" for each in listening]
