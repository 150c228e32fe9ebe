"""Measures how sweeps scale with cells and workers, and what a task costs (docs/clusters.md).

Run `python -m benchmarks.cluster` on an idle Linux or macOS machine with two cores or more.
"""

import argparse
import json
import math
import resource
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from unittest.mock import patch

import dask.config

import framepace
from framepace.sweeps.run import sweeping
from framepace.sweeps.simulate.execution import OnTaskResult, TaskResult
from framepace.sweeps.simulate.planning import LONGEST_TASK_DEVICE_FRAMES, Task

if TYPE_CHECKING:
    from distributed import Client

SETTINGS = 125
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


def study_of(cells: float, devices: int, frames: int) -> framepace.Study:
    """The yardstick's game, with as many jitters as make up the cells."""
    stages = {"cpu_update_ms": 6, "cpu_render_ms": 5, "kickoff_ms": 1, "gpu_graphics_ms": 11}
    jitter = framepace.Range(start=0.02, stop=0.2, num=math.ceil(cells / SETTINGS))
    return framepace.Study(
        frame=framepace.Frame(period=2),
        workload=framepace.Workload.model_validate({**stages, "gpu_compute_ms": 1, "jitter": jitter}),
        policy={"tracking": framepace.Policy(margin_us=list(range(0, 100 * SETTINGS, 100)))},
        run=framepace.Run(devices=devices, frames=frames, warmup=0),
    )


def sweep_seconds(study: framepace.Study, client: "Client | None" = None) -> float:
    """Into a store, after a small sweep has loaded the kernels everywhere."""
    with TemporaryDirectory() as scratch, dask.config.set(num_workers=2):
        framepace.sweep(study_of(2000, 128, 200), client, folder=Path(scratch, "warm"))
        began = time.perf_counter()
        framepace.sweep(study, client, folder=Path(scratch, "result"))
        return time.perf_counter() - began


def seconds_and_peak_mb(cells: int) -> tuple[float, float]:
    seconds = sweep_seconds(study_of(cells, devices=128, frames=782))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


def report_growth(scale: float) -> None:
    print("| Cells | Device-frames | Seconds | Peak resident MB |\n|---|---|---|---|")
    for cells in (round(100_000 * scale), round(1_000_000 * scale)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, peak_mb = fresh.submit(seconds_and_peak_mb, cells).result()
        print(f"| {cells:,} | {cells * 128 * 782 / 1e9:,.1f} billion | {seconds:.1f} | {peak_mb:.0f} |")


@contextmanager
def cluster_of(workers: int) -> Iterator["Client"]:
    """The scheduler has a process to itself, so that its cost can be told from the client's."""
    from distributed import Client

    with ExitStack() as stack:

        def start(*arguments: str) -> None:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill)

        file = Path(stack.enter_context(TemporaryDirectory()), "scheduler.json")
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        for _ in range(workers):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        client = stack.enter_context(Client(address))
        client.wait_for_workers(workers)
        yield client


def report_rates(scale: float) -> float:
    """Gives one worker's device-frames a second."""
    study = study_of(24_000 * scale, devices=1024, frames=2000)
    device_frames = study.cells() * 1024 * 2000
    rates = {"Two threads": device_frames / sweep_seconds(study)}
    for name, workers in (("One worker", 1), ("Two workers", 2)):
        with cluster_of(workers) as client:
            rates[name] = device_frames / sweep_seconds(study, client)
    print("\n| Runs on | Million device-frames a second | Against two threads | Against one worker |")
    print("|---|---|---|---|")
    for name, rate in rates.items():
        ratios = f"{rate / rates['Two threads']:.2f} | {rate / rates['One worker']:.2f}"
        print(f"| {name} | {rate / 1e6:.0f} | {ratios} |")
    return rates["One worker"]


def task_costs_s(client: "Client", study: framepace.Study, task_device_frames: int) -> tuple[float, float]:
    """Processor time for each task, on the client (with its store) and on the scheduler."""
    from framepace.sweeps.run.clusters import ClusterExecutor

    landed = 0

    def run(tasks: Iterable[Task], on_result: OnTaskResult) -> None:
        def counted(task: Task, outcome: TaskResult) -> None:
            nonlocal landed
            landed += 1
            on_result(task, outcome)

        ClusterExecutor(client, wait_s=30)(tasks, counted)

    def used_s() -> tuple[float, float]:
        return time.process_time(), client.run_on_scheduler(lambda: time.process_time())

    with (
        TemporaryDirectory() as folder,
        patch.object(sweeping, "task_device_frames", return_value=task_device_frames),
    ):
        before = used_s()
        sweeping.sweep_into(study, Path(folder), run, overwrite=False, progress=False)
        after = used_s()
    return (after[0] - before[0]) / landed, (after[1] - before[1]) / landed


def report_task_costs(scale: float, worker_rate: float) -> None:
    """The tasks return as many cells as full-length ones would, but simulate few frames."""
    tasks, task_s = max(round(1000 * scale), 8), LONGEST_TASK_DEVICE_FRAMES / worker_rate
    kinds = {
        "375 cells on all their devices": (study_of(375 * tasks, 64, 10), 375 * 64 * 10),
        "125 cells on an eighth of theirs": (study_of(SETTINGS * tasks / 8, 512, 128), SETTINGS * 64 * 128),
    }
    print(f"\n| Task | Client ms | Scheduler ms | Workers fed with {task_s:.1f} s tasks (projection) |")
    print("|---|---|---|---|")
    with cluster_of(2) as client:
        sweep_seconds(study_of(1, 1, 1), client)
        for name, (study, size) in kinds.items():
            client_s, scheduler_s = task_costs_s(client, study, size)
            fed = task_s / max(client_s, scheduler_s)
            print(f"| {name} | {client_s * 1e3:.2f} | {scheduler_s * 1e3:.2f} | {fed:,.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scale", type=float, default=1.0, help="multiplies every size; 0.02 is a quick check"
    )
    size = parser.parse_args().scale
    report_growth(size)
    report_task_costs(size, report_rates(size))
