"""Dynamic resolution for the standard game."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from framepace.console.frames import FrameStatistics
from framepace.console.settings import within
from framepace.kernels.limits import FULL_SHARE
from framepace.sweeps.base.errors import InputError

Scaler = Callable[[FrameStatistics, int | None, float], float]


def in_1024ths(share: float) -> int:
    return math.floor(share * FULL_SHARE + 0.5)


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """How the standard game picks its pixel share, and what that does to its graphics load.

    Parameters
    ----------
    scaler
        `scaler(statistics, remaining_us, last_share)` returns the share of a frame that is about to render.
        It sees the same past frame as the pacer, and is not called until there is one. `remaining_us` is
        the time to the deadline, or None in a frame whose origin is still to come. Without a scaler the
        share never changes.
    first_share
        The share until the scaler has been called.
    min_share
        The scaler's result is held between this and 1, and rounded to a 1024th.
    fixed_cost_share
        The part of the graphics load that does not shrink with the pixels.
    """

    scaler: Scaler | None = None
    first_share: float = 1
    min_share: float = 0.5
    fixed_cost_share: float = 0.375

    def __post_init__(self) -> None:
        for name in ("first_share", "min_share", "fixed_cost_share"):
            if not within(getattr(self, name), 0, 1):
                raise InputError(f"{name} is {getattr(self, name)!r}. Give a number from 0 to 1.")

    def share(self, seen: FrameStatistics | None, remaining_us: int | None, last_share: float) -> float:
        """The pixel share of the frame that is about to render.

        Parameters
        ----------
        seen
            The past frame that the scaler may see, or None if there is none yet.
        remaining_us
            The time until this frame's deadline, or None if that is not known.
        last_share
            The share of the frame before.
        """
        if self.scaler is None or seen is None:
            return in_1024ths(self.first_share) / FULL_SHARE
        wanted = self.scaler(seen, remaining_us, last_share)
        if math.isnan(wanted):
            raise InputError(f"The scaler returned NaN on seeing frame {seen.frame}. Return a pixel share.")
        return in_1024ths(min(max(wanted, self.min_share), 1)) / FULL_SHARE

    def graphics_us(self, full_resolution_us: int, share: float) -> int:
        """A graphics load at a pixel share.

        Parameters
        ----------
        full_resolution_us
            The load with every pixel rendered.
        share
            The share of the pixels, up to 1.
        """
        fixed = in_1024ths(self.fixed_cost_share)
        cost = fixed + (FULL_SHARE - fixed) * in_1024ths(share) // FULL_SHARE
        return full_resolution_us * cost // FULL_SHARE
