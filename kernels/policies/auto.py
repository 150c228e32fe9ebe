"""The policy that takes a target miss rate and needs no tuning (docs/policies.md, auto).

The lead is a forecast of the duration, plus the upper tail of the forecast's errors, plus whatever it has
taken to hold the miss rate. The *spread* is the mean size of those errors. The
constants come from a numerical search on the tuning workloads (docs/policies.md, The race).
"""

from .policy import SeenFrame, State

LOADING_US = 100_000  # a frame that overruns by this much says nothing about the next
FULL_ALERT = 100.0


def clipped(value: float, reach: float) -> float:
    return min(max(value, -reach), reach)


def rarity_of(target: float) -> float:
    """About 0 at a target of 1 %, 1.2 at 0.1 % and 2.6 at 0.01 %: like a logarithm, in plain arithmetic."""
    return 1.5 / (1 + 50 * target) + 1.64 / (1 + 1000 * target) + 2.3 / (1 + 20_000 * target) - 1.16


def steer_caution(
    frame: SeenFrame, state: State, target: float, least_period: float, savable: float
) -> float:
    """Raises `caution` at each savable miss, and lets it sink otherwise. Returns as much of it as applies."""
    # Other misses use up most of the allowance, so that the total stays near the target.
    owed = min(state.owed_misses + max(frame.missed - savable, 0.0), 64.0)
    repaid = min(owed, 0.85 * target)
    state.owed_misses = owed - repaid
    # At the shortest lead that the period allows, frames that make it say nothing about a shorter one.
    allowance = target - repaid if frame.lead_us > (least_period - 1) * frame.interval_us else 0.0
    rarity = rarity_of(target)
    step = 0.011 + 0.29 * rarity * rarity + 0.45 / (1.6 + frame.count * target)
    least = -1.2 if state.growth > 1 else -6.2  # a light scene earns little boldness for a heavy one
    caution = max(state.caution + step * (savable - allowance), least)
    # Once no frame has needed the margin for about 1 / target frames, it is let go. So it cannot ratchet.
    applied = min(caution, max(state.alert, 1.3))
    state.caution = caution + min(2 * target, 1.0) * (applied - caution)
    return applied


def follow_level(state: State, duration_us: float, haste: float) -> float:
    """Moves the forecast. Returns the error, in spreads, of the one made two frames ago for this frame."""
    spread_us, surprise_us = state.spread_us, duration_us - state.level_us
    per_spread = 1 / spread_us
    error = clipped((duration_us - state.last_level_us) * per_spread, 5.1)
    surprise = clipped(surprise_us * per_spread, 8)

    # Two frames in a row that are far off on the same side are a new scene; one is a spike.
    agreed_us = max(min(surprise_us, state.surprise_us), min(max(surprise_us, state.surprise_us), 0.0))
    jumped = abs(agreed_us) > 4.2 * spread_us
    jump_us = agreed_us if jumped else 0.0

    # The gain descends the squared errors one and two frames ahead. The second is the one that counts, but
    # alone it would follow frames that alternate. `slope` is how much the level moves with the gain.
    descent = 1.3 * surprise * state.slope + error * state.last_slope
    gain = state.gain + (0.0066 + 0.25 * haste) * (state.gain + 0.022) * descent
    state.gain = min(max(gain, 0.0066 + 0.45 * haste), 0.8)
    state.last_slope = state.slope
    state.slope = 0.0 if jumped else (1 - state.gain) * state.slope + surprise

    state.growth = 1 + jump_us / (state.level_us + 1500)  # a heavier scene varies more
    state.unrest_us += 0.015 * max(jump_us, 0.0)
    state.last_level_us = state.level_us + jump_us
    state.level_us = state.last_level_us + (0.0 if jumped else state.gain * spread_us * surprise)
    state.surprise_us = 0.0 if jumped else surprise_us
    return error


def follow_errors(state: State, error_us: float, error: float, haste: float) -> None:
    """Keeps the spread, a threshold that few errors pass, their mean excess, and the excess of late."""
    spread_us, excess_us = state.spread_us, state.excess_us
    over_us = min(max(error_us - state.threshold_us, 0.0), 4.9 * spread_us)
    threshold_us = state.threshold_us + min(0.065 + 11 * haste, 1.0) * (over_us - 0.13 * excess_us)
    state.threshold_us = state.growth * min(threshold_us, 1.5 * spread_us)
    excess_us += min(0.0039 + 6.8 * haste, 1.0) * (over_us - excess_us) if over_us > 0 else 0.0
    state.excess_us = state.growth * excess_us
    state.unrest_us += 0.076 * (over_us - state.unrest_us)
    state.spread_us = max(state.growth * spread_us * (1 + (0.025 + 0.98 * haste) * (abs(error) - 1)), 10.0)


def safe_lead_us(
    frame: SeenFrame, state: State, target: float, least_period: float, most_period: float
) -> float:
    """The lead that holds the target. It leaves the part of it that is margin in `state.margin_us`."""
    longest_us = most_period * frame.interval_us
    if frame.count == 1:
        state.level_us = state.last_level_us = min(frame.duration_us, longest_us)
        state.spread_us = 0.25 * state.level_us + 10
        state.threshold_us, state.excess_us = 1.7 * state.spread_us, 0.66 * state.spread_us
        state.gain = 0.22
    duration_us = state.level_us if frame.duration_us > longest_us + LOADING_US else frame.duration_us
    # Late frames that do not miss count a little: above the frame rate, a display can show every frame late.
    savable = frame.late * max(frame.missed, 0.15) if frame.duration_us <= longest_us else 0.0
    caution = steer_caution(frame, state, target, least_period, savable)

    # A spike may be the first frame of a heavier scene, so the next request covers another like it.
    reach_us = 13 * state.spread_us
    spike_us = duration_us + reach_us if duration_us - state.level_us > reach_us else 0.0
    error_us = duration_us - state.last_level_us
    haste = 1 / (frame.count + 1)
    error = follow_level(state, duration_us, haste)
    follow_errors(state, error_us, error, haste)

    rarity, alarm = rarity_of(target), max(caution, 0.0)
    tail_us = state.threshold_us + (1.1 + 1.2 * rarity) * state.unrest_us
    tail_us += (2.4 + 2.1 * rarity + caution) * (state.excess_us + 0.046 * state.spread_us)
    # A miss costs an interval of latency, so even the steadiest load is worth a little margin.
    least_us = (170 + 54 * rarity) * (0.2 + 1.8 * frame.interval_us / (frame.interval_us + 42_000))
    # No multiple of a small spread covers spikes and steps, so misses that keep coming buy plain time.
    state.margin_us = tail_us + least_us + alarm * (15 + 420 * alarm)
    needed = (error_us > 0.6 * state.margin_us) | (savable > 0)
    state.alert = FULL_ALERT if needed else state.alert - 1.05 * FULL_ALERT * target
    return max(state.level_us + state.margin_us, spike_us)


def choose_period(frame: SeenFrame, state: State, target: float) -> None:
    """A longer period costs a miss to enter, so it is left only once it has cost more in latency."""
    lead_us, period_us = state.level_us + state.margin_us, frame.period * frame.interval_us
    rarity = rarity_of(target)
    forgone_us = max(state.forgone_us + (period_us - frame.interval_us - lead_us), 0.0)
    shorter = forgone_us > frame.interval_us * (4 + 14 * rarity * rarity)
    state.forgone_us = 0.0 if shorter else forgone_us
    # Until a frame is late, most of the margin may go unmet.
    longer = lead_us - 0.81 * (1 - frame.late) * state.margin_us > period_us
    frame.period = max(frame.period + longer - shorter, state.least_period)


def auto(frame: SeenFrame, state: State, target_miss_rate: float = 0.001, max_period: float = 1) -> float:
    """Picks the lead, and a period from the one that it starts at up to `max_period`."""
    if frame.count == 1:
        state.least_period = frame.period
    least_period = state.least_period
    lead_us = safe_lead_us(frame, state, target_miss_rate, least_period, max(max_period, least_period))
    choose_period(frame, state, target_miss_rate)
    return lead_us


def auto_at_one_period(
    frame: SeenFrame, state: State, target_miss_rate: float = 0.001, max_period: float = 1
) -> float:
    """`auto`, where `max_period` leaves it no choice of period."""
    return safe_lead_us(frame, state, target_miss_rate, frame.period, frame.period)
