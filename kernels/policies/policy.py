"""What a policy is: a plain function `lead_us = policy(frame, state, **parameters)`.

The kernels compile the function, the console calls it and `export` translates it. Everything else about a
policy is read from its code. This module does not import Numba.
"""

import dis
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from types import FunctionType
from typing import NamedTuple

PolicyFunction = Callable[..., float]

# A policy may read one of these; the kernel then keeps it up over the last `window` frames seen.
STATISTICS = (
    "",
    "expired_us",
    "window_mean_us",
    "window_max_us",
    "window_quantile_us",
    "window_despiked_max_us",
)


class SeenFrame:
    """The newest frame that a policy may see, and what it knows besides. Every field is a float."""

    duration_us: float  # from origin to done
    budget_us: float  # from origin to deadline
    late: float  # 1 if it flipped after its deadline, else 0
    missed: float  # 1 if the picture before it stayed up too long, else 0
    count: float  # frames seen, this one included
    interval_us: float
    lead_us: float  # what the policy returned last time
    period: float  # the period that it last asked for; assign to change it
    expired_us: float  # the duration that has just left the window, or 0
    window_mean_us: float  # rounded down
    window_max_us: float
    window_quantile_us: float  # nearest rank, at the parameter `quantile`
    window_despiked_max_us: float  # the largest median of three neighbours


FRAME_FIELDS = tuple(SeenFrame.__annotations__)


class ScalerFrame:
    """What a resolution scaler knows when rendering starts. Every field is a float, and shares run to 1.

    The first seven describe the same past frame that the policy sees.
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


class AttributeUse(NamedTuple):
    owner: str
    name: str
    reads: bool
    writes: bool
    place: str  # file and line


@dataclass(frozen=True)
class PolicyOutline:
    defaults: dict[str, float | None]  # by parameter, in order; None where there is no default
    frame_reads: dict[str, str]  # each of these four maps an attribute to a file and line that uses it
    frame_writes: dict[str, str]
    state_reads: dict[str, str]
    state: dict[str, str]

    @property
    def statistics(self) -> tuple[str, ...]:
        return tuple(name for name in self.frame_reads if name in STATISTICS)

    @property
    def statistic(self) -> str:
        return self.statistics[0] if self.statistics else ""

    @property
    def sets_period(self) -> bool:
        return "period" in self.frame_writes


def with_helpers(function: PolicyFunction) -> list[PolicyFunction]:
    """The function, and the plain functions that it calls by name, however indirectly."""
    found = [function]
    for caller in found:
        for name in caller.__code__.co_names:
            if isinstance(helper := caller.__globals__.get(name), FunctionType) and helper not in found:
                found.append(helper)
    return found


def attribute_uses(function: PolicyFunction) -> Iterator[AttributeUse]:
    """Each `variable.attribute` in a function. It is read from bytecode, so that notebooks work too."""
    steps = [step for step in dis.get_instructions(function) if step.opname != "EXTENDED_ARG"]
    for before, previous, step in zip(steps, steps[1:], steps[2:], strict=False):
        updated = previous.opname == "COPY"  # `x.name += ...` names its owner only where it reads
        source = before if updated else previous
        if step.opname in ("LOAD_ATTR", "STORE_ATTR") and re.search("LOAD_(FAST|DEREF)", source.opname):
            # From Python 3.13, one instruction may load two variables.
            owner = source.argval[-1] if isinstance(source.argval, tuple) else source.argval
            line = step.positions and step.positions.lineno
            loaded = step.opname == "LOAD_ATTR"
            place = f"{function.__code__.co_filename}, line {line}"
            yield AttributeUse(owner, step.argval, loaded, updated or not loaded, place)


def outline(function: PolicyFunction) -> PolicyOutline:
    """A policy's parameters, and the attributes that it and its helpers use."""
    return _outline(*with_helpers(function))


@cache
def _outline(function: PolicyFunction, *helpers: PolicyFunction) -> PolicyOutline:
    frame, state, *parameters = inspect.signature(function).parameters.values()
    uses = [use for each in (function, *helpers) for use in attribute_uses(each)]
    of_state = [use for use in uses if use.owner in (state.name, "state")]
    # A helper may know the frame by another name.
    of_frame = [
        use
        for use in uses
        if use not in of_state and (use.owner in (frame.name, "frame") or use.name in FRAME_FIELDS)
    ]
    return PolicyOutline(
        defaults={each.name: None if each.default is each.empty else each.default for each in parameters},
        frame_reads={use.name: use.place for use in of_frame if use.reads},
        frame_writes={use.name: use.place for use in of_frame if use.writes},
        state_reads={use.name: use.place for use in of_state if use.reads},
        state={use.name: use.place for use in of_state if use.writes},
    )
