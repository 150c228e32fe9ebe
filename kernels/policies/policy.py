"""What a policy is: a plain function `lead_us = policy(frame, state, **parameters)`.

The kernels compile the function, the console calls it and `export` translates it. Everything else about a
policy is read from its code. This module does not import Numba.
"""

import inspect
from dataclasses import dataclass
from functools import cache

from ..job import PolicyFunction as PolicyFunction
from .bytecode import facts_of, with_helpers

# A policy may read the fields of one statistic, which the kernel then keeps up over a window of frames.
STATISTIC_OF_FIELD = {
    "expired_us": "expired_us",
    "window_mean_us": "window_mean_us",
    "window_sum_us": "window_mean_us",
    "window_count": "window_mean_us",
    "window_max_us": "window_max_us",
    "window_quantile_us": "window_quantile_us",
    "window_despiked_max_us": "window_despiked_max_us",
}


class SeenFrame:
    """The newest frame that a policy may see, and what it knows besides. Every field is a float.

    A policy gets it as its first argument, `frame`. docs/policies.md describes each field.
    """

    duration_us: float  # from origin to done
    budget_us: float  # from origin to deadline
    late: float  # 1 if it flipped after its deadline, else 0
    missed: float  # 1 if the picture before it stayed up too long, else 0
    gpu_us: float  # its graphics time, as scaled, plus its compute time
    pixel_share: float  # 1 without dynamic resolution
    count: float  # frames seen, this one included
    interval_us: float
    lead_us: float  # what the policy returned last time
    period: float  # the period that it last asked for; assign to change it
    expired_us: float  # the duration that has just left the window, or 0
    window_mean_us: float  # rounded down
    window_sum_us: float  # with a parameter `ignore_over_us`, longer durations never enter this window
    window_count: float  # how many durations the sum holds
    window_max_us: float
    window_quantile_us: float  # nearest rank, at the parameter `quantile`
    window_despiked_max_us: float  # the largest median of three neighbours


FRAME_FIELDS = tuple(SeenFrame.__annotations__)


class ScalerFrame:
    """What a resolution scaler knows when rendering starts. Every field is a float, and shares run to 1.

    The first seven describe the same past frame that the policy sees. docs/scaling.md describes each field.
    """

    gpu_us: float  # its graphics time, as scaled, plus its compute time
    pixel_share: float
    duration_us: float  # from origin to done
    budget_us: float  # from origin to deadline
    render_to_done_us: float  # from the start of rendering to done
    late: float
    missed: float
    count: float  # frames seen, this one included
    interval_us: float
    remaining_us: float  # from now to the deadline of the frame in hand
    last_share: float  # the share of the frame before the one in hand
    gpu_budget_us: float  # the study's budget_ms
    min_pixel_share: float
    fixed_cost_share: float


SCALER_FIELDS = tuple(ScalerFrame.__annotations__)


class State:
    """A policy's memory: any attribute that it assigns is a float, and starts at 0."""

    def __getattr__(self, name: str) -> float:
        if name.startswith("__"):  # copy and pickle look for optional methods
            raise AttributeError(name)
        return 0.0

    def __setattr__(self, name: str, value: float) -> None:
        super().__setattr__(name, float(value))


@dataclass(frozen=True)
class PolicyOutline:
    defaults: dict[str, float | None]  # by parameter, in order; None where there is no default
    frame_reads: dict[str, str]  # each of these four maps an attribute to a file and line that uses it
    frame_writes: dict[str, str]
    state_reads: dict[str, str]
    state: dict[str, str]

    @property
    def statistics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(STATISTIC_OF_FIELD.get, self.frame_reads))))

    @property
    def statistic(self) -> str:
        return self.statistics[0] if self.statistics else ""

    @property
    def sets_period(self) -> bool:
        return "period" in self.frame_writes


def outline(function: PolicyFunction) -> PolicyOutline:
    """A policy's parameters, and the attributes that it and its helpers use."""
    return _outline(*with_helpers(function))


@cache
def _outline(function: PolicyFunction, *helpers: PolicyFunction) -> PolicyOutline:
    frame, state, *parameters = inspect.signature(function).parameters.values()
    uses = [use for each in (function, *helpers) for use in facts_of(each.__code__).attributes]
    of_state = [use for use in uses if use.owner in (state.name, "state")]
    # A helper may know the frame by another name.
    of_frame = [
        use
        for use in uses
        if use not in of_state
        and (use.owner in (frame.name, "frame") or use.name in (*FRAME_FIELDS, *SCALER_FIELDS))
    ]
    return PolicyOutline(
        defaults={each.name: None if each.default is each.empty else each.default for each in parameters},
        frame_reads={use.name: use.place for use in of_frame if use.reads},
        frame_writes={use.name: use.place for use in of_frame if use.writes},
        state_reads={use.name: use.place for use in of_state if use.reads},
        state={use.name: use.place for use in of_state if use.writes},
    )
