"""The yardstick's model as the baselines see it: tracking on a mean of 8, period 2, full rate, no tearing."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import framepace
from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.simulate.tracing import one_setting, trace_columns
from framepace.sweeps.study.axes import values_of

YARDSTICK = framepace.load_study(Path(__file__).parents[2] / "examples" / "yardstick.toml")
INTERVAL_US, LINES, PERIOD, WINDOW = 16_667, 1125, 2, 8
MEANS_US = np.array([1000 * getattr(YARDSTICK.workload, key) for key in STAGE_KEYS], np.float32)

# Missed frames and summed latency, each by device, jitter and margin.
Totals = tuple[NDArray[np.int32], NDArray[np.int32]]


@dataclass(frozen=True)
class Problem:
    jitters: list[float]
    margins_us: list[int]
    devices: int
    frames: int

    @property
    def device_frames(self) -> int:
        return len(self.jitters) * len(self.margins_us) * self.devices * self.frames

    @property
    def sigmas(self) -> NDArray[np.float32]:
        return np.sqrt(np.log1p(np.square(self.jitters))).astype(np.float32)

    def study(self) -> framepace.Study:
        choices = {"jitter": self.jitters, "margin_us": self.margins_us}
        return YARDSTICK.narrowed("tracking", {**choices, "devices": self.devices, "frames": self.frames})

    def framepace_loads_us(self) -> NDArray[np.int32]:
        """The very loads that framepace draws, by frame, stage, device and jitter."""
        grids = [one_setting(self.study(), None, {"jitter": each, "margin_us": 0}) for each in self.jitters]
        loads = [[trace_columns(grid, n)["loads_us"] for grid in grids] for n in range(self.devices)]
        return np.ascontiguousarray(np.transpose(loads, (2, 3, 0, 1)), np.int32)


WHOLE_YARDSTICK = Problem(
    values_of(YARDSTICK.workload.jitter),
    values_of(YARDSTICK.policy["tracking"].margin_us),
    YARDSTICK.run.devices,
    YARDSTICK.run.frames,
)
ONE_SETTING = Problem([0.14], [4000], 65_536, YARDSTICK.run.frames)
