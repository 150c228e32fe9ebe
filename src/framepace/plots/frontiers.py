"""Each policy's least latency for every miss rate."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from framepace.fitting import Fit, Recommendation
from framepace.fitting.families import is_scenario
from framepace.plots.colours import policy_looks
from framepace.plots.labels import axis_label, describe, shorten
from framepace.plots.markers import draw_markers
from framepace.plots.scales import Floats, RateScale, draw_rate_axis
from framepace.plots.selection import Indices, Values, cut, dimensions, even_sample
from framepace.plots.sources import Folder, check_scenario_keys, scenario_of, stored, sweep_of
from framepace.plots.subplots import Panels, Subplots
from framepace.plots.sweep_curves import NO_FIGURES

_MOST_CELLS, _MOST_MARKERS, _MOST_BANDS, _FINE_POINTS = 250_000, 12, 3, 8
_FIGURES = ("miss_rate", "miss_rate_low", "miss_rate_high", "latency_mean_us")


class Frontier(NamedTuple):
    """Settings by rising latency and falling miss rate."""

    miss_rate: Floats
    low: Floats
    high: Floats
    latency_us: Floats
    unfinished: bool


def unbeaten(miss_rates: Floats, latencies_us: Floats) -> Indices:
    """The indices, by rising latency, of the settings that no other beats on both counts."""
    order = np.lexsort((miss_rates, latencies_us))
    order = order[np.isfinite(miss_rates[order] + latencies_us[order])]
    least_so_far = np.minimum.accumulate(np.append(np.inf, miss_rates[order]))[:-1]
    kept: Indices = order[miss_rates[order] < least_so_far]
    return kept


def prefers_sweep(swept_points: Iterable[tuple[int, Recommendation]]) -> bool:
    """The fit's frontiers rest on fewer frames, and other ones, so the two sources are never mixed."""
    return any(points >= max(min(len(chosen.frontier), _FINE_POINTS), 1) for points, chosen in swept_points)


def _frontier(rows: Floats, unfinished: bool) -> Frontier:
    miss_rate, low, high, latency_us = rows[unbeaten(rows[:, 0], rows[:, 3])].T
    return Frontier(miss_rate, low, high, latency_us, unfinished)


def _of_fit(chosen: Recommendation) -> Frontier:
    scores = [each for each in chosen.frontier or [chosen] if not each.hang_rate > 0]
    rows = np.array(
        [(each.miss_rate, *each.miss_rate_interval, each.latency_mean_us) for each in scores]
    ).reshape(-1, 4)
    return _frontier(rows, False)


def _of_sweep(node: xr.Dataset, select: Values, scenario: Values) -> tuple[Frontier, Values]:
    """With the value of each dimension that was held."""
    free = [key for key in dimensions(node) if not (key in select or key in scenario or is_scenario(key))]
    cells = cut(
        node,
        list(even_sample({key: node.sizes[key] for key in free}, _MOST_CELLS).items()),
        [*_FIGURES, "hang_rate"],
        select,
        scenario,
    )
    sound = cells.data["hang_rate"].to_numpy().ravel() == 0
    rows = np.column_stack([cells.data[name].to_numpy().ravel()[sound] for name in _FIGURES])
    return _frontier(rows, bool(cells.data["hang_rate"].isnull().any())), cells.held


def frontiers_of(
    tree: xr.DataTree | None, fit: Fit | None, select: Values
) -> tuple[dict[str, Frontier], Values]:
    """By policy, with the scenario."""
    group = {each.policy: each for each in scenario_of(fit, select)} if fit else {}
    held: Values = next(iter(group.values())).scenario if group else {}
    fronts = {name: _of_fit(each) for name, each in group.items()}
    settings_held = bool(fit and select.keys() - held.keys())
    nodes = {name: node.to_dataset() for name, node in tree.children.items()} if tree is not None else {}
    if fit and not nodes:
        check_scenario_keys(fit, select)
    # A key that no policy has is left in, to be refused.
    known = {key for node in nodes.values() for key in dimensions(node)}
    swept = {}
    for name, node in nodes.items():
        own = {key: value for key, value in select.items() if key in node.dims or key not in known}
        swept[name], at = _of_sweep(node, own, held)
        held = {**held, **at}
    points = [(len(swept[name].miss_rate), each) for name, each in group.items() if name in swept]
    if settings_held or prefers_sweep(points):
        return fronts | swept, held
    return fronts | {name: each for name, each in swept.items() if name not in group}, held


def frontier(
    result: xr.DataTree | Fit | Folder,
    ax: Panels = None,
    *,
    fit: Fit | None = None,
    select: Values | None = None,
) -> Figure:
    """Mean latency against miss rate in one scenario, over every setting of each policy."""
    tree: xr.DataTree | None = None
    if isinstance(result, Fit):
        fit = result
    elif isinstance(result, xr.DataTree | xr.Dataset):
        tree, fit = sweep_of(result, fit)
    else:
        tree, kept = stored(result)
        fit = fit or kept
    fronts, held = frontiers_of(tree, fit, select or {})
    looks, target = policy_looks(fronts), fit.target_miss_rate if fit else None
    chosen = [each for each in scenario_of(fit, select or {}) if each.settings] if fit else []
    rates = np.concatenate(
        [*(front.miss_rate for front in fronts.values()), [each.miss_rate for each in chosen]]
    )
    highs = np.concatenate(
        [*(front.high for front in fronts.values()), [each.miss_rate_interval[1] for each in chosen]]
    )
    scale = RateScale.of(rates, highs, target)

    subplots = Subplots(ax, row_in=3.0)
    [panel] = subplots.panels
    drawn = {name: front for name, front in fronts.items() if len(front.miss_rate)}
    banded = list(drawn)[: 1 if len(drawn) > _MOST_BANDS else None]
    for name, front in drawn.items():
        x, y, (colour, marker) = scale.place(front.miss_rate), front.latency_us / 1000, looks[name]
        low, high = (
            np.where(front.miss_rate == 0, x, scale.place(limit)) for limit in (front.low, front.high)
        )
        if name in banded:
            panel.fill_betweenx(y, low, high, color=colour, alpha=0.2, linewidth=0)
        every = -(-len(x) // _MOST_MARKERS)
        [line] = panel.plot(x, y, color=colour, linewidth=1.2, marker=marker, markersize=3.2, markevery=every)
        subplots.add_to_legend(shorten(name), line)
    for each in chosen:
        point = (float(scale.place(each.miss_rate)), each.latency_mean_us / 1000, each.feasible)
        draw_markers(subplots, panel, [point], looks[each.policy].colour)
    draw_rate_axis(
        subplots,
        panel,
        "x",
        scale,
        target,
        min(2 * np.nanmax([*highs, 5 * (target or 0), 100 * scale.floor]), 1.6),
    )
    subplots.label(panel, axis_label("miss_rate"), axis_label("latency_mean_us"))
    if not drawn:
        subplots.say_empty(panel, NO_FIGURES)
    absent = [shorten(name) for name in fronts if name not in drawn]
    return subplots.finish(
        "Frontier of latency against miss rate",
        f"At {describe(held)}." * bool(held),
        "Each line joins a policy's unbeaten settings; lower left is better.",
        "Bands are 95 % confidence limits on the miss rate"
        + (f", shown for {shorten(banded[0])} only." if len(banded) < len(drawn) else "."),
        "To be recommended, a setting needs its upper limit within the target." * bool(chosen),
        "Unfinished cells are left out." * any(front.unfinished for front in drawn.values()),
        f"Unfinished or hung: {', '.join(absent)}." * bool(absent and drawn),
    )
