"""Frame-by-frame values, reduced to what a picture can show without losing a spike."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

_MAX_POINTS = 700
_TAIL_POINTS = 250

Values = NDArray[Any]


def envelope(x: Values, y: Values) -> tuple[Values, Values, Values, Values]:
    """The first x, and the least, mean and greatest y, of each run of frames."""
    starts = np.arange(0, len(y), -(-len(y) // _MAX_POINTS))
    mean = np.add.reduceat(y, starts) / np.diff(starts, append=len(y))
    return x[starts], np.minimum.reduceat(y, starts), mean, np.maximum.reduceat(y, starts)


def thinning_note(frames: int) -> str:
    each = -(-frames // _MAX_POINTS)
    return f"Lines over time are means of {each:,} frames, and bands their range." * (each > 1)


def draw_series(panel: Axes, x: Values, y: Values, colour: str, width: float = 0.8) -> None:
    at, least, mean, greatest = envelope(x, y)
    if len(at) < len(x):
        panel.fill_between(at, least, greatest, color=colour, alpha=0.3, linewidth=0)
    panel.plot(at, mean, color=colour, linewidth=width, marker="." if len(at) < 30 else "")


def tail(values: Values) -> tuple[Values, Values]:
    """Values in order, and the share of all that are as large: closely spaced at both ends."""
    count = len(values)
    spaced = np.concatenate([np.geomspace(1, count, _TAIL_POINTS), np.linspace(1, count, _TAIL_POINTS)])
    ranks = np.unique(np.rint(spaced).astype(np.int64))[::-1]
    return np.sort(values)[count - ranks], ranks / count


def draw_tail(panel: Axes, values: Values, colour: str, width: float = 1.2) -> None:
    ordered, shares = tail(values)
    # The last step drops off the foot of the axis, so that even a constant value leaves a line.
    steps = np.append(ordered, ordered[-1]), np.append(shares, shares[-1] / 4)
    panel.step(*steps, where="pre", color=colour, linewidth=width)
