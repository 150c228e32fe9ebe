"""Which figures apply to a result."""

import re
from collections.abc import Iterator
from itertools import count

import xarray as xr
from matplotlib.figure import Figure

from framepace.fitting import Fit
from framepace.plots.chart_drawing import draw_chart
from framepace.plots.formulas import formula, scenario_values
from framepace.plots.frontiers import draw_frontiers
from framepace.plots.heat_maps import heat_axes, heat_map
from framepace.plots.overview import draw_capture
from framepace.plots.pipeline import draw_timeline
from framepace.plots.pixels import latency_against_pixels, scaled
from framepace.plots.selection import TUNED_KEYS, swept
from framepace.plots.sweep_curves import curves
from framepace.report.findings import Findings
from framepace.sweeps.study.gpu.commands import Gpu

NamedFigure = tuple[str, Figure]  # the name is its file's, without the suffix


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text, flags=re.ASCII)[:32].strip("-_") or "x"


def _of_policy(tree: xr.DataTree, policy: str, fit: Fit) -> Iterator[NamedFigure]:
    node = tree.children[policy].to_dataset()
    keys = swept(node)
    tuned = [key for key in keys if key in TUNED_KEYS]
    costs = [key for key in keys if key in Gpu.model_fields]
    for x in dict.fromkeys([*keys[:1], *tuned, *costs]):
        yield (f"curves-{_slug(policy)}-{_slug(x)}", curves(tree, x=x, policy=policy, fit=fit))
    pairs = [heat_axes(node, x) for x in tuned or keys[:1]] if len(keys) > 1 else []
    for x, y in {frozenset(pair): pair for pair in reversed(pairs)}.values():
        figure = heat_map(tree, x=x, y=y, policy=policy, fit=fit)
        yield (f"heat-map-{_slug(policy)}-{_slug(x)}-{_slug(y)}", figure)


def _drawn(found: Findings) -> Iterator[NamedFigure]:
    fit, group, frames = found.fit, found.group, found.frames
    if sum(map(len, found.frontiers.values())) > 1:
        yield "frontier", draw_frontiers(found.frontiers, group[0].scenario, group, fit.target_miss_rate)
    if scaled(group):
        yield (
            "latency-against-pixels",
            latency_against_pixels(fit if found.tree is None else found.tree, fit=fit),
        )
    if found.tree is not None:
        for policy in found.tree.children:
            yield from _of_policy(found.tree, policy, fit)
    if scenario_values(fit) and any(each.settings for each in fit.recommendations):
        yield "formula", formula(fit)
    if frames.latency and frames.offsets and frames.timeline:
        yield "latency-distribution", draw_chart(frames.latency)
        yield "offset-over-time", draw_chart(frames.offsets)
        yield "timeline", draw_timeline(frames.timeline)
    if frames.worst_episode:
        yield "worst-episode", draw_timeline(frames.worst_episode)
    for each in frames.captures:
        yield (
            f"capture-{_slug(each.label)}" if len(frames.captures) > 1 else "capture",
            draw_capture(each.chart),
        )


def named_figures(found: Findings, taken: set[str]) -> Iterator[NamedFigure]:
    """Each figure as it is drawn, under a name that is its own on any file system, and not `taken`."""
    taken = set(taken)
    for stem, figure in _drawn(found):
        names = (stem + f"-{number}" * (number > 1) for number in count(1))
        name = next(name for name in names if name.lower() not in taken)
        taken.add(name.lower())
        yield name, figure
