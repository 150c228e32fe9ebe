"""Cuts grids into chunks of cells, and chunks into tasks over devices. No result depends on the cuts."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from framepace.sweeps.grid import Grid, Region
from framepace.sweeps.jobs import role_of

MAX_TALLY_CELLS = 256  # their latency histograms take 6 MB
_MAX_CHUNK_CELLS = 16_384
_SETTINGS_THAT_SHARE_DRAWS = 128
_TASK_DEVICE_FRAMES = (2**22, 2**29)
_TASKS_WANTED = 16
_TILE_DEVICES = 64


@dataclass(frozen=True)
class Task:
    grid: Grid  # the chunk's own
    region: Region  # where it lies in its policy's grid
    devices: range
    siblings: int  # how many tasks make up the chunk


def part_shape(grid: Grid, most_cells: int) -> tuple[int, ...]:
    """An even part of the grid that keeps settings together, since they share their draws."""
    order = ("setting", "workload", "shared")
    shape, room = {}, most_cells
    for key in sorted(reversed(grid.axes), key=lambda key: order.index(role_of(key))):
        size = len(grid.axes[key])
        shape[key] = math.ceil(size / math.ceil(size / room))
        room //= shape[key]
    return tuple(shape[key] for key in grid.axes)


def task_device_frames(grids: Iterable[Grid]) -> int:
    """Enough tasks to keep a few cores busy, each long enough to be worth sending."""
    least, most = _TASK_DEVICE_FRAMES
    return min(max(sum(grid.device_frames for grid in grids) // _TASKS_WANTED, least), most)


def chunk_shape(grid: Grid, device_frames: int) -> tuple[int, ...]:
    settings = math.prod(len(values) for key, values in grid.axes.items() if role_of(key) == "setting")
    lanes_unfilled = math.ceil(_TILE_DEVICES / grid.run.devices)
    fitting = device_frames * grid.cells // grid.device_frames
    least = max(min(settings, _SETTINGS_THAT_SHARE_DRAWS), lanes_unfilled)
    return part_shape(grid, min(max(fitting, least), _MAX_CHUNK_CELLS))


def tasks_of(grid: Grid, regions: Iterable[Region], device_frames: int) -> Iterator[Task]:
    devices = grid.run.devices
    for region in regions:
        part = grid.part(region)
        wanted = max(round(part.device_frames / device_frames), 1) if part.cells <= MAX_TALLY_CELLS else 1
        step = math.ceil(devices / wanted / _TILE_DEVICES) * _TILE_DEVICES
        starts = range(0, devices, step)
        for start in starts:
            yield Task(part, region, range(start, min(start + step, devices)), len(starts))
