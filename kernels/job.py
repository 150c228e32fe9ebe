"""What the engine is asked to run: plain values and arrays. This module does not import Numba."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PolicyFunction = Callable[..., float]  # a policy or a scaler


@dataclass(frozen=True)
class Machine:
    """What all the lanes share."""

    refresh_us: int
    interval_us: int
    lines: int
    period: int
    max_period: int
    buffers: int
    in_flight: bool
    early_starts: bool
    policy: PolicyFunction | None  # None keeps the initial offset
    window: int
    quantile: float
    longest_wait_us: int = 0  # how long a variable-refresh panel can hold a picture; 0 for fixed refresh

    @property
    def lag(self) -> int:
        return self.max_period + self.early_starts


@dataclass(frozen=True)
class Settings:
    """Arrays with an entry for each setting."""

    cells: NDArray[np.int64]  # added to a workload's, this gives the place in the tally
    offset_us: NDArray[np.int64]
    render_thread: NDArray[np.bool_]
    patience_us: NDArray[np.int64]
    tear_us: NDArray[np.int64]
    parameters: NDArray[np.float64]  # setting, the policy's parameter
    refill_us: NDArray[np.int64]  # setting, the GPU program's wait
    flush_us: NDArray[np.int64]
    flip_lead_us: NDArray[np.int64]
    tolerance_us: NDArray[np.int64]  # variable refresh only


@dataclass(frozen=True)
class Scaling:
    """Dynamic resolution. The arrays have an entry for each setting, and shares are in 1024ths."""

    scaler: PolicyFunction | None  # None keeps the first share
    first_share: NDArray[np.int64]
    min_share: NDArray[np.int64]
    fixed_cost_share: NDArray[np.int64]
    gpu_budget_us: NDArray[np.int64]
    parameters: NDArray[np.float64]  # setting, the scaler's parameter


@dataclass(frozen=True)
class Workloads:
    """Arrays with an entry for each workload. Those with two axes have one for each channel too."""

    cells: NDArray[np.int64]
    base_us: NDArray[np.float64]
    scale: NDArray[np.float64]
    jitter: NDArray[np.float64]
    spike_us: NDArray[np.float64]
    table: NDArray[np.int64]  # a row of `tables`; -1, in a whole column, for the lognormal
    correlation: NDArray[np.float64]
    spike_rate: NDArray[np.float64]
    step_frame: NDArray[np.int64]  # -1 for no step
    step_every: NDArray[np.int64]  # 0 for one step only
    step_scale: NDArray[np.float64]
    device_spread: NDArray[np.float64]
    tables: NDArray[np.float32]
    capture_us: NDArray[np.int32]  # frame, stage; may have no frames
    capture_columns: NDArray[np.int64]  # for each channel; -1 takes `base_us`
    block_frames: int  # 0 replays in order


class GpuOperation(IntEnum):
    WORK = 0  # result = given + a share of the load in channel `source`
    OFFER = 1  # a wait that arrives at `given` may be met by the value held from `since` to `until`
    RESUME = 2  # the last offer; result = when the queue goes on, with the costs of wait `source`
    CUT = 3  # result = `until`, or `given` if that is earlier and at least `source` after `since`


class Mark(NamedTuple):
    """The time when a queue got to some place in its list, `age` frames ago."""

    age: int
    number: int


LONG_AGO_MARK, NEVER_MARK = Mark(-1, 0), Mark(-1, 1)


class GpuStep(NamedTuple):
    operation: GpuOperation
    result: int  # a mark of this frame
    given: Mark
    since: Mark = NEVER_MARK
    until: Mark = NEVER_MARK
    source: int = 0
    share: float = 1.0


@dataclass(frozen=True)
class GpuPlan:
    plans: list[list[GpuStep]]
    plan_of_frame: NDArray[np.int32]
    marks_a_frame: int
    end_marks: tuple[int, int]  # of the direct and compute queues


@dataclass(frozen=True)
class Job:
    machine: Machine
    settings: Settings
    workloads: Workloads
    gpu: GpuPlan | None  # None for graphics, then compute
    seed: int
    frames: int
    warmup: int
    batch_frames: int
    sampled_frames: int  # a cell's frames on all its devices, to sample percentiles from; 0 for none
    scaling: Scaling | None = None


class PolicyFaultError(ArithmeticError):
    """A policy returned NaN. The argument is the cell."""


class ScalerFaultError(PolicyFaultError):
    """A scaler returned NaN."""
