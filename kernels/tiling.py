"""Shares the lanes of a vector among devices, workloads and settings, so that few are left idle."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# What a vector of each costs a frame, in steps.
_DRAW_COST, _SHAPE_COST = 4, 2
_DEVICE_WORKLOADS_AT_ONCE = 2**16


class Spread(NamedTuple):
    """Which item each lane of each vector holds. A lane with nothing to do repeats the last item."""

    item: NDArray[np.int64]
    is_padding: NDArray[np.bool_]

    def parts(self, most: int) -> "Iterator[Spread]":
        size = math.ceil(len(self.item) / math.ceil(len(self.item) / most))
        for first in range(0, len(self.item), size):
            yield Spread(self.item[first : first + size], self.is_padding[first : first + size])


class Tiling(NamedTuple):
    """Every combination of one vector from each is run."""

    devices: Spread
    workloads: Spread
    settings: Spread


def _spread(items: range, width: int, stride: int, lanes: int) -> Spread:
    """`width` items to a vector, each in `stride` neighbouring lanes."""
    item = np.arange(items.start, items.stop, width)[:, None] + np.arange(lanes) // stride % width
    return Spread(np.minimum(item, items.stop - 1), item >= items.stop)


def _cheapest(room: int, workloads: int, settings: int) -> tuple[int, int]:
    """The cost of a tile that has `room` lanes for each device, and how many workloads share a vector."""
    widths = (2**power for power in range(room.bit_length()))
    return min(
        (
            _DRAW_COST + math.ceil(workloads / width) * (_SHAPE_COST + math.ceil(settings * width / room)),
            width,
        )
        for width in widths
    )


def _device_widths(devices: int, workloads: int, settings: int, lanes: int) -> tuple[int, list[int]]:
    """The cost and widths of the tiles for fewer devices than lanes: a padded one, or narrower ones."""
    if devices == 0:
        return 0, []
    padded, filled = 1 << (devices - 1).bit_length(), 1 << (devices.bit_length() - 1)
    rest_cost, rest = _device_widths(devices - filled, workloads, settings, lanes)
    return min(
        (_cheapest(lanes // padded, workloads, settings)[0], [padded]),
        (_cheapest(lanes // filled, workloads, settings)[0] + rest_cost, [filled, *rest]),
    )


def tilings(devices: range, workloads: int, settings: int, lanes: int, most_blocks: int) -> Iterator[Tiling]:
    """Covers every combination once. No tiling has over `most_blocks` pairs of workloads and settings."""
    whole, left = divmod(len(devices), lanes)
    groups = [(lanes, whole * lanes)] * (whole > 0)
    groups += [(width, width) for width in _device_widths(left, workloads, settings, lanes)[1]]
    first = 0
    for width, count in groups:
        shared = _cheapest(lanes // width, workloads, settings)[1]
        all_workloads = _spread(range(workloads), shared, width, lanes)
        all_settings = _spread(range(settings), lanes // width // shared, width * shared, lanes)
        for some_settings in all_settings.parts(most_blocks):
            for some_workloads in all_workloads.parts(most_blocks // len(some_settings.item)):
                at_once = max(_DEVICE_WORKLOADS_AT_ONCE // (lanes * len(some_workloads.item)), 1) * width
                for start in range(first, first + count, at_once):
                    some_devices = _spread(
                        devices[start : min(start + at_once, first + count)], width, 1, lanes
                    )
                    yield Tiling(some_devices, some_workloads, some_settings)
        first += count
