"""The parameters that all of a job's lanes share, with their defaults."""

from typing import Any

from framepace.kernels.job import Machine
from framepace.kernels.policies.catalogue import AT_ONE_PERIOD
from framepace.kernels.policies.policy import outline

from .parameters import Parameters, job_fields, value_of
from .policy_kinds import function_of
from .tables import LINES, Display, Frame
from .timing import Timing, timing_of


def timing_in(values: Parameters) -> Timing:
    return timing_of(values["fps"], values["refresh_hz"], value_of(values, "display", "vrr_min_hz"))


def machine_of(values: Parameters) -> Machine:
    """`values` has one value for each shared key."""
    timing = timing_in(values)
    policy = function_of(values["kind"], values.get("estimator"))
    shape = outline(policy) if policy else None
    values = {**(shape.defaults if shape else {}), **values}
    period = values["period"]
    max_period = max(period, int(values["max_period"])) if shape and shape.sets_period else period
    if policy and max_period == period:
        policy = AT_ONE_PERIOD.get(policy, policy)
    declared: dict[str, Any] = job_fields(values, timing, "shared", Display, Frame)
    return Machine(
        refresh_us=timing.refresh_us,
        interval_us=timing.interval_us,
        longest_wait_us=timing.longest_wait_us,
        lines=values["lines"] or LINES[values["resolution"] or "1080p"],
        period=period,
        max_period=max_period,
        buffers=values["buffers"] or max_period + 1,
        early_starts=values["early_start_ms"] is not None,
        policy=policy,
        window=int(values["window"]) if shape and shape.statistic else 0,
        quantile=values["quantile"] if shape and shape.statistic == "window_quantile_us" else 0.0,
        **declared,
    )
