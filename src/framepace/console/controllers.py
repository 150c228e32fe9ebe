"""Calls a study's policy and scaler functions in plain Python, with their inputs worked out from scratch."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from framepace.console.frames import FrameStatistics
from framepace.console.resolution import Resolution
from framepace.kernels.job import Machine, Scaling
from framepace.kernels.limits import FULL_SHARE
from framepace.kernels.policies.policy import ScalerFrame, SeenFrame, State, outline


def _set_fields(frame: SeenFrame | ScalerFrame, **fields: float) -> None:
    for name, value in fields.items():
        setattr(frame, name, float(value))


def _describe(frame: SeenFrame | ScalerFrame, seen: FrameStatistics) -> None:
    """Fill in what both a policy and a scaler know about a past frame."""
    _set_fields(
        frame,
        duration_us=seen.duration_us,
        budget_us=seen.deadline_us - seen.origin_us,
        late=seen.late,
        missed=seen.missed,
        count=seen.frame + 1,
        interval_us=seen.interval_us,
        gpu_us=seen.gpu_us,
        pixel_share=seen.pixel_share,
    )


class Window:
    """The newest durations that a policy has seen, leaving out those over `ignore_over_us`."""

    def __init__(self, length: int, quantile: float, ignore_over_us: float) -> None:
        self._length, self._quantile, self._ignore_over_us = length, quantile, ignore_over_us
        self._durations_us: deque[int] = deque(maxlen=max(length, 3) + 1)

    def add(self, duration_us: int) -> None:
        if not duration_us > self._ignore_over_us:
            self._durations_us.append(duration_us)

    def fields(self, statistic: str) -> dict[str, float]:
        """The fields of `SeenFrame` that belong to a statistic."""
        length, durations_us = self._length, list(self._durations_us)
        held = durations_us[-length:]
        match statistic:
            case "window_mean_us":
                mean_us = sum(held) // max(len(held), 1)
                return {statistic: mean_us, "window_sum_us": sum(held), "window_count": len(held)}
            case "expired_us":
                return {statistic: durations_us[-length - 1] if len(durations_us) > length else 0}
            case "window_max_us":
                return {statistic: max(held)}
            case "window_quantile_us":
                rank = max(math.ceil(round(self._quantile * len(held), 9)), 1)
                return {statistic: sorted(held)[rank - 1]}
            case "window_despiked_max_us":
                padded = (durations_us[:1] * 2 + durations_us)[-max(length, 3) :]
                return {statistic: max(median(padded[at : at + 3]) for at in range(len(padded) - 2))}
        return {}


class PolicyPacer:
    """A policy function, as the standard game's pacer."""

    def __init__(self, machine: Machine, parameters: Sequence[float], offset_us: int) -> None:
        self._machine, self._parameters = machine, parameters
        self._offset_us, self._period = offset_us, machine.period
        self._lead_us = float(machine.period * machine.interval_us - offset_us)
        self._state = State()
        self._statistic, ignore_over_us = "", math.inf
        if machine.policy:
            shape = outline(machine.policy)
            self._statistic = shape.statistic
            if shape.statistic == "window_mean_us":
                named = dict(zip(shape.defaults, parameters, strict=True))
                ignore_over_us = named.get("ignore_over_us", math.inf)
        self._window = Window(machine.window, machine.quantile, ignore_over_us)

    def __call__(self, seen: FrameStatistics | None) -> tuple[int, int]:
        policy, interval_us = self._machine.policy, self._machine.interval_us
        if policy and seen:
            self._window.add(seen.duration_us)
            frame = SeenFrame()
            _describe(frame, seen)
            _set_fields(
                frame, lead_us=self._lead_us, period=self._period, **self._window.fields(self._statistic)
            )
            self._lead_us = float(policy(frame, self._state, *self._parameters))
            self._period = math.floor(min(max(frame.period, 1), self._machine.max_period))
            wanted_us = self._period * interval_us - self._lead_us
            self._offset_us = math.floor(min(max(wanted_us, 0), interval_us - 1))
        return self._offset_us, self._period


def resolution_of(scaling: Scaling) -> Resolution:
    """The first setting of a job's scaling, as the standard game takes it."""
    function, parameters, state = scaling.scaler, scaling.parameters[0].tolist(), State()
    first_share, min_share, fixed_cost_share = (
        int(shares[0]) / FULL_SHARE
        for shares in (scaling.first_share, scaling.min_share, scaling.fixed_cost_share)
    )

    def scaler(seen: FrameStatistics, remaining_us: int | None, last_share: float) -> float:
        assert function
        frame = ScalerFrame()
        _describe(frame, seen)
        _set_fields(
            frame,
            render_to_done_us=seen.done_us - seen.render_start_us,
            remaining_us=math.nan if remaining_us is None else remaining_us,
            last_share=last_share,
            gpu_budget_us=scaling.gpu_budget_us[0],
            min_pixel_share=min_share,
            fixed_cost_share=fixed_cost_share,
        )
        return function(frame, state, *parameters)

    return Resolution(
        scaler=scaler if function else None,
        first_share=first_share,
        min_share=min_share,
        fixed_cost_share=fixed_cost_share,
    )
