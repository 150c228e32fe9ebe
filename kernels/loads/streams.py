"""Lays workloads and devices out as tiles of lanes."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ..compiler.lanes import allocate
from ..engine import Tiles
from ..job import Job
from ..model.state import LOAD
from .draws import stream_keys
from .stages import CHANNEL, LOAD_RUN_FRAMES, STREAM, TABLE_POINTS

_SPIKES, _REPLAY, _SPEED, _FIRST_CHANNEL = range(4)


def _log_spread(variation: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sigma of a lognormal with that coefficient of variation."""
    return np.sqrt(np.log1p(variation**2))


def _device_slowness(
    seed: int, devices: NDArray[np.int64], spread: NDArray[np.float64]
) -> NDArray[np.float64]:
    if not spread.any():
        return np.ones(devices.shape)
    shares = (stream_keys(seed, devices, _SPEED)[..., 0] + (2.0**31 + 0.5)) / 2.0**32
    sigma = _log_spread(spread)
    return np.exp(sigma * np.vectorize(NormalDist().inv_cdf)(shares) - sigma**2 / 2)  # type: ignore[no-any-return]


def make_tiles(job: Job, workload: NDArray[np.int64], device: NDArray[np.int64]) -> Tiles:
    """`workload` and `device` say which stream each lane of each tile holds."""
    given = job.workloads
    streams = allocate(len(workload), STREAM)
    streams["workload_cell"], streams["device"] = given.cells[workload], device
    for name, purpose in (("spike", _SPIKES), ("replay", _REPLAY)):
        keys = stream_keys(job.seed, device, purpose)
        streams[f"{name}_key"], streams[f"{name}_second_key"] = keys[..., 0], keys[..., 1]
    streams["spike_threshold"] = np.minimum(np.rint(given.spike_rate * 2.0**31), 2**31 - 1)[workload]
    streams["next_step_frame"] = given.step_frame[workload]
    streams["step_every"], streams["step_scale"] = given.step_every[workload], given.step_scale[workload]
    streams["correlation"] = given.correlation[workload]
    streams["innovation"] = np.sqrt(1 - given.correlation**2)[workload]

    slowness = _device_slowness(job.seed, device, given.device_spread[workload])
    sigma = _log_spread(given.jitter)
    channels = allocate((len(workload), len(given.capture_columns)), CHANNEL)
    for index, column in enumerate(given.capture_columns):
        rows, keys = channels[:, index], stream_keys(job.seed, device, _FIRST_CHANNEL + index)
        rows["key"], rows["second_key"] = keys[..., 0], keys[..., 1]
        rows["table_start"] = given.table[workload, index] * TABLE_POINTS
        rows["capture_column"], rows["factor"] = column, 1
        rows["base_us"], rows["spike_us"] = given.base_us[workload, index], given.spike_us[workload, index]
        rows["scale"] = given.scale[workload, index] * slowness
        rows["log2_spread"] = (sigma[:, index] / np.log(2))[workload]
        rows["drawn"] = rows["log2_spread"].any(axis=1, keepdims=True)
        rows["log2_shift"] = (-(sigma[:, index] ** 2) / 2 / np.log(2))[workload]
    loads = allocate((min(LOAD_RUN_FRAMES, job.warmup + job.frames), channels.shape[1]), LOAD)
    return Tiles(
        streams, channels, given.tables.ravel(), np.require(given.capture_us, np.int32, ["C", "W"]), loads
    )
