"""Draws a plain chart with Matplotlib."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from framepace.plots.colours import miss_markers
from framepace.plots.scales import log_rate_axis
from framepace.plots.series import Chart, Panel, Series
from framepace.plots.subplots import Panels, Subplots

_FEW_POINTS = 40


def _draw_series(axes: Axes, series: Series) -> Line2D:
    x, y, colour = series.x, series.y, series.colour
    if series.band:
        axes.fill_between(x, *series.band, color=colour, alpha=0.3, linewidth=0)
    match series.style:
        case "misses":
            [line] = axes.plot(x, y, **miss_markers(6 if len(x) < _FEW_POINTS else 3.5))
        case "points":
            [line] = axes.plot(x, y, color=colour, marker=series.marker, markersize=4.5, linestyle="")
        case "steps":
            [line] = axes.step(x, y, where="pre", color=colour, linewidth=series.width)
        case "line":
            marker = "." if len(x) < _FEW_POINTS else ""
            [line] = axes.plot(x, y, color=colour, linewidth=series.width, marker=marker)
    return line


def _draw_panel(subplots: Subplots, axes: Axes, panel: Panel) -> None:
    for series in panel.series:
        line = _draw_series(axes, series)
        if series.label:
            subplots.add_to_legend(series.label, line)
    if panel.least_share:
        log_rate_axis(axes, panel.least_share)
    if panel.x_range:
        axes.set_xlim(*panel.x_range)


def draw_chart(chart: Chart, ax: Panels = None, widths: Sequence[float] = ()) -> Figure:
    """On a new figure, or with one panel in each of the caller's axes."""
    rows, columns = len(chart.rows), len(chart.rows[0])
    subplots = Subplots(ax, rows, widths or [1] * columns, row_in=1.55 if rows > 1 else 2.4, shared=rows > 1)
    placed = list(zip(subplots.panels, (panel for row in chart.rows for panel in row), strict=True))
    for place, (axes, panel) in enumerate(placed):
        _draw_panel(subplots, axes, panel)
        if not panel.series:
            subplots.say_empty(axes, chart.if_empty)
        row, column = divmod(place, columns)
        y_label = panel.y_label * (rows == 1 or column == 0)
        subplots.label(axes, panel.x_label * (row == rows - 1), y_label, panel.title)
    for axes, panel in placed[:: columns if rows > 1 else 1]:
        if not panel.least_share:
            top = axes.get_ylim()[1] if axes.dataLim.y1 > 0 else 1
            axes.set_ylim(-0.03 * top, 1.02 * top)
    return subplots.finish(chart.title, chart.note)
