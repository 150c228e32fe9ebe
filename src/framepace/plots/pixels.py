"""What dynamic resolution trades: pixels for latency."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from framepace.fitting import Fit, Recommendation
from framepace.fitting.trials import Measures
from framepace.fitting.wording import rate_text
from framepace.plots.chart_drawing import draw_chart
from framepace.plots.colours import policy_looks
from framepace.plots.frontier_points import pixel_frontier_of
from framepace.plots.labels import axis_label, describe, shorten
from framepace.plots.selection import Values, nodes_of
from framepace.plots.series import Chart, Panel, Series, sentences
from framepace.plots.sources import Folder, check_scenario_keys, scenario_of, sweep_or_fit
from framepace.plots.subplots import Panels, axes_given
from framepace.sweeps.base.errors import InputError

_PIXELS = "Mean pixels (% of full resolution)"


def scaled(group: Sequence[Recommendation]) -> list[Recommendation]:
    """Those that use dynamic resolution."""
    return [each for each in group if each.pixel_share_mean > 0]


def _panel(group: Sequence[Recommendation], traded: Mapping[str, Measures], name: str) -> Panel:
    looks, series = policy_looks(each.policy for each in group), []
    for each in scaled(group):
        colour, marker = looks[each.policy]
        if len(line := traded[each.policy]):
            series.append(
                Series("", colour, 100 * line.pixel_share_mean, getattr(line, name) / 1000, width=1.2)
            )
        x, y = np.array([[100 * each.pixel_share_mean], [getattr(each, name) / 1000]])
        label = shorten(each.policy) + " (off target)" * (each.verdict == "unreachable")
        series.append(Series(label, colour, x, y, "points", marker=marker))
    return Panel(series, _PIXELS, axis_label(name))


def pixel_chart(
    group: Sequence[Recommendation], nodes: Mapping[str, xr.Dataset], target: float, panels: int | None = None
) -> Chart:
    """The content of `latency_against_pixels`, for one scenario's recommendations and any swept cells."""
    traded = {each.policy: pixel_frontier_of(each, nodes.get(each.policy), target) for each in scaled(group)}
    note = sentences(
        f"At {describe(group[0].scenario)}." * bool(group[0].scenario),
        "Each policy's large point is its recommendation; lower right is better.",
        "A line is a policy's least latency on target, for each share of the pixels." * any(traded.values()),
    )
    row = [_panel(group, traded, name) for name in ("latency_mean_us", "animation_error_us")[:panels]]
    return Chart(f"Latency against pixels, for a miss rate of {rate_text(target)}", note, [row], "")


def latency_against_pixels(
    result: xr.DataTree | Fit | Folder,
    ax: Panels = None,
    *,
    fit: Fit | None = None,
    select: Values | None = None,
) -> Figure:
    """The latency that giving up pixels buys at the target miss rate, and the animation error beside it.

    Parameters
    ----------
    result
        A fit with dynamic resolution, its sweep, or the folder of either.
    ax
        Axes to draw in: one for the latency, or two for that and the animation error.
    fit
        The fit of a sweep. By default, the folder's.
    select
        The scenario, as values by key.

    Returns
    -------
    matplotlib.figure.Figure
    """
    tree, fit = sweep_or_fit(result, fit)
    if fit is None or not scaled(group := scenario_of(fit, select or {})):
        raise InputError("this figure needs a fit with dynamic resolution; give --min-pixel-share")
    check_scenario_keys(fit, select or {})
    return draw_chart(pixel_chart(group, nodes_of(tree), fit.target_miss_rate, axes_given(ax)), ax)
