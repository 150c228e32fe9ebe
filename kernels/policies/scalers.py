"""Resolution scalers in the style of ones that ship (docs/scaling.md has the formulas and their sources)."""

import math

from .policy import ScalerFrame, State

VALVE_LEVEL_RATIO = 1.15


def steps(frame: ScalerFrame, state: State) -> float:
    """Falls a large step at each frame over budget, and rises a small one after five calm frames."""
    if frame.gpu_us > frame.gpu_budget_us:
        state.calm_frames = 0.0
        return frame.last_share - 112 / 1024
    state.calm_frames = state.calm_frames + 1 if 8 * frame.gpu_us < 7 * frame.gpu_budget_us else 0.0
    if state.calm_frames >= 5:
        state.calm_frames = 0.0
        return frame.last_share + 64 / 1024
    return frame.last_share


def unity(frame: ScalerFrame, state: State) -> float:
    """Shrinks the width and height in proportion to an overrun, and grows them slowly."""
    per_budget = 1 / frame.gpu_budget_us
    headroom_us = frame.gpu_budget_us - frame.gpu_us
    rise_us = frame.gpu_us - state.last_gpu_us if frame.count > 1 else 0.0
    state.last_gpu_us = frame.gpu_us
    size = state.size if frame.count > 1 else 1.0  # 0 is the least width and height, and 1 the full
    if headroom_us < 0:
        size += headroom_us * per_budget
        state.credit = 0.0
    elif rise_us > headroom_us:
        size -= rise_us * per_budget
        state.credit = 0.0
    else:
        if rise_us < 0:
            state.credit += 10
        elif (headroom_us > 0.06 * frame.gpu_budget_us) & (rise_us < 0.035 * frame.gpu_budget_us):
            state.credit += 3
        if state.credit >= 360:
            state.credit = 0.0
            size += 0.035 * min(max(0.25 + 1.875 * (headroom_us * per_budget - 0.1), 0.25), 1.0)
    state.size = min(max(size, 0.0), 1.0)
    least_side = math.sqrt(frame.min_pixel_share)
    side = least_side + state.size * (1 - least_side)
    return side * side


def valve(frame: ScalerFrame, state: State) -> float:
    """Moves between fixed levels: down two ahead of an overrun, and up one after three light frames."""
    gpu_us, budget_us = frame.gpu_us, frame.gpu_budget_us
    if frame.count == 1:
        state.level_share = 1.0
        state.last_gpu_us = state.older_gpu_us = gpu_us
    state.held_frames += 1
    expected_us = gpu_us + max(gpu_us - state.last_gpu_us, 0.5 * (gpu_us - state.older_gpu_us))
    over = (gpu_us > 0.9 * budget_us) & (state.held_frames >= 3)
    nearing = (gpu_us > 0.85 * budget_us) & (expected_us > 0.9 * budget_us) & (state.held_frames >= 4)
    light = (max(gpu_us, state.last_gpu_us, state.older_gpu_us) < 0.7 * budget_us) & (state.held_frames >= 5)
    state.older_gpu_us, state.last_gpu_us = state.last_gpu_us, gpu_us

    # The lowest level is the first at or under the least share.
    if (over | nearing) & (state.level_share > frame.min_pixel_share):
        one_down = state.level_share * (1 / VALVE_LEVEL_RATIO)
        two_down = one_down * (1 / VALVE_LEVEL_RATIO)
        state.level_share = two_down if one_down > frame.min_pixel_share else one_down
        state.held_frames = 0.0
    elif light & (state.level_share < 0.99):
        state.level_share = min(state.level_share * VALVE_LEVEL_RATIO, 1.0)
        state.held_frames = 0.0
    return state.level_share
