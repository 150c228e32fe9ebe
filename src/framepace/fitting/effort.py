"""How many devices and frames a search spends. A rate's precision depends on the misses behind it."""

import math

from framepace.kernels.limits import LANES
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.tables import Run

GROWTH = 4  # in devices, from one round to the next
MOST_FRAMES_IN_ORDER = 100_000  # of a capture; a longer one is sampled
_FEWEST_DEVICES = 8
_SCAN_MISSES = 12
_SHARED_MISSES, _FEWEST_MISSES, _MOST_MISSES = 18_000, 400, 10_000
_SHARED_FRAMES, _FEWEST_MISSES_AT_ANY_COST = 100_000_000, 100
_CHECK_MISSES = 1_000
_REPLAYS = 30  # of a capture in blocks; more would narrow its interval by under 2 %


def planned_misses(target: float, contests: int) -> float:
    """The misses expected of a setting that is just on target, in each of a fit's final runs."""
    misses = min(max(_SHARED_MISSES / contests, _FEWEST_MISSES), _MOST_MISSES)
    return min(misses, max(target * _SHARED_FRAMES / contests, _FEWEST_MISSES_AT_ANY_COST))


def is_in_order(grid: Grid) -> bool:
    return bool(grid.parameters["capture"]) and grid.parameters["replay"] == "in_order"


def _devices_for(frames: float, run: Run) -> int:
    """Whole tiles of lanes, or a power of two that shares a tile among settings."""
    devices = math.ceil(frames / run.frames)
    return math.ceil(devices / LANES) * LANES if devices > LANES else 1 << (devices - 1).bit_length()


def final_run(grid: Grid, target: float, misses: float) -> Run:
    """Each device runs as the study says, since load steps and a policy's learning depend on that."""
    run, values = grid.run, grid.parameters
    if is_in_order(grid):
        alike = not any(
            value for key, value in values.items() if key.endswith(("jitter", "spread", "spike_rate"))
        )
        frames = max(run.frames, len(values["capture"].loads_us))
        devices = 1 if alike and "gpu_program" not in values else min(run.devices, LANES)
        return run.model_copy(update={"devices": devices, "frames": frames})
    if run.frames < run.warmup and values["step_frame"] is None:
        run = run.model_copy(update={"frames": GROWTH * run.warmup})
    wanted = misses / target
    if values["capture"]:
        wanted = min(wanted, _REPLAYS * len(values["capture"].loads_us))
    # Hangs and differences in speed are counted in devices, not in frames.
    by_device = values["device_spread"] or "gpu_program" in values
    fewest = max(run.devices, LANES) if by_device else min(run.devices, _FEWEST_DEVICES)
    return run.model_copy(update={"devices": max(_devices_for(wanted, run), fewest)})


def scan_devices(grid: Grid, target: float) -> int:
    fewest = LANES if grid.parameters["device_spread"] else _FEWEST_DEVICES
    wanted = max(_devices_for(_SCAN_MISSES / target, grid.run), fewest)
    return grid.run.devices if is_in_order(grid) else min(wanted, grid.run.devices)


def next_devices(devices: int, run: Run) -> int:
    """The next step towards the final run, which is taken early if it is near."""
    return run.devices if 2 * GROWTH * devices > run.devices else GROWTH * devices


def check_devices(run: Run, target: float) -> int:
    """For a figure that is shown beside the recommendation and decides nothing."""
    return min(run.devices, max(_devices_for(_CHECK_MISSES / target, run), LANES))


def probes(devices: int) -> int:
    """How many settings to try at once: on few devices, the spare lanes are free."""
    return max(LANES // devices, 8)
