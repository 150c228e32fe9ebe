"""Adds lanes' figures to their cells' totals, in integers, so that the order of adding cannot matter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .compiler.control import SumOfSquares, Variable, loop, loop_while, when
from .compiler.emitter import lane_count
from .compiler.jit import compile_kernel
from .compiler.memory import Array, Pointer, Rows, by_lane
from .compiler.records import Stored, array_of, per_lane, shared
from .compiler.vectors import Doubles, Ints, Longs, Singles, clamp, maximum, pick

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
    "animation_error",
    "pixel_share",
    "pixel_share_step",
)
LIMBS = 3
_LIMB = 2.0**36

# Latency bins are a float's exponent and top 7 mantissa bits: under 0.8 % wide, from 32 us to 537 s.
BINS = 24 * 128 + 8  # a cache line more, so that cells' equal bins fall in different cache sets
_FIRST_BIN = (127 + 5) * 128
SAMPLE_CLASSES = 32
_BINS_AT_ONCE = 8  # which divides BINS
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
    def empty(cls, cells: int, histogram: bool = True) -> "Tally":
        return cls(
            np.zeros((cells, len(SUMS), LIMBS), np.int64),
            np.zeros(cells, np.int32),
            np.zeros((cells, BINS if histogram else 0, 2), np.int32),
        )

    def latency_percentile_us(self, percent: int) -> NDArray[np.float64]:
        """The largest latency in the bin of that nearest rank; NaN where nothing was sampled."""
        found = np.full(len(self.histogram), np.nan)
        search = _PercentileSearch.pack(
            histogram=np.ascontiguousarray(self.histogram),
            latency_max_us=np.ascontiguousarray(self.latency_max_us),
            cells=len(found),
            percent=percent,
            found=found,
        )
        compile_kernel(_find_percentiles, None, _BINS_AT_ONCE)(search)
        return found

    def sums(self) -> dict[str, NDArray[np.float64]]:
        low, middle, high = np.moveaxis(self.limbs, -1, 0)
        return dict(zip(SUMS, ((high * _LIMB + middle) * _LIMB + low).T, strict=True))


class Batch(Stored):
    """Each lane's figures since its batch began."""

    frames = per_lane(Ints)
    missed = per_lane(Ints)
    late = per_lane(Ints)
    torn = per_lane(Ints)
    slot_sharing = per_lane(Ints)
    latency_max_us = per_lane(Ints)
    latency_us = per_lane(Doubles)
    latency_squared = per_lane(Doubles)
    animation_error_us = per_lane(Doubles)
    pixel_share = per_lane(Doubles)
    pixel_share_step = per_lane(Doubles)


class Progress(Stored):
    """What is known of each lane from batch to batch."""

    batch_start_us = per_lane(Doubles)
    last_flip_us = per_lane(Doubles)
    last_latency_us = per_lane(Ints)
    hung = per_lane(Ints)
    policy_gave_nan = per_lane(Ints)
    scaler_gave_nan = per_lane(Ints)


def add_latencies(batch: Batch, progress: Progress, latencies_us: Rows[Ints], first: Ints, end: Ints) -> None:
    """A hung device's latencies are 0. A run of frames is short enough for these sums to fit 32 bits."""
    total, uneven, squares = Variable(Ints.of(0).spread()), Variable(Ints.of(0).spread()), SumOfSquares()
    largest, last = (
        Variable(batch.latency_max_us),
        Variable(pick(first == 0, latencies_us[0], progress.last_latency_us)),
    )
    for row in loop(0, end - first):
        latency_us = latencies_us[row]
        total.value += latency_us
        squares.add(latency_us)
        largest.value = maximum(largest.value, latency_us)
        uneven.value += pick(latency_us > 0, abs(latency_us - last.value), 0)
        last.value = latency_us
    batch.latency_us += total.value.unsigned_to(Doubles)
    batch.latency_squared += squares.total()
    batch.animation_error_us += uneven.value.unsigned_to(Doubles)
    batch.latency_max_us, progress.last_latency_us = largest.value, last.value


def _bin_of(latency_us: Ints) -> Ints:
    return clamp((latency_us.to(Singles).bits_as(Ints) >> 16) - _FIRST_BIN, 0, BINS - 1)


def bin_number(cell: Ints, latency_us: Ints) -> Ints:
    """Counted through all the cells' histograms. It is negative for padding, and for a hung device."""
    return pick(latency_us > 0, cell * BINS + _bin_of(latency_us), -1)


def add_sample(histogram: Array[Ints], number: Ints, latency_us: Ints) -> None:
    with when(number >= 0):
        entry = histogram.onward(2 * number.to(Longs))
        entry[0] += 1
        entry[1] = maximum(entry[1], latency_us)


def begin_batch(batch: Batch, progress: Progress) -> None:
    for each in Batch.fields:
        batch.write(each, each.kind.of(0))
    progress.batch_start_us = progress.last_flip_us


def _batch_sums(batch: Batch, progress: Progress, interval_us: Doubles) -> dict[str, Doubles]:
    frames, missed, latency_us = batch.frames.to(Doubles), batch.missed.to(Doubles), batch.latency_us
    start_us, end_us = progress.batch_start_us, progress.last_flip_us
    return {
        "batches": (frames > 0).to(Doubles),
        "frames": frames,
        "frames_squared": frames * frames,
        "missed": missed,
        "missed_squared": missed * missed,
        "missed_by_frames": missed * frames,
        "late": batch.late.to(Doubles),
        "latency": latency_us,
        "latency_squared": latency_us * latency_us,
        "latency_by_frames": latency_us * frames,
        "frame_latency_squared": batch.latency_squared,
        "torn": batch.torn.to(Doubles),
        "elapsed_us": end_us - start_us,
        "intervals": (end_us / interval_us).function("floor") - (start_us / interval_us).function("floor"),
        "fresh_intervals": frames - batch.slot_sharing.to(Doubles),
        "animation_error": batch.animation_error_us,
        "pixel_share": batch.pixel_share,
        "pixel_share_step": batch.pixel_share_step,
    }


def close_batch(
    batch: Batch,
    progress: Progress,
    cells: Ints,
    interval_us: Ints,
    limbs: Array[Longs],
    maxima: Array[Ints],
    last: Ints,
) -> None:
    """Adds each lane's batch to its cell, unless that is negative. Hangs count with the `last` batch."""
    sums = _batch_sums(batch, progress, interval_us.to(Doubles)) | {
        "hung": (progress.hung * last).to(Doubles)
    }
    rows = Rows(Pointer.to_new(8 * len(SUMS) * lane_count()), Doubles)
    for index, name in enumerate(SUMS):
        rows[index] = sums[name]
    cell_of, latency_max_us = by_lane(cells), by_lane(batch.latency_max_us)
    for lane in loop(0, lane_count()):
        cell = cell_of[lane]
        with when(cell >= 0):
            maxima[cell] = maximum(maxima[cell], latency_max_us[lane])
            for which in loop(0, len(SUMS)):
                digits = limbs.onward((cell.to(Longs) * len(SUMS) + which.to(Longs)) * LIMBS)
                _add_wide(digits, rows.flat[which * lane_count() + lane])


def _add_wide(digits: Array[Longs], value: Doubles) -> None:
    left, place = Variable(value), Variable(Ints.of(0))
    for _ in loop_while(lambda: (left.value >= _LIMB) & (place.value < LIMBS - 1)):
        carry = (left.value * (1 / _LIMB)).function("floor")
        digits[place.value] += (left.value - carry * _LIMB).to(Longs)
        left.value, place.value = carry, place.value + 1
    digits[place.value] += left.value.to(Longs)


class _PercentileSearch(Stored):
    histogram = array_of(Ints)
    latency_max_us = array_of(Ints)
    cells = shared(Ints)
    percent = shared(Longs)
    found = array_of(Doubles)


def _find_percentiles(arguments: Pointer, variant: None) -> Longs:
    search = _PercentileSearch(arguments).constant()
    for cell in loop(0, search.cells):
        entries, top = (
            search.histogram.onward(cell.to(Longs) * (2 * BINS)),
            _bin_of(search.latency_max_us[cell]),
        )
        # As one 64-bit number, a bin has its count in the low half.
        bins, counts = Rows(entries.start, Longs), Variable(Longs.of(0).spread())
        for row in loop(0, top // _BINS_AT_ONCE + 1):
            counts.value += bins[row] & (2**32 - 1)
        samples = counts.value.sum_of_lanes()
        with when(samples > 0):
            above = Variable(samples - (samples * search.percent + 99) // 100 - entries[2 * top].to(Longs))
            index = Variable(top)
            for _ in loop_while(lambda: above.value >= 0):  # noqa: B023
                index.value -= 1
                above.value -= entries[2 * index.value].to(Longs)
            search.found[cell] = entries[2 * index.value + 1].to(Doubles)
    return Longs.of(0)
