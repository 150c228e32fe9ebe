"""The scaler that works with the `auto` policy (docs/scaling.md, auto).

A steady share fits the GPU's time to its budget and to the period. A frame that starts rendering later than
usual gives up pixels from that share, if it would otherwise be at risk.
"""

from .policy import ScalerFrame, State

CLOCK_NOISE_US = 100  # how far a budget that a game measures may be off


def follow_gpu(frame: ScalerFrame, state: State, haste: float) -> None:
    """Keeps the GPU's time at full resolution, and the mean size of the errors in forecasting it."""
    cost = frame.fixed_cost_share + (1 - frame.fixed_cost_share) * frame.pixel_share
    full_us = frame.gpu_us / max(cost, 0.001)
    if frame.count == 1:
        state.full_us, state.gpu_spread_us = full_us, 0.03 * full_us
    error_us, reach_us = full_us - state.full_us, 4 * state.gpu_spread_us + 20
    move_us = min(max(error_us, -reach_us), reach_us)
    # Two frames in a row that are far off on the same side are a new scene; one is a spike.
    beyond_us = error_us - move_us
    state.full_us += error_us if beyond_us * state.beyond_us > 0 else 0.15 * move_us
    state.beyond_us = beyond_us
    state.gpu_spread_us += haste * (abs(move_us) - state.gpu_spread_us)


def follow_period(frame: ScalerFrame, state: State) -> float:
    """The seen frame's budget, rounded up to whole intervals."""
    longer = frame.budget_us > state.period_us + CLOCK_NOISE_US
    shorter = frame.budget_us < state.period_us - frame.interval_us - CLOCK_NOISE_US
    state.period_us += frame.interval_us * (1.0 * longer - shorter)
    return max(state.period_us, frame.budget_us)


def auto_scaler(frame: ScalerFrame, state: State, max_step: float = 0.1, dead_zone: float = 2) -> float:
    """Picks the pixel share of the frame in hand.

    Parameters
    ----------
    max_step
        The most that the share moves from one frame to the next.
    dead_zone
        How much later than usual a frame must be to give up pixels, in mean deviations of the CPU's time.
    """
    haste = max(1 / frame.count, 0.02)
    follow_gpu(frame, state, haste)
    noise_us = state.gpu_spread_us

    # The policy can start a frame as early as offset 0, so the steady share may use the whole period.
    period_us = follow_period(frame, state)
    # Updates are clipped, so that a hitch does not cost pixels for seconds.
    reach_us = 4 * state.other_spread_us + 0.03 * period_us
    if frame.count == 1:
        state.other_us = min(frame.duration_us - frame.gpu_us, 0.5 * period_us)
    move_us = min(frame.duration_us - frame.gpu_us - state.other_us, reach_us)
    state.other_us += haste * move_us
    state.other_spread_us += haste * (abs(move_us) - state.other_spread_us)
    room_us = min(frame.gpu_budget_us, 0.99 * period_us - state.other_us - 3 * state.other_spread_us)
    steady_us = min(room_us - 3 * noise_us, state.full_us)

    # Cuts are measured from the usual slack. Otherwise the policy, which starts frames later until some
    # miss, would spend every pixel on latency.
    slack_us = frame.remaining_us - steady_us
    usual_us = state.slack_us if frame.count > 1 else slack_us
    unusual_us = usual_us - slack_us - dead_zone * state.other_spread_us - noise_us
    state.slack_us = usual_us + haste * max(slack_us - usual_us, -0.2 * period_us)
    overrun_us = min(frame.render_to_done_us - frame.gpu_us, state.other_us) - slack_us
    cut_us = max(min(unusual_us, overrun_us + 4 * noise_us + 200), overrun_us, 0.0)

    # As a fall from 1, so that a frame with time to spare gets exactly the full resolution.
    scaled_us = state.full_us * (1 - frame.fixed_cost_share) + 1
    share = 1 - (state.full_us - steady_us + cut_us) / scaled_us
    step = max(max_step - 0.499 / 1024, 0.0)  # so that rounding to 1024ths cannot pass the limit
    return min(max(share, frame.last_share - step), frame.last_share + step)
