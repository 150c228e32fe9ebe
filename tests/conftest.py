import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from framepace.cli import main
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.study import validate_study

pytest_plugins = ["tests.drawn_results"]


@pytest.fixture
def replaying():
    """Makes the grid that plays GPU times once, in order, under a policy's table."""

    def make(gpu_us, policy, cpu_us=0, **frame):
        loads_us = np.zeros((len(gpu_us), 5), np.int32)
        loads_us[:, 0], loads_us[:, 3] = cpu_us, np.rint(gpu_us)
        tables = {
            "display": {"refresh_hz": frame.pop("refresh_hz", frame.get("fps", 60))},
            "frame": frame,
            "workload": {"capture": Recording("loads", loads_us), "replay": "in_order"},
            "policy": {"paced": policy},
            "run": {"devices": 1, "warmup": 0, "frames": len(loads_us)},
        }
        return grids_of(validate_study(tables))["paced"]

    return make


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line in this process, and gives its status and output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["framepace", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return subprocess.CompletedProcess(arguments, ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def released(tmp_path):
    """Unpacks a result folder that version 0.1.0 wrote: "whole", "stopped", "own-policy" or "fit"."""

    def unpack(name):
        shutil.unpack_archive(Path(__file__).with_name("released") / f"{name}.zip", tmp_path / name)
        return tmp_path / name / "result"

    return unpack
