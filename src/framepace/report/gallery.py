"""Which figures apply to a result."""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from framepace.fitting import Fit
from framepace.plots.formulas import formula, scenario_values
from framepace.plots.frontiers import frontier, frontiers_of
from framepace.plots.heat_maps import heat_axes, heat_map
from framepace.plots.over_time import latency_distribution, offset_over_time
from framepace.plots.overview import capture_overview
from framepace.plots.pipeline import timeline
from framepace.plots.selection import TUNED_KEYS, swept
from framepace.plots.sweep_curves import curves
from framepace.plots.traces import TracedSetting
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.gpu.commands import Gpu
from framepace.sweeps.study.study import Study

_MOST_CAPTURES = 8


class Exhibit(NamedTuple):
    name: str  # its file's, without the suffix
    figure: Figure
    in_page: bool = False  # the page has no chart of its own for this


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text, flags=re.ASCII)[:32].strip("-_") or "x"


def _of_policy(tree: xr.DataTree, policy: str, fit: Fit) -> Iterator[Exhibit]:
    node = tree.children[policy].to_dataset()
    keys = swept(node)
    tuned = [key for key in keys if key in TUNED_KEYS]
    costs = [key for key in keys if key in Gpu.model_fields]
    for x in dict.fromkeys([*keys[:1], *tuned, *costs]):
        yield Exhibit(f"curves-{_slug(policy)}-{_slug(x)}", curves(tree, x=x, policy=policy, fit=fit))
    pairs = [heat_axes(node, x) for x in tuned or keys[:1]] if len(keys) > 1 else []
    for x, y in {frozenset(pair): pair for pair in reversed(pairs)}.values():
        figure = heat_map(tree, x=x, y=y, policy=policy, fit=fit)
        yield Exhibit(f"heat-map-{_slug(policy)}-{_slug(x)}-{_slug(y)}", figure)


def _drawn(
    fit: Fit, tree: xr.DataTree | None, study: Study | None, runs: list[TracedSetting]
) -> Iterator[Exhibit]:
    if sum(len(front.miss_rate) for front in frontiers_of(tree, fit, {})[0].values()) > 1:
        yield Exhibit("frontier", frontier(fit if tree is None else tree, fit=fit))
    if tree is not None:
        for policy in tree.children:
            yield from _of_policy(tree, policy, fit)
    if scenario_values(fit) and any(each.settings for each in fit.recommendations):
        yield Exhibit("formula", formula(fit))
    if flipped := [run for run in runs if run.trace.sizes["frame"]]:
        yield Exhibit("latency-distribution", latency_distribution(flipped), True)
        yield Exhibit("offset-over-time", offset_over_time(flipped), True)
        yield Exhibit("timeline", timeline(flipped), True)
    captures = [each for each in values_of(study and study.workload.capture) if isinstance(each, Recording)]
    for capture in captures[:_MOST_CAPTURES]:
        name = f"capture-{_slug(capture.label)}" if len(captures) > 1 else "capture"
        yield Exhibit(name, capture_overview(capture), True)


def exhibits(
    fit: Fit, tree: xr.DataTree | None, study: Study | None, runs: list[TracedSetting], taken: set[str]
) -> Iterator[Exhibit]:
    """Each figure as it is drawn, under a name that is its own on any file system, and not `taken`."""
    taken = set(taken)
    for exhibit in _drawn(fit, tree, study, runs):
        names = (exhibit.name + f"-{number}" * (number > 1) for number in count(1))
        name = next(name for name in names if name.lower() not in taken)
        taken.add(name.lower())
        yield exhibit._replace(name=name)
