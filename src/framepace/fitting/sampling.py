"""How many devices and frames a search of drawn loads runs. A rate is as precise as the misses behind it."""

import math

from framepace.kernels.limits import LANES
from framepace.sweeps.simulate.independence import independent_unit
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.tables import Run

GROWTH = 4  # in devices, from one round to the next
_FEWEST_DEVICES = 8
_SCAN_MISSES, CHECK_MISSES = 12, 1_000
_SHARED_MISSES, _FEWEST_MISSES, _MOST_MISSES = 18_000, 400, 10_000
_SHARED_FRAMES, _FEWEST_MISSES_AT_ANY_COST = 100_000_000, 100
_REPLAYS = 30  # of a capture in blocks; more would narrow its interval by under 2 %
_SLOW_DEVICES, _FEWEST_SLOW_DEVICES = 8, 2  # that a target allows, where whole devices miss
_FRAME_NOISE = ("jitter", "spike_rate")
_SETTLING_FRAMES = 16  # after which a fixed offset has no memory of its start


def planned_misses(target: float, searches: int) -> float:
    """The misses expected of a setting that is just on target, in each of a fit's final runs."""
    misses = min(max(_SHARED_MISSES / searches, _FEWEST_MISSES), _MOST_MISSES)
    return min(misses, max(target * _SHARED_FRAMES / searches, _FEWEST_MISSES_AT_ANY_COST))


def _in_tiles(devices: float) -> int:
    """Whole tiles of lanes, or a power of two that shares a tile among settings."""
    return (
        math.ceil(devices / LANES) * LANES if devices > LANES else 1 << (math.ceil(devices) - 1).bit_length()
    )


def final_run(grid: Grid, target: float, misses: float) -> Grid:
    """Each device runs as the study says wherever load steps or a policy's learning depend on that."""
    values, wanted_frames = grid.parameters, misses / target
    has_steps = values["step_frame"] is not None or values["step_every_frames"] is not None
    if grid.run.frames < grid.run.warmup and values["step_frame"] is None:
        grid = grid.with_run(frames=GROWTH * grid.run.warmup)
    run, unit = grid.run, independent_unit(grid)
    if unit == "capture":
        wanted_frames = min(wanted_frames, _REPLAYS * len(values["capture"].loads_us))
    fewest: float = max(run.devices, LANES) if "gpu_program" in values else min(run.devices, _FEWEST_DEVICES)
    has_memory = values["kind"] != "fixed" or grid.scalers or has_steps or "gpu_program" in values
    if unit == "devices" and not has_memory:
        fewest = max(_SLOW_DEVICES / target, run.devices, LANES)
        if not (values["capture"] or any(values[key] for key in values if key.endswith(_FRAME_NOISE))):
            wanted_frames = 0  # a device's frames are all alike, so more of them tell nothing
        frames = min(max(math.ceil(wanted_frames / fewest), _SETTLING_FRAMES), run.frames)
        grid = grid.with_run(frames=frames, warmup=min(run.warmup, _SETTLING_FRAMES))
    elif unit == "devices":
        fewest = max(min(_FEWEST_SLOW_DEVICES / target, _SHARED_FRAMES / run.frames), run.devices, LANES)
    return grid.with_run(devices=max(_in_tiles(wanted_frames / grid.run.frames), math.ceil(fewest)))


def scan_devices(grid: Grid, target: float) -> int:
    fewest = LANES if independent_unit(grid) == "devices" else _FEWEST_DEVICES
    return min(max(_in_tiles(_SCAN_MISSES / target / grid.run.frames), fewest), grid.run.devices)


def next_devices(devices: int, final: int) -> int:
    """The next step towards the final run, which is taken early if it is near."""
    return final if 2 * GROWTH * devices > final else GROWTH * devices


def check_devices(run: Run, target: float) -> int:
    """For a figure that is shown beside the recommendation and decides nothing."""
    return min(run.devices, max(_in_tiles(CHECK_MISSES / target / run.frames), LANES))


def fresh_seed(run: Run) -> int:
    """The search uses the study's seed, and confirmation the next one."""
    return (run.seed + 1) % 2**63
