"""GPU memory, and the commands that a queue holds."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from framepace.console.constants import Compare

COMPARISONS: dict[Compare, Callable[[int, int], bool]] = {
    Compare.NEVER: lambda value, reference: False,
    Compare.LESS: operator.lt,
    Compare.EQUAL: operator.eq,
    Compare.LESS_EQUAL: operator.le,
    Compare.GREATER: operator.gt,
    Compare.NOT_EQUAL: operator.ne,
    Compare.GREATER_EQUAL: operator.ge,
    Compare.ALWAYS: lambda value, reference: True,
}


class Cell:
    """A fence or a 32-bit word, with the time of each value that it has held."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.history = [(0, 0)]

    @property
    def value(self) -> int:
        return self.history[-1][1]

    def store(self, time_us: int, value: int) -> None:
        self.history.append((time_us, value))


class Work(NamedTuple):
    duration_us: int


class Store(NamedTuple):
    cell: Cell
    value: int


class TakeUp(NamedTuple):
    """Opens a frame, once it has a swap buffer."""

    frame: int


class MarkStart:
    """Moves the start that the trace shows for this queue."""


class EndFrame:
    """Queued by the present."""


@dataclass(frozen=True)
class Stall:
    """Any of the three waits."""

    call_name: str
    cell: Cell
    compare: Compare
    reference: int
    mask: int | None
    refill_us: int
    flush_us: int = 0

    def accepts(self, value: int) -> bool:
        return COMPARISONS[self.compare](value if self.mask is None else value & self.mask, self.reference)

    def resume_us(self, now_us: int) -> int:
        """When the queue goes on, given that the condition holds now."""
        met_us = now_us
        for since_us, value in reversed(self.cell.history):
            if not self.accepts(value) or met_us + self.refill_us <= now_us:
                break
            met_us = since_us
        refilled_us = met_us + self.refill_us if met_us else 0
        return max(now_us, refilled_us) + self.flush_us

    def describe(self) -> str:
        masked = "" if self.mask is None else f" & {self.mask:#x}"
        return (
            f"{self.call_name}, waiting for {self.cell.label}{masked} to be {self.compare} {self.reference}; "
            f"it holds {self.cell.value}"
        )


Command = Work | Store | Stall | TakeUp | MarkStart | EndFrame
