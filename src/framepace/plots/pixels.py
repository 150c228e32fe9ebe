"""What dynamic resolution trades: pixels for latency."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from framepace.fitting import Fit, Recommendation, Score
from framepace.fitting.wording import rate_text
from framepace.plots.chart_drawing import draw_chart
from framepace.plots.colours import policy_looks
from framepace.plots.labels import axis_label, describe, shorten
from framepace.plots.selection import Floats, Values
from framepace.plots.series import Chart, Panel, Series, sentences
from framepace.plots.sources import Folder, check_scenario_keys, fit_of, scenario_of
from framepace.plots.subplots import Panels, axes_given
from framepace.sweeps.base.errors import InputError

_PIXELS = "Mean pixels (% of full resolution)"


def scaled(group: Sequence[Recommendation]) -> list[Recommendation]:
    """Those that use dynamic resolution."""
    return [each for each in group if each.pixel_share_mean > 0]


def _panel(group: Sequence[Recommendation], name: str) -> Panel:
    looks, series = policy_looks(each.policy for each in group), []

    def place(scores: Sequence[Score]) -> list[Floats]:
        return list(
            np.array([(100 * each.pixel_share_mean, getattr(each, name) / 1000) for each in scores]).T
        )

    for each in scaled(group):
        (colour, marker), policy = looks[each.policy], shorten(each.policy)
        if len(each.pixel_frontier) > 1:
            x, y = place(each.pixel_frontier)
            series.append(Series("", colour, x, y, width=1.2))
        x, y = place([each])
        label = policy + " (off target)" * (each.verdict == "unreachable")
        series.append(Series(label, colour, x, y, "points", marker=marker))
    return Panel(series, _PIXELS, axis_label(name))


def pixel_chart(group: Sequence[Recommendation], target: float, panels: int | None = None) -> Chart:
    """The content of `latency_against_pixels`, for one scenario's recommendations."""
    best = group[0]
    note = sentences(
        f"At {describe(best.scenario)}." * bool(best.scenario),
        "Each policy's point is its recommendation; lower right is better.",
        "The line is the best policy's least latency on target, for each share of the pixels."
        * (len(best.pixel_frontier) > 1),
    )
    row = [_panel(group, name) for name in ("latency_mean_us", "animation_error_us")[:panels]]
    return Chart(f"Latency against pixels, for a miss rate of {rate_text(target)}", note, [row], "")


def latency_against_pixels(
    result: Fit | Folder, ax: Panels = None, *, select: Values | None = None
) -> Figure:
    """The latency that giving up pixels buys at the target miss rate, and the animation error beside it.

    Parameters
    ----------
    result
        A fit with dynamic resolution, or its folder.
    ax
        Axes to draw in: one for the latency, or two for that and the animation error.
    select
        The scenario, as values by key.

    Returns
    -------
    matplotlib.figure.Figure
    """
    check_scenario_keys(fit := fit_of(result), select or {})
    if not scaled(group := scenario_of(fit, select or {})):
        raise InputError("this figure needs a fit with dynamic resolution; give --min-pixel-share")
    return draw_chart(pixel_chart(group, fit.target_miss_rate, axes_given(ax)), ax)
