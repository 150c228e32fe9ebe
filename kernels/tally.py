"""Adds lanes' figures to their cells' totals, in integers, so that the order of adding cannot matter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .compiler.jit import entry_point, routine, rule
from .compiler.lanes import LANES, Lane, Record, Records, lane
from .compiler.whole import as_double, as_index, as_single, bits_of
from .loads.draws import counter_of

# A batch is a run of frames on one device. Sums over batches give confidence limits that allow for bursts.
SUMS = (
    "batches",
    "frames",
    "frames_squared",
    "missed",
    "missed_squared",
    "missed_by_frames",
    "late",
    "latency",
    "latency_squared",
    "latency_by_frames",
    "frame_latency_squared",
    "torn",
    "elapsed_us",
    "intervals",
    "fresh_intervals",
    "hung",
)
HUNG = SUMS.index("hung")
LIMBS = 3
_LIMB = 2.0**36

# Latency bins are a float's exponent and top 7 mantissa bits: under 0.8 % wide, from 32 us to 537 s.
BINS = 24 * 128 + 8  # a cache line more, so that cells' equal bins fall in different cache sets
_FIRST_BIN = (127 + 5) * 128
SAMPLE_CLASSES = 32
_ALL_SAMPLED_FRAMES = 2**16
_MOST_SAMPLES = 2**30


def sample_stride(device_frames: int) -> int:
    """Percentiles come from one frame in this many, a power of two."""
    stride = 1
    while device_frames > stride * (_ALL_SAMPLED_FRAMES if stride < SAMPLE_CLASSES else _MOST_SAMPLES):
        stride *= 2
    return stride


@dataclass
class Tally:
    """The totals of some cells, which lie along the first axis."""

    limbs: NDArray[np.int64]  # cell, sum, base 2**36 digit
    latency_max_us: NDArray[np.int32]
    histogram: NDArray[np.int32]  # cell, bin, (count, largest latency in the bin)

    @classmethod
    def empty(cls, cells: int) -> "Tally":
        return cls(
            np.zeros((cells, len(SUMS), LIMBS), np.int64),
            np.zeros(cells, np.int32),
            np.zeros((cells, BINS, 2), np.int32),
        )

    def latency_percentile_us(self, percent: int) -> NDArray[np.float64]:
        """The largest latency in the bin of that nearest rank; NaN where nothing was sampled."""
        found = np.full(len(self.histogram), np.nan)
        _find_percentile(self.histogram, percent, found)
        return found

    def sums(self) -> dict[str, NDArray[np.float64]]:
        low, middle, high = np.moveaxis(self.limbs, -1, 0)
        return dict(zip(SUMS, ((high * _LIMB + middle) * _LIMB + low).T, strict=True))


@rule
def add_wide(limbs: NDArray[np.int64], cell: int, index: int, value: float) -> None:
    for limb in range(LIMBS):
        carry = np.floor(value * (1 / _LIMB))
        limbs[cell, index, limb] += np.int64(value - carry * _LIMB)
        value = carry
        if carry == 0:
            break


@routine
def close_batch(
    setup: Lane, device: Lane, last: Lane, frames: int, limbs: NDArray[np.int64], maxima: NDArray[np.int32]
) -> None:
    """Counts a lane's `frames` frames, up to `last`, and begins its next batch. With 0 it only begins."""
    cell, end_us = as_index(device.cell), device.epoch_us + as_double(last.flip)
    if cell >= 0 and frames > 0:
        interval_us, count = as_double(setup.interval_us), float(frames)
        missed, late = as_double(device.missed_frames), as_double(device.late_frames)
        latency = device.latency_sum_us
        sums = (
            *(1.0, count, count * count),
            *(missed, missed * missed, missed * count),
            late,
            *(latency, latency * latency, latency * count),
            *(device.latency_square_sum, as_double(device.torn_frames), end_us - device.batch_start_us),
            np.floor(end_us / interval_us) - np.floor(device.batch_start_us / interval_us),
            count - as_double(device.slot_sharing_frames),
        )
        for index in range(HUNG):
            add_wide(limbs, cell, index, sums[index])
        maxima[cell] = max(maxima[cell], as_index(device.latency_max_us))
    device.missed_frames = device.late_frames = device.torn_frames = device.slot_sharing_frames = 0
    device.latency_max_us = 0
    device.latency_sum_us = device.latency_square_sum = 0.0
    device.batch_start_us = end_us


@routine
def group_samples(setup: Lane, streams: Record, members: NDArray[np.int64]) -> None:
    """Lists the lanes of each class of device that is sampled together. Column 0 holds how many."""
    for group in range(SAMPLE_CLASSES):
        members[group, 0] = 0
    for i in range(LANES):
        group = as_index(lane(streams, i).device & setup.sample_mask & (SAMPLE_CLASSES - 1))
        members[group, 0] += 1
        members[group, members[group, 0]] = i


@routine
def add_latencies(
    setup: Lane,
    devices: Record,
    rows: Records,
    first_frame: int,
    members: NDArray[np.int64],
    histogram: NDArray[np.int32],
) -> None:
    """Several frames at once, so that the sums stay in registers and the cache misses overlap."""
    for row in range(len(rows)):
        for i in range(LANES):
            device, latency_us = lane(devices, i), lane(rows[row], i).latency_us
            device.latency_max_us = max(device.latency_max_us, latency_us)
            device.latency_sum_us += as_double(latency_us)
            device.latency_square_sum += as_double(latency_us) * as_double(latency_us)
    for row in range(len(rows)):
        group = np.uint64(as_index(counter_of(first_frame + row) & setup.sample_mask))
        for member in range(members[group, 0] if group < SAMPLE_CLASSES else 0):
            i = members[group, member + 1]
            cell, latency_us = as_index(lane(devices, i).cell), lane(rows[row], i).latency_us
            if cell >= 0:
                index = as_index(min(max((bits_of(as_single(latency_us)) >> 16) - _FIRST_BIN, 0), BINS - 1))
                histogram[cell, index, 0] += 1
                histogram[cell, index, 1] = max(histogram[cell, index, 1], as_index(latency_us))


@entry_point
def _find_percentile(histogram: NDArray[np.int32], percent: int, found: NDArray[np.float64]) -> None:
    for cell in range(len(histogram)):
        samples = 0
        for index in range(BINS):
            samples += histogram[cell, index, 0]
        above = samples - (samples * percent + 99) // 100
        for index in range(BINS - 1, -1, -1):
            above -= histogram[cell, index, 0]
            if above < 0:
                found[cell] = histogram[cell, index, 1]
                break


@routine
def retire_hung(
    setup: Lane,
    devices: Record,
    last_frames: Record,
    frames: int,
    limbs: NDArray[np.int64],
    maxima: NDArray[np.int32],
) -> None:
    """Counts the `frames` frames that each newly hung device has flipped in this batch, and then no more."""
    for i in range(LANES):
        device = lane(devices, i)
        if device.hung != 0 and device.cell >= 0:
            close_batch(setup, device, lane(last_frames, i), frames, limbs, maxima)
            limbs[as_index(device.cell), HUNG, 0] += 1
            device.cell = -1
