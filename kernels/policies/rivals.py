"""Pacing rules in the style of ones that ship (docs/policies.md has the formulas and their sources)."""

import math

from .policy import SeenFrame, State


def gdk_sample(
    frame: SeenFrame,
    state: State,
    margin_us: float = math.nan,  # half an interval unless given
    window: float = 8,
    ignore_over_us: float = 100_000,
    min_frames: float = 2,
    reserve_us: float = 100,
    max_period: float = 3,
) -> float:
    # The window leaves out durations over `ignore_over_us`.
    if frame.window_count < max(min(min_frames, window), 1.0):
        return frame.lead_us
    margin = frame.interval_us / 2 if math.isnan(margin_us) else margin_us
    mean_us = frame.window_sum_us / frame.window_count
    lead_us = min(mean_us + margin, max_period * frame.interval_us - reserve_us)
    frame.period = lead_us / frame.interval_us + 1
    return lead_us


def gamescope(
    frame: SeenFrame,
    state: State,
    margin_us: float = 1650,
    initial_us: float = 3000,
    jump_us: float = 825,
    decay: float = 0.98,
) -> float:
    rolling_us = initial_us if frame.count == 1 else state.rolling_us
    if frame.duration_us > rolling_us + jump_us:
        state.rolling_us = frame.duration_us
    else:
        state.rolling_us = decay * rolling_us + (1 - decay) * frame.duration_us
    return state.rolling_us + margin_us


def kwin(
    frame: SeenFrame,
    state: State,
    margin_us: float = 2500,
    mean_time_us: float = 500_000,
    variance_time_us: float = 6_000_000,
    deviations: float = 2,
) -> float:
    mean_weight = min(max(frame.interval_us / mean_time_us, 0.01), 1.0)
    variance_weight = min(max(frame.interval_us / variance_time_us, 0.001), 0.1)
    excess_us = max(frame.duration_us - state.mean_us, 0.0)
    state.spread_us = max(excess_us, state.spread_us + variance_weight * (excess_us - state.spread_us))
    state.mean_us += mean_weight * (frame.duration_us - state.mean_us)
    return state.mean_us + deviations * state.spread_us + margin_us


def mutter(
    frame: SeenFrame, state: State, margin_us: float = 1000, hold_us: float = 1_000_000, decay: float = 0.5
) -> float:
    state.recent_us = max(state.recent_us, frame.duration_us)
    state.frames += 1
    if state.frames + 0.5 > hold_us / frame.interval_us:
        state.lasting_us = max(state.recent_us, decay * state.lasting_us + (1 - decay) * state.recent_us)
        state.recent_us = state.frames = 0.0
    return max(state.recent_us, state.lasting_us) + margin_us


def dxvk(frame: SeenFrame, state: State, margin_us: float = 1000, window: float = 7) -> float:
    return frame.window_despiked_max_us + margin_us


def chromium(
    frame: SeenFrame, state: State, margin_us: float = 1000, window: float = 60, quantile: float = 0.9
) -> float:
    return frame.window_quantile_us + margin_us
