"""What varies independently in a workload, and so how much a run can tell."""

import math
from typing import Literal

import numpy as np

from ..base.variables import Floats
from ..study.axes import values_of
from ..study.grid import Grid
from ..study.parameters import Parameters
from ..study.tables import Run

_ENOUGH_DEVICES, _BATCHES, _SHORTEST_BATCH_FRAMES = 8, 32, 50


def independent_unit(grid: Grid) -> Literal["devices", "frames", "capture"]:
    """What a grid needs more of for narrower confidence limits."""
    values = grid.parameters
    if max(values_of(values["device_spread"])) > 0:
        return "devices"
    if max(map(abs, values_of(values["correlation"]))) ** grid.run.frames > 0.01:
        return "devices"
    return "capture" if values["capture"] else "frames"


def batch_frames(values: Parameters, run: Run) -> int:
    """Confidence limits compare devices. Where those are few or all alike, they compare runs of frames."""
    independent = 1 if values["capture"] and values["replay"] == "in_order" else run.devices
    if independent >= _ENOUGH_DEVICES:
        return run.frames
    return math.ceil(run.frames / max(min(_BATCHES // independent, run.frames // _SHORTEST_BATCH_FRAMES), 1))


def evidence_frames(grid: Grid, frames: Floats) -> Floats:
    """Replaying a capture again and again adds nothing to what its own frames tell."""
    if not grid.parameters["capture"]:
        return frames
    recorded = grid.by_cell(lambda capture: len(capture.loads_us), "capture")
    in_order = grid.by_cell(lambda replay: replay == "in_order", "replay")
    return np.where(
        in_order, np.minimum(frames / grid.run.devices, recorded), 1 / (1 / frames + 1 / recorded)
    )
