import numpy as np
import pytest

from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.study import validate_study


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
