"""The policy that takes a target miss rate and needs no tuning (docs/policies.md, auto).

The lead is a forecast of the duration, plus the upper tail of the forecast's errors, plus whatever it has
taken to hold the miss rate. The constants were chosen on the tuning workloads of benchmarks/workloads.py.
"""

from .policy import SeenFrame, State


def clipped(value: float, reach: float) -> float:
    return min(max(value, -reach), reach)


def steer_caution(frame: SeenFrame, state: State, target: float, rarity: float) -> None:
    """Raises `caution` at each miss that an earlier origin would have saved, and lets it sink otherwise."""
    longest_us = frame.period * frame.interval_us
    savable = (frame.duration_us > frame.budget_us) * (frame.duration_us <= longest_us)
    unsavable = max(frame.missed - savable, 0.0)
    # Other misses use up to two thirds of the allowance, so that the total stays near the target.
    owed = min(state.owed_misses + unsavable, 64.0)
    repaid = min(owed, 2 / 3 * target)
    state.owed_misses = owed - repaid
    # At the shortest lead that the period allows, frames that make it say nothing about a shorter one.
    allowance = (target - repaid) * (frame.lead_us > longest_us - frame.interval_us)
    step = 0.01 + 0.06 * rarity * rarity + 1.3 / (2.5 + frame.count * target)
    state.caution = max(state.caution + step * (savable - allowance), -1.5)


def follow_level(state: State, duration_us: float, haste: float) -> float:
    """Moves the forecast. Returns the error of the one that was made two frames ago, for this frame."""
    spread_us, surprise_us = state.spread_us, duration_us - state.level_us
    move_us, last_move_us = clipped(surprise_us, 8 * spread_us), clipped(state.surprise_us, 8 * spread_us)
    last_level_us = state.level_us - state.gain * last_move_us
    swing_us = last_level_us - state.mean_us
    error_us = duration_us - state.mean_us - state.persistence * swing_us

    # Two frames in a row that are far off on the same side are a new scene; one is a spike.
    left_us = state.surprise_us - state.gain * last_move_us
    agreed_us = max(min(surprise_us, left_us), min(max(surprise_us, left_us), 0.0))
    jumped = abs(agreed_us) > 3.6 * spread_us
    jump_us = agreed_us * jumped

    # Gain and persistence descend the squared error. `slope_us` is how much the level moves with the gain.
    per_variance = 1 / (spread_us * spread_us)
    gain = state.gain + 0.0075 * (state.gain + 0.025) * clipped(move_us * state.slope_us * per_variance, 3.0)
    state.gain = min(max(gain, 0.02), 1.0)
    state.slope_us = (1 - state.gain) * state.slope_us + (0.0 if jumped else move_us)
    persistence = state.persistence + 0.0025 * clipped(error_us * swing_us * per_variance, 3.0)
    state.persistence = min(max(persistence, 0.0), 1.0)

    # A heavier scene varies more.
    growth = 1 + jump_us / (state.level_us + 1000)
    state.spread_us *= growth
    state.threshold_us *= growth
    state.excess_us *= growth
    state.level_us += jump_us if jumped else state.gain * move_us
    state.mean_us += jump_us + (0.006 + haste) * (state.level_us - jump_us - state.mean_us)
    state.surprise_us = 0.0 if jumped else surprise_us
    return error_us


def follow_errors(state: State, error_us: float, haste: float) -> None:
    """Keeps the errors' mean size, a threshold that about 15 % of them pass, and their mean excess."""
    spread_us, excess_us = state.spread_us, state.excess_us
    over_us = min(max(error_us - state.threshold_us, 0.0), 1.5 * excess_us + 0.2 * spread_us + 15)
    threshold_us = state.threshold_us + min(0.1 + 16 * haste, 1.0) * (over_us - 0.15 * excess_us)
    state.threshold_us = min(threshold_us, 2.5 * spread_us)
    excess_us += (over_us > 0) * min(0.0065 + 6 * haste, 1.0) * (over_us - excess_us)
    spread_us += (0.025 + haste) * (min(abs(error_us), 8 * spread_us) - spread_us)
    state.spread_us, state.excess_us = max(spread_us, 10.0), max(excess_us, 1.0)


def safe_lead_us(frame: SeenFrame, state: State, target_miss_rate: float, longest_us: float) -> float:
    duration_us = min(frame.duration_us, longest_us + frame.interval_us)
    if frame.count == 1:
        state.level_us = state.mean_us = min(duration_us, longest_us)
        state.spread_us = state.threshold_us = 0.12 * state.level_us + 10
        state.excess_us = 0.5 * state.spread_us
        state.gain, state.persistence = 0.44, 0.8
    rarity = 0.002 / (target_miss_rate + 0.002)
    steer_caution(frame, state, target_miss_rate, rarity)
    if frame.duration_us > longest_us + 100_000:  # loading, which says nothing about the next frame
        return frame.lead_us

    # A spike may be the first frame of a heavier scene, so the next request covers another like it.
    reach_us = 8 * state.spread_us
    spike_us = duration_us + reach_us if duration_us > state.level_us + reach_us else 0.0
    haste = 1 / (frame.count + 1)
    error_us = follow_level(state, duration_us, haste)
    follow_errors(state, error_us, haste)

    forecast_us = state.mean_us + state.persistence * (state.level_us - state.mean_us)
    tail_us = state.threshold_us + (3.75 + 0.6 * rarity + state.caution) * (state.excess_us + 60)
    # No multiple of a small spread covers spikes and steps, so misses that keep coming buy plain time.
    alarm = max(state.caution, 0.0)
    return max(forecast_us + tail_us + 0.19 * alarm * alarm * (forecast_us + 4000), spike_us)


def auto_at_one_period(
    frame: SeenFrame, state: State, target_miss_rate: float = 0.001, max_period: float = 1
) -> float:
    return safe_lead_us(frame, state, target_miss_rate, frame.period * frame.interval_us)


def auto(frame: SeenFrame, state: State, target_miss_rate: float = 0.001, max_period: float = 1) -> float:
    if frame.count == 1:
        state.least_period = frame.period
    longest_us = max(max_period, state.least_period) * frame.interval_us
    lead_us = safe_lead_us(frame, state, target_miss_rate, longest_us)
    state.peak_us = max(lead_us, state.peak_us + 0.01 * (lead_us - state.peak_us))
    frame.period = max(state.peak_us / frame.interval_us + 1, state.least_period)
    return lead_us
