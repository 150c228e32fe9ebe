"""The documented rule, lead = measured duration + margin, with each of its estimators."""

from .policy import SeenFrame, State


def tracking_mean(frame: SeenFrame, state: State, margin_us: float = 2000, window: float = 8) -> float:
    return frame.window_mean_us + margin_us


def tracking_max(frame: SeenFrame, state: State, margin_us: float = 2000, window: float = 8) -> float:
    return frame.window_max_us + margin_us


def tracking_quantile(
    frame: SeenFrame, state: State, margin_us: float = 2000, window: float = 8, quantile: float = 0.9
) -> float:
    return frame.window_quantile_us + margin_us


def tracking_ewma(frame: SeenFrame, state: State, margin_us: float = 2000, window: float = 8) -> float:
    weight = 1.0 if frame.count == 1 else 2 / (window + 1)
    state.average_us += weight * (frame.duration_us - state.average_us)
    return state.average_us + margin_us


ESTIMATORS = {
    "mean": tracking_mean,
    "max": tracking_max,
    "quantile": tracking_quantile,
    "ewma": tracking_ewma,
}
