"""Cuts grids into chunks of cells, and chunks into tasks over devices. No result depends on the cuts."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from framepace.kernels.limits import LANES

from ..study.grid import Grid, Region

MAX_TALLY_CELLS = 256  # their latency histograms take 6 MB
_MAX_CELLS_WITHOUT_HISTOGRAMS = 4_096
_MAX_CHUNK_CELLS = 16_384
_SETTINGS_THAT_SHARE_DRAWS = 128
_MAX_BLOCK_CELLS = 32_768
_SHORTEST_TASK_DEVICE_FRAMES = 2**22
LONGEST_TASK_DEVICE_FRAMES = 3 * 2**29
# Once there are this many tasks, they grow to this many device-frames: for a few cores, then for clusters.
_TASK_GROWTH = ((16, 2**27), (1024, 2**29), (8192, LONGEST_TASK_DEVICE_FRAMES))


@dataclass(frozen=True)
class Task:
    grid: Grid  # the chunk's own
    region: Region  # where it lies in its policy's grid
    devices: range

    @property
    def is_whole_chunk(self) -> bool:
        return len(self.devices) == self.grid.run.devices

    @property
    def device_frames(self) -> int:
        return self.grid.device_frames // self.grid.run.devices * len(self.devices)


def _settings_first(grid: Grid) -> list[str]:
    order = ("setting", "workload", "shared")
    return sorted(reversed(grid.axes), key=lambda key: order.index(grid.key(key).reach))


def part_shape(grid: Grid, most_cells: int) -> tuple[int, ...]:
    """An even part of the grid that keeps settings together, since they share their draws."""
    shape, room = {}, most_cells
    for key in _settings_first(grid):
        size = len(grid.axes[key])
        shape[key] = math.ceil(size / math.ceil(size / room))
        room //= shape[key]
    return tuple(shape[key] for key in grid.axes)


def tally_shape(grid: Grid) -> tuple[int, ...]:
    """The cells that are simulated at once."""
    return part_shape(grid, MAX_TALLY_CELLS if grid.percentiles else _MAX_CELLS_WITHOUT_HISTOGRAMS)


def task_device_frames(grids: Iterable[Grid]) -> int:
    """Enough tasks to keep many cores busy, each long enough to be worth sending."""
    total = sum(grid.device_frames for grid in grids)
    return max(_SHORTEST_TASK_DEVICE_FRAMES, *(min(total // tasks, most) for tasks, most in _TASK_GROWTH))


def chunk_shape(grid: Grid, device_frames: int) -> tuple[int, ...]:
    settings = math.prod(len(values) for key, values in grid.axes.items() if grid.key(key).reach == "setting")
    lanes_unfilled = math.ceil(LANES / grid.run.devices)
    fitting = device_frames * grid.cells // grid.device_frames
    least = max(min(settings, _SETTINGS_THAT_SHARE_DRAWS), lanes_unfilled)
    return part_shape(grid, min(max(fitting, least), _MAX_CHUNK_CELLS))


def block_shape(grid: Grid, device_frames: int) -> tuple[int, ...]:
    """The cells that share a file in the store: whole chunks, enough of them to keep the files few."""
    shape = dict(zip(grid.axes, chunk_shape(grid, device_frames), strict=True))
    for key in _settings_first(grid):
        room = _MAX_BLOCK_CELLS // math.prod(shape.values())
        shape[key] = min(shape[key] * room, len(grid.axes[key]))
    return tuple(shape.values())


def tasks_of(grid: Grid, region: Region, device_frames: int, done: Sequence[range] = ()) -> Iterator[Task]:
    """The tasks of one chunk, less the devices that are `done`, which are in order."""
    part, devices = grid.part(region), grid.run.devices
    wanted = max(round(part.device_frames / device_frames), 1) if part.cells <= MAX_TALLY_CELLS else 1
    step = math.ceil(devices / wanted / LANES) * LANES
    gaps = zip([0, *(each.stop for each in done)], [*(each.start for each in done), devices], strict=True)
    for first, end in gaps:
        for start in range(first, end, step):
            yield Task(part, region, range(start, min(start + step, end)))
