"""Frame-by-frame values as plain charts, which Matplotlib and the report's page both draw.

They are reduced to what a picture can show, without losing a spike.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from framepace.plots.selection import Floats

_MAX_POINTS = 700
_TAIL_POINTS = 250


@dataclass(frozen=True)
class Series:
    """One line or set of points. Series with the same label share an entry in the legend."""

    label: str
    colour: str
    x: Floats
    y: Floats
    style: Literal["line", "steps", "points", "misses"] = "line"
    band: tuple[Floats, Floats] | None = None  # the least and greatest y
    width: float = 0.8
    marker: str = "o"  # of points, as Matplotlib names it


@dataclass(frozen=True)
class Panel:
    """One pair of axes. Without a `least_share`, its y axis is linear and starts at 0."""

    series: list[Series]
    x_label: str
    y_label: str
    title: str = ""
    least_share: float | None = None  # the foot of a logarithmic axis of shares
    x_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    """A figure's content. With several rows, each column shares its x axis and each row its y axis."""

    title: str
    note: str
    rows: list[list[Panel]]
    if_empty: str  # what a panel with no series says


def sentences(*parts: str) -> str:
    """Joins those that are not empty."""
    return " ".join(filter(None, parts))


def envelope(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The first x, and the least, mean and greatest y, of each run of frames."""
    starts = np.arange(0, len(y), -(-len(y) // _MAX_POINTS))
    mean = np.add.reduceat(y, starts) / np.diff(starts, append=len(y))
    return x[starts], np.minimum.reduceat(y, starts), mean, np.maximum.reduceat(y, starts)


def thinning_note(frames: int) -> str:
    each = -(-frames // _MAX_POINTS)
    return f"Lines over time are means of {each:,} frames, and bands their range." * (each > 1)


def over_frames(label: str, colour: str, x: ArrayLike, y: ArrayLike, width: float = 0.8) -> Series:
    """A value for each frame, or with many frames their mean and range."""
    at, least, mean, greatest = envelope(np.asarray(x, float), np.asarray(y, float))
    band = (least, greatest) if len(at) < np.size(x) else None
    return Series(label, colour, at, mean, band=band, width=width)


def tail(label: str, colour: str, values: Floats, width: float = 1.2) -> Series:
    """Values in order, against the share of all that are as large: closely spaced at both ends."""
    count = len(values)
    spaced = np.concatenate([np.geomspace(1, count, _TAIL_POINTS), np.linspace(1, count, _TAIL_POINTS)])
    ranks = np.unique(np.rint(spaced).astype(np.int64))[::-1]
    ordered, shares = np.sort(values)[count - ranks], ranks / count
    # The last step drops off the foot of the axis, so that even a constant value leaves a line.
    x, y = np.append(ordered, ordered[-1]), np.append(shares, shares[-1] / 4)
    return Series(label, colour, x, y, "steps", width=width)


def least_share(frames: int) -> float:
    """Where an axis for the tail of so many frames ends."""
    return 0.5 / max(frames, 5)
