"""The scaler that works with the `auto` policy (docs/scaling.md, auto).

A steady share fits the GPU's time to its budget and to the period. A frame that starts rendering later than
usual gives up pixels from that share, if it would otherwise be at risk.
"""

from .policy import ScalerFrame, State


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
    longer, shorter = (
        frame.budget_us > state.period_us,
        frame.budget_us <= state.period_us - frame.interval_us,
    )
    state.period_us += frame.interval_us * (1.0 * longer - shorter)
    return max(state.period_us, frame.budget_us)


def auto_scaler(frame: ScalerFrame, state: State, max_step: float = 0.1, dead_zone: float = 2) -> float:
    """Picks the pixel share of the frame in hand.

    Parameters
    ----------
    max_step
        The most that the share moves from one frame to the next.
    dead_zone
        How much later than usual a frame must be to give up pixels, in mean deviations of that lateness.
    """
    haste = max(1 / frame.count, 0.02)
    follow_gpu(frame, state, haste)
    noise_us = state.gpu_spread_us

    # The policy can start a frame as early as offset 0, so the steady share may use the whole period.
    period_us = follow_period(frame, state)
    other_us = min(frame.duration_us - frame.gpu_us, period_us)
    state.other_us += haste * (other_us - state.other_us)
    room_us = min(frame.gpu_budget_us, 0.99 * period_us - state.other_us - 3 * state.slack_spread_us)
    steady_us = min(room_us - 3 * noise_us, state.full_us)

    # Cuts are measured from the usual slack. Otherwise the policy, which starts frames later until some
    # miss, would spend every pixel on latency.
    slack_us = frame.remaining_us - steady_us
    lateness_us = state.slack_us - slack_us if frame.count > 1 else 0.0
    state.slack_us = slack_us + (1 - haste) * lateness_us
    unusual_us = lateness_us - dead_zone * state.slack_spread_us - noise_us
    state.slack_spread_us += haste * (min(abs(lateness_us), 0.2 * period_us) - state.slack_spread_us)
    overrun_us = min(frame.render_to_done_us - frame.gpu_us, state.other_us) - slack_us
    cut_us = max(min(unusual_us, overrun_us + 4 * noise_us + 200), overrun_us, 0.0)

    # As a fall from 1, so that a frame with time to spare gets exactly the full resolution.
    scaled_us = state.full_us * (1 - frame.fixed_cost_share) + 1
    share = 1 - (state.full_us - steady_us + cut_us) / scaled_us
    step = max(max_step - 0.499 / 1024, 0.0)  # so that rounding to 1024ths cannot pass the limit
    return min(max(share, frame.last_share - step), frame.last_share + step)
