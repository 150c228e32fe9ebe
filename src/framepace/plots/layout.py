"""Places panels from the sizes of their labels. Matplotlib's layout engines would double a figure's cost."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from framepace.plots.text import LABEL_PT, SMALL_PT, height_in, width_in

WIDTH_IN = 7.0  # the text width of a two-column paper
EDGE_IN = 0.08
BAR_IN = 0.5  # a colour bar with its labels
_TICK_IN, _PAD_IN, _RIGHT_IN = 0.09, 0.05, 0.17


class Margins(NamedTuple):
    """Beside one panel, in inches."""

    left: float
    bottom: float
    top: float
    overhang: float  # how far slanted names reach to the left


def _tick_labels(axis: Axis) -> list[str]:
    if not (axis.axes.axison and axis.majorTicks[0].label1.get_visible()):
        return [""]
    low, high = sorted(axis.get_view_interval())
    ticks = list(axis.get_majorticklocs())
    labels = axis.get_major_formatter().format_ticks(ticks)
    return ["", *(label for tick, label in zip(ticks, labels, strict=True) if low <= tick <= high)]


def _margins(panel: Axes) -> Margins:
    across = max(_tick_labels(panel.xaxis), key=lambda label: width_in(label, SMALL_PT))
    slant = math.radians(panel.xaxis.majorTicks[0].label1.get_rotation())
    below = height_in(across, SMALL_PT) + width_in(across, SMALL_PT) * math.sin(slant)
    beside = max(width_in(label, SMALL_PT) for label in _tick_labels(panel.yaxis))
    above = height_in(panel.get_title(), LABEL_PT) + BAR_IN * bool(panel.child_axes)
    return Margins(
        _TICK_IN + beside + _PAD_IN + height_in(panel.get_ylabel(), LABEL_PT),
        _TICK_IN + below + height_in(panel.get_xlabel(), LABEL_PT),
        above + _PAD_IN,
        width_in(across, SMALL_PT) * math.cos(slant) if slant else 0,
    )


def arrange(
    panels: Sequence[Axes], widths: Sequence[float], row_in: float, above_in: float, below_in: float
) -> float:
    """Lays out a grid whose columns have these relative widths, and gives the height that it needs."""
    margins = np.array([_margins(panel) for panel in panels]).reshape(-1, len(widths), 4)
    lefts, bottoms, tops = (
        margins[..., 0].max(axis=0),
        margins[..., 1].max(axis=1),
        margins[..., 2].max(axis=1),
    )
    lefts[0] = max(lefts[0], margins[:, 0, 3].max())
    columns_in = (WIDTH_IN - 2 * EDGE_IN - (lefts + _RIGHT_IN).sum()) * np.divide(widths, sum(widths))
    starts = EDGE_IN + np.cumsum(lefts + columns_in + _RIGHT_IN) - columns_in - _RIGHT_IN
    feet = above_in + np.cumsum(tops + row_in + bottoms) - bottoms
    total_in = float(feet[-1] + bottoms[-1] + below_in)
    for place, panel in enumerate(panels):
        row, column = divmod(place, len(widths))
        width = columns_in[column]
        panel.set_position(
            (starts[column] / WIDTH_IN, 1 - feet[row] / total_in, width / WIDTH_IN, row_in / total_in)
        )
        # A column's labels line up, and Matplotlib need not measure the ticks to place them.
        label_in = height_in(panel.get_ylabel(), LABEL_PT)
        panel.yaxis.set_label_coords((label_in - lefts[column]) / width, 0.5)
        label_in = height_in(panel.get_xlabel(), LABEL_PT)
        panel.xaxis.set_label_coords(0.5, (label_in - bottoms[row]) / row_in)
    return total_in
