"""The scaler that works with the `auto` policy (docs/scaling.md, auto)."""

from .policy import ScalerFrame, State


def auto_scaler(frame: ScalerFrame, state: State, max_step: float = 0.05) -> float:
    """Fits the GPU's time to its budget, and to the time that this frame has left."""
    scaled = 1 - frame.fixed_cost_share
    cost = frame.fixed_cost_share + scaled * frame.pixel_share
    full_us = frame.gpu_us / max(cost, 0.001)
    state.full_us += (1.0 if frame.count == 1 else 0.25) * (full_us - state.full_us)
    allowed_us = min(frame.gpu_budget_us, frame.remaining_us - frame.render_to_done_us + frame.gpu_us)
    share = (0.85 * allowed_us / (state.full_us + 1) - frame.fixed_cost_share) * (1 / max(scaled, 0.001))
    return min(max(share, frame.last_share - max_step), frame.last_share + 0.25 * max_step)
