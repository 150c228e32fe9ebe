"""Where recommendations lie among a sweep's cells, and their markers."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from framepace.fitting import Fit, Recommendation
from framepace.fitting.wording import scaling_keys
from framepace.plots.colours import INK, LineStyle
from framepace.plots.selection import Value, Values, is_searched
from framepace.plots.sources import agree, scenario_of
from framepace.plots.subplots import Subplots


def place_of(chosen: Recommendation) -> dict[str, Value]:
    """A recommendation's value along any dimension that its sweep may have."""
    place: dict[str, Value] = {**chosen.scenario, **chosen.settings, **scaling_keys(chosen)}
    if "offset_us" in place:
        place["offset_fraction"] = float(chosen.settings["offset_us"]) / chosen.interval_us
    return place


def anchor_of(fit: Fit | None, policy: str, select: Values) -> Values:
    """The place that a figure keeps to along the dimensions it does not draw."""
    return (
        next((place_of(each) for each in scenario_of(fit, select) if each.policy == policy), {})
        if fit
        else {}
    )


def recommended_at(fit: Fit | None, policy: str, held: Values, drawn: Sequence[str]) -> list[Recommendation]:
    """The policy's recommendations that have the held values, and a place on the drawn axes."""
    return [
        each
        for each in (fit.recommendations if fit and any(map(is_searched, drawn)) else ())
        if each.policy == policy
        and each.settings
        and agree(place := place_of(each), held)
        and set(drawn) <= set(place)
    ]


def draw_markers(
    subplots: Subplots, panel: Axes, points: Sequence[tuple[float, float, bool]], colour: str
) -> None:
    """Each point is its x, its y and whether it meets the target."""
    size = 9 if len(points) < 25 else 4.5
    for feasible, label in ((True, "Recommended"), (False, "Best found; target not met or not proven")):
        if places := [(x, y) for x, y, met in points if met == feasible]:
            style = LineStyle(
                marker="*" if feasible else "v",
                markersize=size if feasible else 0.6 * size,
                linestyle="",
                markeredgecolor=INK,
                markeredgewidth=size / 15,
                color=colour,
            )
            panel.plot(*zip(*places, strict=True), zorder=4, clip_on=False, **style)
            subplots.add_to_legend(label, **(style | LineStyle(color="white")))
