"""What a console is built from, and the checks on plain arguments."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import TypeGuard

from framepace.console.constants import CACHES
from framepace.kernels.limits import MAX_BUFFERS, MAX_INTERVAL_US, MAX_LINES, MAX_STAGE_US, MIN_REFRESH_US
from framepace.sweeps.base.errors import InputError, suggest


def within(value: object, low: float, high: float) -> TypeGuard[float]:
    return isinstance(value, Real) and low <= float(value) <= high


def rounded(name: str, value: float, low: int, high: int) -> int:
    """`value` as the nearest int, or an InputError if it is out of range."""
    if not within(value, low, high):
        raise InputError(f"{name} is {value!r}. Give a number from {low:,} to {high:,}.")
    return round(value)


def known_names(kind: str, given: Iterable[str], known: Iterable[str]) -> set[str]:
    """The distinct names in `given`, which may be one bare name."""
    names = {given} if isinstance(given, str) else set(given)
    choices = [str(name) for name in known]
    for name in names.difference(choices):
        raise InputError(f"There is no {kind} called {name!r}. {suggest(str(name), choices)}")
    return names


@dataclass(frozen=True, kw_only=True)
class Display:
    """The display and swap chain.

    Parameters
    ----------
    refresh_hz
        The refresh rate; under variable refresh, the panel's fastest.
    lines
        Scanlines in a refresh, blanking included. An offset is rounded down to a line.
    buffers
        Swap buffers. The default is the largest period set so far, plus 1.
    throttle
        When an origin is withheld: "deadline" or "in_flight". Fixed refresh only.
    tear_percent
        How far into a refresh a late frame may still flip, torn. Fixed refresh only.
    flip_lead_us
        How long before its flip the display needs a frame.
    vrr_min_hz
        The panel's slowest rate. Giving it turns variable refresh on.
    tolerance_us
        Under variable refresh, how much longer than the interval a picture may stay up without a miss.
    """

    refresh_hz: float = 60
    lines: int = 1125
    buffers: int | None = None
    throttle: str = "deadline"
    tear_percent: float = 0
    flip_lead_us: int = 0
    vrr_min_hz: float | None = None
    tolerance_us: int = 2000

    def __post_init__(self) -> None:
        rounded("refresh_hz", self.refresh_hz, 1_000_000 // MAX_INTERVAL_US, 1_000_000 // MIN_REFRESH_US)
        rounded("tear_percent", self.tear_percent, 0, 100)
        known_names("throttle", [self.throttle], ("deadline", "in_flight"))
        object.__setattr__(self, "lines", rounded("lines", self.lines, 1, MAX_LINES))
        for name in ("flip_lead_us", "tolerance_us"):
            object.__setattr__(self, name, rounded(name, getattr(self, name), 0, MAX_STAGE_US))
        if self.buffers is not None:
            object.__setattr__(self, "buffers", rounded("buffers", self.buffers, 2, MAX_BUFFERS))
        if self.vrr_min_hz is None:
            return
        if not within(self.vrr_min_hz, 1, self.refresh_hz):
            raise InputError(f"vrr_min_hz is {self.vrr_min_hz!r}. Give 1 to refresh_hz, {self.refresh_hz:g}.")
        if self.tear_percent or self.throttle != "deadline":
            raise InputError("throttle and tear_percent do not apply with vrr_min_hz. Leave them out.")

    @property
    def refresh_us(self) -> int:
        return round(1e6 / self.refresh_hz)

    @property
    def variable_refresh(self) -> bool:
        return self.vrr_min_hz is not None

    @property
    def longest_wait_us(self) -> int:
        """The longest that the panel can go between two scans."""
        return round(1e6 / (self.vrr_min_hz or self.refresh_hz))

    def scanline_start(self, offset_us: int) -> int:
        """The offset at which a scanline begins.

        Parameters
        ----------
        offset_us
            Any offset within that line.
        """
        line = offset_us * self.lines // self.refresh_us
        return -(-line * self.refresh_us // self.lines)


@dataclass(frozen=True, kw_only=True)
class GpuCosts:
    """What a GPU wait costs. No figures are published, so all are 0 until you supply your own.

    Parameters
    ----------
    pfp_refill_us
        How long the pre-fetch parser takes to refill after a stall.
    ce_refill_us
        How long the constant engine takes to refill after a stall.
    flush_us
        The time to flush each cache, by its name in `CACHES`.
    """

    pfp_refill_us: int = 0
    ce_refill_us: int = 0
    flush_us: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("pfp_refill_us", "ce_refill_us"):
            object.__setattr__(self, name, rounded(name, getattr(self, name), 0, MAX_STAGE_US))
        known_names("cache", self.flush_us, CACHES)
        flush_us = {
            cache: rounded(f"flush_us['{cache}']", self.flush_us.get(cache, 0), 0, MAX_STAGE_US)
            for cache in CACHES
        }
        object.__setattr__(self, "flush_us", flush_us)
