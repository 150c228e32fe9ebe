"""Axes for rates, which can be zero, and for parameters, which can be names."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike, NDArray

from framepace.fitting.wording import rate_text
from framepace.plots.colours import FAINT, INK, SHADE
from framepace.plots.labels import shorten, tick_text, value_text
from framepace.plots.selection import Floats, Value
from framepace.plots.subplots import Subplots
from framepace.plots.text import SMALL_PT, literal, width_in

_ZERO_LIMIT_EVENTS = 3.7  # the upper 95 % limit on a count of 0
_BAND = 2.0  # the band for zeros spans this factor on either side of them
_MAX_NAMED_TICKS = 12


class RateScale(NamedTuple):
    """A logarithmic scale with a place, below every rate that was seen, for rates of zero."""

    floor: float
    limit: float | None  # the largest upper confidence limit of a zero, 0 if unknown; None without zeros
    event: str

    @classmethod
    def of(
        cls, rates: ArrayLike, upper_limits: ArrayLike = 0.0, target: float | None = None, event: str = "miss"
    ) -> "RateScale":
        seen, upper = np.broadcast_arrays(np.asarray(rates, float), np.asarray(upper_limits, float))
        limits = upper[(seen == 0) & (upper > 0)]
        least = min(seen[seen > 0].min(initial=0.1), limits.min(initial=1) / _ZERO_LIMIT_EVENTS, target or 1)
        return cls(
            float(least) / _BAND / 1.3, float(limits.max(initial=0)) if (seen == 0).any() else None, event
        )

    def place(self, rates: ArrayLike) -> Floats:
        return np.asarray(np.maximum(np.asarray(rates, float), self.floor), float)

    def band(self, rates: ArrayLike, low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
        """Where confidence limits are drawn. A rate of zero has none, since the legend gives its limit."""
        none_seen = np.asarray(rates) == 0
        return self.place(np.where(none_seen, 0, low)), self.place(np.where(none_seen, 0, high))

    def zero_label(self) -> str:
        return f"No {self.event} seen" + (
            f" (rate below {rate_text(float(f'{self.limit:.2g}'))})" if self.limit else ""
        )


def rate_ticks(least: float, greatest: float = 1.0, most: int = 7) -> list[float]:
    decades = range(math.floor(math.log10(greatest)), math.ceil(math.log10(least)) - 1, -1)
    return [10.0**power for power in decades[:: -(-len(decades) // most) or 1]]


def label_rates(axis: Axis, ticks: list[float]) -> None:
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks, [rate_text(tick).removesuffix(" %") for tick in ticks])


def log_rate_axis(panel: Axes, least: float) -> None:
    panel.set(yscale="log", ylim=(least, 1.4))
    label_rates(panel.yaxis, rate_ticks(least))


def draw_rate_axis(
    subplots: Subplots, panel: Axes, along: str, scale: RateScale, target: float | None, top: float = 1.6
) -> None:
    """Makes "x" or "y" a rate axis, with the target and the band of zeros."""
    band = (scale.floor / _BAND, scale.floor * _BAND)
    panel.set(
        **{f"{along}scale": "log", f"{along}lim": (scale.floor if scale.limit is None else band[0], top)}
    )
    most = min(max(int(subplots.room_in(panel)[0] / 0.45), 3), 7) if along == "x" else 7
    label_rates(panel.xaxis if along == "x" else panel.yaxis, rate_ticks(band[1], top, most))
    span, line = (panel.axvspan, panel.axvline) if along == "x" else (panel.axhspan, panel.axhline)
    if target:
        subplots.add_to_legend(
            f"Target, {rate_text(target)}", line(target, color=INK, linewidth=0.8, linestyle="--")
        )
    if scale.limit is not None:
        span(*band, color=SHADE, linewidth=0, zorder=0.6)
        subplots.add_to_legend(scale.zero_label(), Patch(facecolor=SHADE, edgecolor=FAINT, linewidth=0.4))


class Ruler:
    """Where a parameter's values, in order, lie along an axis."""

    def __init__(self, values: NDArray[np.generic], by_value: bool = False) -> None:
        self.values = values
        self.numeric = values.dtype.kind in "iuf"
        self.named = not self.numeric or len(values) <= (1 if by_value else 3)
        self.positions: Floats = np.arange(len(values), dtype=float) if self.named else values.astype(float)
        steps = np.diff(self.positions)
        self.logarithmic = (
            not self.named and 0 < 50 * values[0] <= values[-1] and steps.max() > 10 * steps.min()
        )

    def position(self, value: Value) -> float:
        if not self.numeric:
            names = list(map(str, self.values))
            return names.index(str(value)) if str(value) in names else math.nan
        number, known = float(str(value)), self.values.astype(float)
        return (
            float(np.interp(number, known, self.positions, left=np.nan, right=np.nan))
            if self.named
            else number
        )

    def holds(self, position: float) -> bool:
        edges = self.edges()
        return bool(edges[0] <= position <= edges[-1])

    def edges(self) -> Floats:
        """The bounds of cells centred on the values."""
        if self.named:
            return np.linspace(-0.5, len(self.values) - 0.5, len(self.values) + 1)
        centres = np.log(self.positions) if self.logarithmic else self.positions
        padded = np.pad(centres, 1, "reflect", reflect_type="odd")
        edges = (padded[:-1] + padded[1:]) / 2
        return np.asarray(np.exp(edges) if self.logarithmic else edges, float)

    def draw_ticks(self, panel: Axes, along: str, room_in: float) -> None:
        axis = panel.xaxis if along == "x" else panel.yaxis
        if self.named:
            step = -(-len(self.values) // _MAX_NAMED_TICKS)
            names = [shorten(value_text(value), 24) for value in self.values[::step]]
            crowded = along == "x" and max(width_in(name, SMALL_PT) for name in names) > 0.8 * room_in / len(
                names
            )
            ticks, labels = self.positions[::step], list(map(literal, names))
            if crowded:
                axis.set_ticks(ticks, labels, rotation=40, ha="right", rotation_mode="anchor")
            else:
                axis.set_ticks(ticks, labels)
            panel.set(**{f"{along}lim": (-0.5, len(self.values) - 0.5)})
            return
        if self.logarithmic:
            panel.set(**{f"{along}scale": "log"})
            axis.set_minor_locator(NullLocator())
        else:
            whole = self.values.dtype.kind != "f"
            axis.set_major_locator(
                MaxNLocator(max(int(room_in / 0.55), 3), steps=[1, 2, 2.5, 5], integer=whole)
            )
        axis.set_major_formatter(tick_text)
