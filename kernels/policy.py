"""What a policy is: a plain function `lead_us = policy(frame, state, **parameters)`.

The kernels compile the function, the console calls it and `export` translates it. Everything else about a
policy is read from its code. This module does not import Numba.
"""

import dis
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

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


class State:
    """A policy's memory: any attribute that it assigns is a float, and starts at 0."""

    def __getattr__(self, name: str) -> float:
        return 0.0

    def __setattr__(self, name: str, value: float) -> None:
        super().__setattr__(name, float(value))


@dataclass(frozen=True)
class PolicyOutline:
    defaults: dict[str, float | None]  # by parameter, in order; None where there is no default
    frame_reads: tuple[str, ...]
    frame_writes: tuple[str, ...]
    state_reads: tuple[str, ...]
    state: tuple[str, ...]

    @property
    def statistics(self) -> tuple[str, ...]:
        return tuple(name for name in self.frame_reads if name in STATISTICS)

    @property
    def statistic(self) -> str:
        return self.statistics[0] if self.statistics else ""

    @property
    def sets_period(self) -> bool:
        return "period" in self.frame_writes


@cache
def outline(function: PolicyFunction) -> PolicyOutline:
    """Reads a policy's parameters and the attributes it uses, from bytecode, so notebooks work too."""
    frame, state, *parameters = inspect.signature(function).parameters.values()
    reads: dict[str, dict[str, None]] = {frame.name: {}, state.name: {}}
    writes: dict[str, dict[str, None]] = {frame.name: {}, state.name: {}}
    instructions = [step for step in dis.get_instructions(function) if step.opname != "EXTENDED_ARG"]
    updating: list[tuple[str, str]] = []  # `x.name += ...` names its owner only where it reads
    for (before, previous), step in zip(
        pairwise([instructions[0], *instructions]), instructions[1:], strict=False
    ):
        source = before if previous.opname == "COPY" else previous
        owner = source.argval[-1] if isinstance(source.argval, tuple) and source.argval else source.argval
        if step.opname == "STORE_ATTR" and previous.opname == "SWAP" and updating:
            owner, name = updating.pop()
            writes[owner][name] = None
        elif "LOAD_FAST" in source.opname and owner in reads and step.opname in ("LOAD_ATTR", "STORE_ATTR"):
            (reads if step.opname == "LOAD_ATTR" else writes)[owner][step.argval] = None
            if previous.opname == "COPY":
                updating.append((owner, step.argval))
    return PolicyOutline(
        defaults={each.name: None if each.default is each.empty else each.default for each in parameters},
        frame_reads=tuple(reads[frame.name]),
        frame_writes=tuple(writes[frame.name]),
        state_reads=tuple(reads[state.name]),
        state=tuple(writes[state.name]),
    )
