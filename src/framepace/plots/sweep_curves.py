"""Miss rate, latency or any other variable against one parameter."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from framepace.fitting import Fit, Recommendation
from framepace.fitting.families import is_scenario
from framepace.kernels.limits import MAX_PERIOD
from framepace.plots.colours import GAP, LineStyle, policy_looks, shades
from framepace.plots.labels import (
    axis_label,
    capitalised,
    describe,
    display_scale,
    in_sentence,
    is_rate,
    listed,
    shorten,
)
from framepace.plots.markers import anchor_of, draw_markers, place_of, recommended_at
from framepace.plots.scales import RateScale, Ruler, draw_rate_axis
from framepace.plots.selection import Cut, Value, Values, cut, nearest, node_of, swept
from framepace.plots.sources import Folder, sweep_of
from framepace.plots.subplots import Panels, Subplots
from framepace.sweeps.base.errors import InputError

MAIN_VARIABLES = ("miss_rate", "latency_mean_us")
LIMITS = {
    "miss_rate": ("miss_rate_low", "miss_rate_high"),
    "latency_mean_us": ("latency_mean_low_us", "latency_mean_high_us"),
}
NO_FIGURES = "No figures here: the cells are unfinished, or the GPU hung."
_MOST_POINTS, _MOST_LINES, _MOST_COLUMNS = 400, 5, 3
_AUTO = "auto"


def variables_for(variables: str | Sequence[str] | None, ax: Panels) -> list[str]:
    if variables is None:
        return list(MAIN_VARIABLES[: 1 if isinstance(ax, Axes) else None])
    if not variables:
        raise InputError("variables: name at least one, such as miss_rate")
    return [variables] if isinstance(variables, str) else list(variables)


def with_limits(variables: Sequence[str]) -> list[str]:
    return [*variables, *(limit for name in variables for limit in LIMITS.get(name, ())), "hang_rate"]


def needed_for(variables: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(with_limits([*variables, "miss_rate", "late_rate"])))


def with_hangs(names: list[str], cells: Cut, by_default: bool) -> list[str]:
    """Hangs get a panel wherever there are any, in place of those that they leave blank."""
    if not (by_default and (cells.data["hang_rate"] > 0).any()):
        return names
    return [*(name for name in names if cells.data[name].notnull().any()), "hang_rate"]


def rate_scale(
    data: xr.Dataset, name: str, target: float | None, marked: Sequence[Recommendation] = ()
) -> RateScale:
    if name != "miss_rate":
        return RateScale.of(data[name], event=name.removesuffix("_rate").replace("late", "late frame"))
    rates = np.append(data[name], [each.miss_rate for each in marked])
    return RateScale.of(
        rates, np.append(data["miss_rate_high"], [each.miss_rate_interval[1] for each in marked]), target
    )


def caveats(cells: Cut, target: float | None) -> str:
    hangs, misses, lates = (cells.data[name].to_numpy() for name in ("hang_rate", "miss_rate", "late_rate"))
    steadily_late = (misses <= target) & (lates > MAX_PERIOD * target) if target else np.zeros(1)
    counts = {
        "Unfinished: {}.": np.isnan(hangs),
        "The GPU hung in {}; figures cover the frames that flipped.": hangs > 0,
        "In {}, frames seldom miss but keep flipping late, which fails the target.": steadily_late,
    }
    return " ".join(
        text.format(f"{int(where.sum()):,} of these {hangs.size:,} cells")
        for text, where in counts.items()
        if where.any()
    )


def _facets(
    node: xr.Dataset, free: list[str], hue: str | None, column: str | None
) -> tuple[str | None, str | None]:
    free = [key for key in free if key not in (hue, column)]
    if hue == _AUTO:
        hue = min(free, key=lambda key: (key != "jitter", not is_scenario(key)), default=None)
    if column == _AUTO:
        few = [key for key in free if key != hue and node.sizes[key] <= _MOST_COLUMNS]
        column = min(few, key=lambda key: key != "period", default=None)
    return hue, column


def _each_value(data: xr.Dataset, key: str | None) -> list[dict[str, Value]]:
    return [{key: value} for value in data[key].values] if key else [{}]


def _part(data: xr.Dataset, values: Values) -> xr.Dataset:
    return data.isel({key: nearest(data, key, value) for key, value in values.items()})


def _draw_line(
    panel: Axes, ruler: Ruler, line: xr.Dataset, name: str, scale: RateScale | None, colour: str
) -> None:
    x, factor = ruler.positions, display_scale(name)
    y = scale.place(line[name]) if scale else line[name].to_numpy() * factor
    if name in LIMITS:
        low, high = (line[limit].to_numpy() * factor for limit in LIMITS[name])
        if scale:
            low, high = scale.band(line[name], low, high)
        if ruler.named:
            panel.vlines(x, low, high, colors=colour, linewidths=4, alpha=0.3)
        else:
            panel.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0)
    # A point with no neighbour would leave no line.
    seen = np.pad(np.isfinite(y), 1)
    dotted = seen[1:-1] & ((len(x) <= 24) | ~(seen[:-2] | seen[2:]))
    style = LineStyle(
        color=colour, linewidth=1.2, linestyle="-" if ruler.numeric else "", marker="o", markersize=2.8
    )
    panel.plot(x, y, markevery=dotted.tolist(), **style)


def _point(
    chosen: Recommendation, x: str, ruler: Ruler, scale: RateScale | None
) -> tuple[float, float, bool]:
    height = float(scale.place(chosen.miss_rate)) if scale else chosen.latency_mean_us / 1000
    return ruler.position(place_of(chosen)[x]), height, chosen.feasible


def _mark_unfinished(subplots: Subplots, panel: Axes, ruler: Ruler, data: xr.Dataset) -> None:
    gaps = np.isnan(data["hang_rate"].to_numpy()).reshape(len(ruler.positions), -1).any(axis=1)
    if gaps.any():
        rug = LineStyle(marker="|", markersize=5, color=GAP, linestyle="")
        panel.plot(
            ruler.positions[gaps], np.full(gaps.sum(), 0.025), transform=panel.get_xaxis_transform(), **rug
        )
        subplots.add_to_legend("Unfinished", **rug)


def curves(
    result: xr.DataTree | Folder,
    ax: Panels = None,
    *,
    x: str | None = None,
    variables: str | Sequence[str] | None = None,
    policy: str | None = None,
    fit: Fit | None = None,
    hue: str | None = _AUTO,
    column: str | None = _AUTO,
    select: Values | None = None,
) -> Figure:
    """The miss rate and mean latency against one swept key, with 95 % bands.

    Parameters
    ----------
    result
        A sweep, or its folder.
    ax
        Axes to draw in, one for each variable.
    x
        The key across. By default, the policy's main setting.
    variables
        The sweep's variables to draw, a row of panels for each.
    policy
        By default, the first that has the key.
    fit
        Its recommendations are marked. By default, the folder's.
    hue
        A key whose values, up to 5, get a line each. None turns this off.
    column
        A key whose values, up to 3, get a column each. None turns this off.
    select
        A value for any other swept key. Those left out are held at the recommendation.

    Returns
    -------
    matplotlib.figure.Figure
    """
    tree, fit = sweep_of(result, fit)
    policy, node = node_of(tree, policy, x)
    names, select = variables_for(variables, ax), select or {}
    free = [key for key in swept(node) if key not in select]
    if not (x := x or next((key for key in free if key not in (hue, column)), None)):
        raise InputError(f"policy '{policy}' has no swept parameter to draw curves against")
    column = None if ax is not None and column == _AUTO else column
    hue, column = _facets(node, [key for key in free if key != x], hue, column)
    limits = [
        (key, most) for key, most in ((x, _MOST_POINTS), (hue, _MOST_LINES), (column, _MOST_COLUMNS)) if key
    ]
    cells = cut(node, limits, needed_for(names), select, anchor_of(fit, policy, select))
    names, data = with_hangs(names, cells, variables is None and ax is None), cells.data
    lines, columns = _each_value(data, hue), _each_value(data, column)
    colours = shades(policy_looks(tree.children)[policy].colour, len(lines))
    marked = [
        [recommended_at(fit, policy, cells.held | line | facet, [x]) for line in lines] for facet in columns
    ]
    every_mark = [each for by_line in marked for own in by_line for each in own]
    ruler = Ruler(data[x].to_numpy(), by_value=bool(every_mark))

    subplots = Subplots(ax, len(names), [1] * len(columns), row_in=1.75, shared=True)
    for line, colour in zip(lines if hue else [], colours, strict=False):
        subplots.add_to_legend(capitalised(describe(line)), color=colour, linewidth=1.8)
    for panel, (name, place) in zip(subplots.panels, product(names, range(len(columns))), strict=True):
        target = fit.target_miss_rate if fit and name == "miss_rate" else None
        scale, facet = rate_scale(data, name, target, every_mark) if is_rate(name) else None, columns[place]
        for line, colour, own in zip(lines, colours, marked[place], strict=True):
            _draw_line(panel, ruler, _part(data, line | facet), name, scale, colour)
            if name in MAIN_VARIABLES:
                draw_markers(subplots, panel, [_point(each, x, ruler, scale) for each in own], colour)
        _mark_unfinished(subplots, panel, ruler, _part(data, facet))
        if scale:
            draw_rate_axis(subplots, panel, "y", scale, target)
        elif name == "hang_rate":
            panel.set_ylim(-4, 104)
        ruler.draw_ticks(panel, "x", subplots.room_in(panel)[0])
        title = capitalised(describe(facet)) * (name == names[0])
        subplots.label(panel, axis_label(x) * (name == names[-1]), axis_label(name) * (place == 0), title)
        if _part(data, facet)[name].isnull().all():
            subplots.say_empty(panel, NO_FIGURES)
    return subplots.finish(
        f"{capitalised(listed(map(in_sentence, names)))} against {in_sentence(x)}: {shorten(policy)}",
        cells.note(),
        "Bands are 95 % confidence limits, often thinner than the line."
        * any(name in LIMITS for name in names),
        "The fit also searches past the swept values."
        * any(not ruler.holds(ruler.position(place_of(each)[x])) for each in every_mark),
        caveats(cells, fit.target_miss_rate if fit else None),
    )
