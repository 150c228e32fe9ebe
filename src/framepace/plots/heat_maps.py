"""Any variable over two parameters, with the target's contour."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from framepace.fitting import Fit
from framepace.fitting.families import is_scenario
from framepace.fitting.options import DEFAULT_TARGET
from framepace.fitting.wording import rate_text
from framepace.plots.colours import FAINT, GAP, INK
from framepace.plots.labels import (
    axis_label,
    capitalised,
    display_scale,
    in_sentence,
    is_rate,
    listed,
    shorten,
    tick_text,
)
from framepace.plots.markers import anchor_of, draw_markers, place_of, recommended_at
from framepace.plots.scales import Ruler, label_rates, rate_ticks
from framepace.plots.selection import Floats, Indices, Values, cut, node_of, swept
from framepace.plots.sources import Folder, sweep_of
from framepace.plots.subplots import Panels, Subplots
from framepace.plots.sweep_curves import (
    NO_FIGURES,
    caveats,
    needed_for,
    rate_scale,
    variables_for,
    with_hangs,
)
from framepace.sweeps.base.errors import InputError

_MOST_CELLS_A_SIDE, _MOST_MARKS = 160, 40
_ZERO_COLOUR = "#dcecf5"
_RATE_COLOURS = ListedColormap(colormaps["magma_r"](np.linspace(0, 0.85, 256))).with_extremes(
    under=_ZERO_COLOUR, bad=GAP
)
_LINEAR_FROM = 0.1  # rates all above this would be one colour on a logarithmic scale


def heat_axes(
    node: xr.Dataset, x: str | None = None, y: str | None = None, held: Sequence[str] = ()
) -> tuple[str, str]:
    """By default, the policy's main setting across and a scenario's parameter up."""
    free = [key for key in swept(node) if key not in (x, y, *held)]
    if len(free) < (x is None) + (y is None):
        raise InputError("a heat map needs two swept parameters")
    return x or free.pop(0), y or min(free, key=lambda key: (key != "jitter", not is_scenario(key)))


def _contour_points(ruler: Ruler) -> tuple[Floats, Indices]:
    """Positions as the axis scales them, out to its edges, and their cells."""
    cells = np.arange(len(ruler.values))
    if ruler.named:  # nothing lies between two names, so the contour runs straight across each
        return np.add.outer(ruler.positions, [-0.499, 0.499]).ravel(), cells.repeat(2)
    first, *_, last = ruler.edges()
    positions = np.array([first, *ruler.positions, last])
    return np.log10(positions) if ruler.logarithmic else positions, np.pad(cells, 1, "edge")


def _draw_target(
    subplots: Subplots, panel: Axes, across: Ruler, up: Ruler, rates: Floats, target: float
) -> None:
    (x, columns), (y, rows) = _contour_points(across), _contour_points(up)
    heights, scaled = np.log(rates[np.ix_(rows, columns)] / target), panel.transLimits + panel.transAxes
    contour = panel.contour(x, y, heights, levels=[0], colors=INK, linewidths=1, transform=scaled)
    contour.set_path_effects([patheffects.withStroke(linewidth=2.2, foreground="white")])
    subplots.add_to_legend(f"Miss rate at the target, {rate_text(target)}", color=INK, linewidth=1)


def _draw_cells(
    subplots: Subplots, panel: Axes, across: Ruler, up: Ruler, data: xr.Dataset, name: str
) -> None:
    values, norm, scale = data[name].to_numpy() * display_scale(name), Normalize(), None
    colours = _RATE_COLOURS if "_rate" in name else colormaps["viridis_r"].with_extremes(bad=GAP)
    if name == "hang_rate":
        norm = Normalize(0, 100)
    elif is_rate(name) and (least := np.nanmin([*values.flat, 0.9])) >= _LINEAR_FROM:
        values, norm = 100 * values, Normalize(100 * least, 100)
    elif is_rate(name):
        scale = rate_scale(data, name, None)
        values, norm = scale.place(values), LogNorm(2 * scale.floor, 1)
        if scale.limit is not None:
            subplots.add_to_legend(
                scale.zero_label(), Patch(facecolor=_ZERO_COLOUR, edgecolor=FAINT, linewidth=0.4)
            )
    mesh = panel.pcolormesh(across.edges(), up.edges(), values, cmap=colours, norm=norm, rasterized=True)
    if np.isnan(values).any():
        hung = (data["hang_rate"] > 0).any()
        subplots.add_to_legend("Unfinished" + " or hung" * bool(hung), Patch(facecolor=GAP))
    if np.isnan(values).all():
        subplots.say_empty(panel, NO_FIGURES)
        return
    bar, most = subplots.colour_bar(panel, mesh, axis_label(name)), int(subplots.room_in(panel)[0] / 0.5) + 1
    if scale:
        label_rates(bar.long_axis, rate_ticks(2 * scale.floor, most=most))
    else:
        bar.long_axis.set_major_locator(MaxNLocator(most - 1, steps=[1, 2, 5]))
        bar.long_axis.set_major_formatter(tick_text)


def heat_map(
    result: xr.DataTree | Folder,
    ax: Panels = None,
    *,
    x: str | None = None,
    y: str | None = None,
    variables: str | Sequence[str] | None = None,
    policy: str | None = None,
    fit: Fit | None = None,
    target: float | None = None,
    select: Values | None = None,
) -> Figure:
    """A panel for each variable over two swept keys, with the target's contour.

    Parameters
    ----------
    result
        A sweep, or its folder.
    ax
        Axes to draw in, one for each variable.
    x
        The key across. By default, the policy's main setting.
    y
        The key up. By default, a scenario's key.
    variables
        The sweep's variables to draw. By default, the miss rate and the mean latency.
    policy
        By default, the first that has those keys.
    fit
        Its recommendations are marked. By default, the folder's.
    target
        The contour's miss rate. By default, the fit's target.
    select
        A value for any other swept key. Those left out are held at the recommendation.

    Returns
    -------
    matplotlib.figure.Figure
    """
    tree, fit = sweep_of(result, fit)
    policy, node = node_of(tree, policy, x, y)
    names, select = variables_for(variables, ax), select or {}
    x, y = heat_axes(node, x, y, list(select))
    drawn = [(y, _MOST_CELLS_A_SIDE), (x, _MOST_CELLS_A_SIDE)]
    cells = cut(node, drawn, needed_for(names), select, anchor_of(fit, policy, select))
    names, data = with_hangs(names, cells, variables is None and ax is None), cells.data
    if (
        not 0
        < (target := (fit.target_miss_rate if fit else DEFAULT_TARGET) if target is None else target)
        < 1
    ):
        raise InputError(f"target: {target} is not a rate between 0 and 1, such as 0.001")
    across, up = Ruler(data[x].to_numpy()), Ruler(data[y].to_numpy())
    rates = rate_scale(data, "miss_rate", target).place(data["miss_rate"])
    meets, fails = (rates <= target).any(), (rates > target).any()
    points = [
        (across.position(place_of(each)[x]), up.position(place_of(each)[y]), each.feasible)
        for each in recommended_at(fit, policy, cells.held, [x, y])
    ]
    points = [point for point in points if across.holds(point[0]) and up.holds(point[1])]
    points = points[:: -(-len(points) // _MOST_MARKS) or 1]

    subplots = Subplots(ax, 1, [1] * len(names), row_in=2.6, shared=True)
    for panel, name in zip(subplots.panels, names, strict=True):
        panel.grid(False)
        _draw_cells(subplots, panel, across, up, data, name)
        if meets and fails:
            _draw_target(subplots, panel, across, up, rates, target)
        draw_markers(subplots, panel, points, "white")
        across.draw_ticks(panel, "x", subplots.room_in(panel)[0])
        up.draw_ticks(panel, "y", 1.4 * subplots.room_in(panel)[1])
        panel.set(xlim=across.edges()[[0, -1]], ylim=up.edges()[[0, -1]])
        subplots.label(panel, axis_label(x), axis_label(y) * (name == names[0]))
    return subplots.finish(
        f"{capitalised(listed(map(in_sentence, names)))} by {in_sentence(x)} and {in_sentence(y)}: "
        f"{shorten(policy)}",
        cells.note(),
        f"Every miss rate measured is {'within' if meets else 'above'} the target of {rate_text(target)}."
        * bool(meets != fails),
        caveats(cells, target),
    )
