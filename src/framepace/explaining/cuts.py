"""What a lighter load would do: the cut that meets a target, and the latency that a millisecond buys."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from framepace.explaining.playing import Played
from framepace.explaining.setting import Setting
from framepace.fitting.families import Family
from framepace.fitting.options import DEFAULT_TARGET
from framepace.kernels.limits import GRAPHICS, KICKOFF, RENDER
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.grid import Grid

LOADS = {"cpu": ("cpu_scale",), "gpu": ("gpu_scale",), "both": ("cpu_scale", "gpu_scale")}
CUT_US = 1000
_SCALES = [float(f"{scale:.4g}") for scale in np.geomspace(1, 0.001, 4_000)]  # 0.17 % apart
_STRIDES = [0, *np.geomspace(16, len(_SCALES) - 1, 16).round().astype(int).tolist()]  # places in _SCALES
_HEAVIER = 1.02
_OFFSET_STRIDES = 16


def needed_scale(
    setting: Grid, recordings: Sequence[Recording], keys: Sequence[str], target: float
) -> float | None:
    """The largest multiplier of those scales, up to 1, at which the setting meets a target throughout."""

    @cache
    def meets(scale: float) -> bool:
        grid = setting.with_values(**{key: setting.parameters[key] * scale for key in keys})
        return all(Played.of(grid, each).rate <= target for each in recordings)

    if meets(1):
        return 1.0
    if not meets(_SCALES[-1]):
        return None
    # Misses do not always rise with the load, since a policy or a scaler may answer it. So come from above.
    failing, passing = next(pair for pair in pairwise(_STRIDES) if meets(_SCALES[pair[1]]))
    scale = _SCALES[bisect_left(_SCALES, True, failing, passing, key=meets)]
    while scale * _HEAVIER < 1 and meets(scale * _HEAVIER):
        scale *= _HEAVIER
    return scale


def _least_latency_us(setting: Setting, recordings: Sequence[Recording], targets: Sequence[float]) -> float:
    """That of the latest fixed start, at the setting's period or a shorter one, that meets each target."""

    def plays(period: int, offset_us: int) -> Callable[[Recording], Played]:
        return lambda recording: Played.of(setting.at_fixed_offset(period, offset_us), recording)

    def fails(period: int, offset_us: int) -> bool:
        played = map(plays(period, offset_us), recordings)
        return any(each.rate > target for each, target in zip(played, targets, strict=True))

    period = setting.machine.max_period
    offsets_us = Family.of(setting.at_fixed_offset(period), {}).values.tolist()
    while period > 1 and not fails(period - 1, 0):
        period -= 1
    # Misses waver as the offset grows, so an early offset may fail where later ones pass. Come from above.
    places = np.linspace(len(offsets_us), 0, _OFFSET_STRIDES + 1).round().astype(int).tolist()
    failing, passing = next(
        pair for pair in pairwise(places) if pair[1] == 0 or not fails(period, offsets_us[pair[1]])
    )
    latest = bisect_left(offsets_us, True, passing + 1, failing, key=lambda each: fails(period, each)) - 1
    latencies_us = [
        each.column("latency_us").mean() for each in map(plays(period, offsets_us[latest]), recordings)
    ]
    return float(np.average(latencies_us, weights=[len(each.loads_us) for each in recordings]))


def _shortened(recording: Recording, stage: int, setting: Setting) -> Recording:
    """A millisecond of the console's time off a stage. Rendering loses it before the kickoff."""
    scale = setting.grid.parameters["gpu_scale" if stage >= GRAPHICS else "cpu_scale"]
    loads_us, columns = recording.loads_us.copy(), [RENDER, KICKOFF] if stage == RENDER else [stage]
    loads_us[:, columns] = np.maximum(loads_us[:, columns] - CUT_US / scale, 0).round()
    return replace(recording, loads_us=loads_us)


def latency_saver(setting: Setting, recordings: Sequence[Recording], target: float) -> Callable[[int], float]:
    """A function from a stage to the latency saved by a millisecond off it, once the offset is fitted again.

    Where offset 0 cannot meet the target, the rate allowed is `fit`'s default: its own, and a little more.
    """
    unpaced = setting.at_fixed_offset(setting.machine.max_period)
    rates = [Played.of(unpaced, each).rate for each in recordings]
    targets = [target if rate <= target else rate + DEFAULT_TARGET for rate in rates]
    now_us = _least_latency_us(setting, recordings, targets)

    def saved_us(stage: int) -> float:
        return now_us - _least_latency_us(
            setting, [_shortened(each, stage, setting) for each in recordings], targets
        )

    return saved_us
