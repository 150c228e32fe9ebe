"""Plays one setting on one capture, and keeps what happened to each of the capture's frames."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from framepace.fitting.judging import VRR_SLIP
from framepace.fitting.replays import replayed
from framepace.fitting.trials import Bools, Floats, Ints
from framepace.kernels.job import Machine
from framepace.kernels.limits import COMPUTE, FULL_SHARE, GRAPHICS, RENDER, STAGE_KEYS, UPDATE
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.variables import TRACE_VARIABLES, trace_dataset
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.machine import machine_of
from framepace.sweeps.study.parameters import value_of

_INSTANTS = {name for name in TRACE_VARIABLES if name.endswith("_us")} - {"latency_us", "request_us"}


def most_behind(machine: Machine, target: float) -> float:
    """The late rate or, under variable refresh, the repeat rate that a target allows (docs/model.md)."""
    return target + VRR_SLIP if machine.longest_wait_us else target * machine.max_period


@dataclass(frozen=True, eq=False)
class Played:
    """Arrays have an entry for each frame, in the capture's order. It is played as `fit` plays it."""

    grid: Grid
    traced: dict[str, Ints]

    @classmethod
    def of(cls, setting: Grid, recording: Recording) -> Self:
        # A setting's study has a stand-in load, which would take the place of the capture's.
        grid = replayed(setting.with_values(**dict.fromkeys(STAGE_KEYS)), recording)
        grid = grid.with_run(warmup=0)
        traced = trace_columns(grid)
        if len(traced["flip_us"]) < len(traced["loads_us"]):
            raise InputError(
                f"{recording}: the fit's GPU program hangs on these loads; mend it and fit again"
            )
        return cls(grid, traced)

    @cached_property
    def machine(self) -> Machine:
        return machine_of(self.grid.parameters)

    @property
    def recording(self) -> Recording:
        recording: Recording = self.grid.parameters["capture"]
        return recording

    @property
    def frames(self) -> int:
        return self.grid.run.frames

    @property
    def fps(self) -> float:
        return 1e6 / self.machine.interval_us

    @property
    def is_variable_refresh(self) -> bool:
        return self.machine.longest_wait_us > 0

    @property
    def has_render_thread(self) -> bool:
        given = self.grid.parameters["render_thread"]
        return bool(self.recording.render_thread is not False if given is None else given)

    def column(self, name: str) -> Ints:
        return self.traced[name].copy()

    def trace_around(self, frame: int, reach: int, number: int, time_s: float | None) -> xr.Dataset:
        """So many frames on each side of one, which is given that number and, to an interval, that time."""
        kept = slice(max(frame - reach, 0), frame + reach)
        attrs = {"interval_us": self.machine.interval_us, "refresh_us": self.machine.refresh_us}
        columns = {name: values[kept] for name, values in self.traced.items()}
        if time_s is not None:
            ahead_us = int(self.traced["origin_us"][frame] - 1e6 * time_s)
            ahead_us -= ahead_us % self.machine.interval_us
            columns |= {name: columns[name] - ahead_us for name in _INSTANTS}
        if self.is_variable_refresh:
            attrs["variable_refresh"] = 1
        shares = columns["pixel_share"] / FULL_SHARE if self.grid.scalers else None
        trace = trace_dataset(columns, {"policy": self.grid.name, **attrs}, shares)
        return trace.assign_coords(frame=trace["frame"] + kept.start - frame + number)

    @cached_property
    def missed(self) -> Bools:
        return self.column("missed") > 0

    @cached_property
    def late(self) -> Bools:
        return self.column("late") > 0

    @cached_property
    def lost_us(self) -> Ints:
        """How much longer than an interval the picture before each frame stayed up."""
        interval_us, first_deadline_us = self.machine.interval_us, self.traced["deadline_us"][0]
        return np.diff(self.traced["flip_us"], prepend=first_deadline_us - interval_us) - interval_us

    @property
    def achieved_fps(self) -> float:
        return 1e6 / (self.machine.interval_us + float(self.lost_us.mean()))

    @property
    def period(self) -> Ints:
        """The one in force for each frame."""
        return -((self.column("origin_us") - self.column("deadline_us")) // self.machine.interval_us)

    @cached_property
    def loads_us(self) -> Ints:
        """By frame and stage, after any scale and scaler."""
        loads_us = self.column("loads_us")
        loads_us[:, GRAPHICS] = self.column("gpu_us") - loads_us[:, COMPUTE]
        return loads_us

    @cached_property
    def cpu_us(self) -> Ints:
        """The work of the busiest thread."""
        threads_us = self.loads_us[:, [UPDATE, RENDER]]
        cpu_us: Ints = threads_us.max(axis=1) if self.has_render_thread else threads_us.sum(axis=1)
        return cpu_us

    @cached_property
    def gpu_us(self) -> Ints:
        return self.loads_us[:, GRAPHICS] + self.loads_us[:, COMPUTE]

    @cached_property
    def unhindered_us(self) -> Ints:
        """From a frame's start until the display can take it, with no earlier frame in its way."""
        update, render, kickoff, graphics, compute = self.loads_us.T
        lead_us: int = value_of(self.grid.parameters, "display", "flip_lead_us")
        total_us: Ints = (
            update + np.maximum(np.minimum(kickoff, render) + graphics, render) + compute + lead_us
        )
        return total_us

    @property
    def behind(self) -> Floats:
        """What each frame adds to the late rate or, under variable refresh, to the repeat rate."""
        if not self.is_variable_refresh:
            return self.late.astype(float)
        return self.lost_us / (self.machine.interval_us + float(self.lost_us.mean()))

    @property
    def rate(self) -> float:
        """The least target that this play meets."""
        at_zero, at_one = (most_behind(self.machine, target) for target in (0, 1))
        return max(float(self.missed.mean()), (float(self.behind.mean()) - at_zero) / (at_one - at_zero))
