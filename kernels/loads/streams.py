"""Lays a job's workloads and devices out in lanes, for the kernel that makes loads."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ..compiler.memory import allocate
from ..compiler.records import Packed
from ..job import Job, Workloads
from ..limits import TABLE_POINTS
from .draws import stream_keys
from .stages import FIRST_CHANNEL, SPEED, Channel, ChannelSource, Keys, LoadKinds, Loads, Workload


def load_kinds(workloads: Workloads) -> LoadKinds:
    return LoadKinds(
        tabulated=bool((workloads.table >= 0).any()),
        replayed=(replayed := bool((workloads.capture_columns >= 0).any())),
        # A fit shifts a capture's load with a step, so one kernel serves all its replays.
        eventful=replayed
        or bool(workloads.correlation.any() or workloads.spike_rate.any() or workloads.step_frame.max() >= 0),
    )


def _log_spread(variation: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sigma of a lognormal with that coefficient of variation."""
    return np.sqrt(np.log1p(variation**2))


def _slowness(seed: int, device: NDArray[np.int64], spread: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much slower than the average each device is: by tile, block of workloads, then lane."""
    if not spread.any():
        return np.ones((1, 1, 1))
    shares = (stream_keys(seed, device, SPEED)[..., 0] + (2.0**31 + 0.5)) / 2.0**32
    normals, sigma = np.vectorize(NormalDist().inv_cdf)(shares), _log_spread(spread)
    return np.asarray(np.exp(sigma * normals[:, None] - sigma**2 / 2))


def _workloads(given: Workloads, workload: NDArray[np.int64]) -> NDArray[np.void]:
    records = Workload.allocate(*workload.shape)
    correlation = given.correlation[workload]
    records["spike_threshold"] = np.minimum(np.rint(given.spike_rate[workload] * 2.0**31), 2**31 - 1)
    records["first_step_frame"] = given.step_frame[workload]
    records["step_every"], records["step_scale"] = given.step_every[workload], given.step_scale[workload]
    records["correlation"], records["innovation"] = correlation, np.sqrt(1 - correlation**2)
    return records


def pack_loads(
    job: Job, workload: NDArray[np.int64], device: NDArray[np.int64], run_frames: int
) -> tuple[Packed, NDArray[np.generic]]:
    """The kernel's `Loads`, and the rows that it fills.

    `workload` says which workload each lane of each block holds, and `device` the same for each tile.
    """
    given, (blocks, lanes) = job.workloads, workload.shape
    count = len(given.capture_columns)

    def by_channel(values: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.asarray(values[workload].transpose(0, 2, 1), np.float64)

    keys = Keys.allocate((len(device), FIRST_CHANNEL + count), lanes)
    pairs = stream_keys(job.seed, device[:, None], np.arange(FIRST_CHANNEL + count)[:, None])
    keys["first"], keys["second"] = pairs[..., 0], pairs[..., 1]

    sigma = by_channel(_log_spread(given.jitter))
    channels = Channel.allocate((blocks, count), lanes)
    channels["base_us"], channels["spike_us"] = by_channel(given.base_us), by_channel(given.spike_us)
    channels["log2_spread"], channels["log2_shift"] = sigma / np.log(2), -(sigma**2) / 2 / np.log(2)
    channels["table_start"] = by_channel(given.table) * TABLE_POINTS
    sources = ChannelSource.allocate(count, lanes)
    sources["drawn"], sources["tabulated"] = sigma.any(axis=(0, 2)), given.table[0] >= 0
    sources["capture_column"] = given.capture_columns
    scales = allocate((len(device), blocks, count, lanes), np.float32)
    scales[:] = (
        by_channel(given.scale) * _slowness(job.seed, device, given.device_spread[workload])[:, :, None]
    )

    by_frame = allocate((7, run_frames, lanes), np.int32, zeroed=False)
    replay_rows, spike_draws, spiking, step_scales, counters, bits, factors = by_frame
    normals, recorded_us, loads_us = allocate((3, run_frames, count, lanes), np.int32, zeroed=False)
    packed = Loads.pack(
        channel_count=count,
        workload_blocks=blocks,
        run_frames=run_frames,
        block_frames=given.block_frames,
        capture_frames=len(given.capture_us),
        capture_us=np.ascontiguousarray(given.capture_us, np.int32),
        tables=np.ascontiguousarray(given.tables, np.float32),
        keys=keys,
        sources=sources,
        workloads=_workloads(given, workload),
        channels=channels,
        scales=scales,
        replay_row=allocate(lanes, np.int32),
        replay_rows=replay_rows,
        spike_draws=spike_draws,
        spiking=spiking,
        step_scales=step_scales,
        counters=counters,
        bits=bits,
        factors=factors,
        normals=normals,
        recorded_us=recorded_us,
        loads_us=loads_us,
    )
    return packed, loads_us
