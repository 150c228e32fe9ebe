"""Each policy's least latency for every miss rate."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from framepace.fitting import Fit, Recommendation
from framepace.plots.colours import policy_looks
from framepace.plots.frontier_points import Frontier, frontiers_of
from framepace.plots.labels import axis_label, describe, shorten
from framepace.plots.markers import draw_markers
from framepace.plots.scales import RateScale, draw_rate_axis
from framepace.plots.selection import Values, nodes_of
from framepace.plots.sources import Folder, check_scenario_keys, scenario_of, sweep_or_fit
from framepace.plots.subplots import Panels, Subplots, axes_given
from framepace.plots.sweep_curves import NO_FIGURES

_MOST_MARKERS, _MOST_BANDS = 12, 3
_LATENCY, _ANIMATION_ERROR = "latency_mean_us", "animation_error_us"


def _draw_line(panel: Axes, front: Frontier, name: str, scale: RateScale, colour: str, marker: str) -> None:
    x, y = scale.place(front.measures.miss_rate), getattr(front.measures, name) / 1000
    every = -(-len(x) // _MOST_MARKERS)
    panel.plot(x, y, color=colour, linewidth=1.2, marker=marker, markersize=3.2, markevery=every)


def draw_frontiers(
    fronts: Mapping[str, Frontier],
    held: Values,
    group: Sequence[Recommendation],
    target: float | None,
    ax: Panels = None,
) -> Figure:
    """`group` is the recommendations of the scenario `held`."""
    looks, chosen = policy_looks(fronts), [each for each in group if each.settings]
    drawn = {policy: front for policy, front in fronts.items() if len(front)}
    rates = np.concatenate(
        [*(each.measures.miss_rate for each in drawn.values()), [each.miss_rate for each in chosen]]
    )
    highs = np.concatenate(
        [
            *(each.measures.miss_rate_high for each in drawn.values()),
            [each.miss_rate_interval[1] for each in chosen],
        ]
    )
    scale = RateScale.of(rates, highs, target)
    top = min(2 * np.nanmax([*highs, 5 * (target or 0), 100 * scale.floor]), 1.6)
    # A result of an earlier release has no animation error.
    animated = any(np.isfinite(each.measures.animation_error_us).any() for each in drawn.values())
    names = [_LATENCY, _ANIMATION_ERROR][: axes_given(ax) or 1 + animated]
    banded = list(drawn)[: 1 if len(drawn) > _MOST_BANDS else None]

    subplots = Subplots(ax, 1, (1.6, 1)[: len(names)], row_in=2.8)
    for policy, front in drawn.items():
        colour, marker = looks[policy]
        subplots.add_to_legend(shorten(policy), color=colour, linewidth=1.2, marker=marker, markersize=3.2)
        if policy in banded:
            latencies_ms = front.measures.latency_mean_us / 1000
            subplots.panels[0].fill_betweenx(
                latencies_ms, *front.band(scale), color=colour, alpha=0.2, linewidth=0
            )
    for panel, name in zip(subplots.panels, names, strict=True):
        for policy, front in drawn.items():
            _draw_line(panel, front, name, scale, *looks[policy])
        for each in chosen:
            point = (float(scale.place(each.miss_rate)), getattr(each, name) / 1000, each.feasible)
            draw_markers(subplots, panel, [point], looks[each.policy].colour)
        draw_rate_axis(subplots, panel, "x", scale, target, top)
        subplots.label(panel, axis_label("miss_rate"), axis_label(name))
        if not drawn:
            subplots.say_empty(panel, NO_FIGURES)
    absent = [shorten(policy) for policy in fronts if policy not in drawn]
    return subplots.finish(
        "Frontier of latency against miss rate",
        f"At {describe(held)}." * bool(held),
        "Each line joins a policy's unbeaten settings; lower left is better.",
        "The animation error is that of the same settings." * (len(names) > 1),
        "Bands cover the 95 % confidence limits on the miss rate"
        + (f", shown for {shorten(banded[0])} only." if len(banded) < len(drawn) else "."),
        "Unfinished cells are left out." * any(front.unfinished for front in drawn.values()),
        f"Unfinished or hung: {', '.join(absent)}." * bool(absent and drawn),
    )


def frontier(
    result: xr.DataTree | Fit | Folder,
    ax: Panels = None,
    *,
    fit: Fit | None = None,
    select: Values | None = None,
) -> Figure:
    """Mean latency against miss rate in one scenario, over every setting of each policy.

    Parameters
    ----------
    result
        A sweep, a fit, or the folder of either.
    ax
        Axes to draw in: one for the latency, or two for that and the animation error.
    fit
        Its recommendations and target are marked. By default, the folder's.
    select
        The scenario, and with a sweep any setting to hold, as values by key.

    Returns
    -------
    matplotlib.figure.Figure
    """
    tree, fit = sweep_or_fit(result, fit)
    select = select or {}
    if fit and tree is None:
        check_scenario_keys(fit, select)
    group = scenario_of(fit, select) if fit else []
    fronts, held = frontiers_of(nodes_of(tree), group, select)
    return draw_frontiers(fronts, held, group, fit.target_miss_rate if fit else None, ax)
