"""The policy that takes a target miss rate and needs no tuning (docs/policies.md, auto)."""

import math

from framepace.kernels.policy import SeenFrame, State


def auto(frame: SeenFrame, state: State, target_miss_rate: float = 0.001) -> float:
    duration_us = min(frame.duration_us, frame.budget_us + frame.interval_us)
    if frame.count == 1:
        state.level_us, state.spread_us = duration_us, 0.1 * duration_us
        state.spreads = 1.3 / math.sqrt(math.sqrt(target_miss_rate))
    error_us = duration_us - state.level_us
    reach_us = 4 * state.spread_us + 50
    clipped_us = min(max(error_us, -reach_us), reach_us)
    state.level_us += 0.3 * clipped_us
    state.spread_us += 0.04 * (abs(clipped_us) - state.spread_us)
    if frame.duration_us <= frame.period * frame.interval_us:
        state.spreads = max(state.spreads * (1 + 0.06 * (frame.missed - target_miss_rate)), 0.5)
    return state.level_us + state.spreads * (state.spread_us + 20)
