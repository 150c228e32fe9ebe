"""All that a report shows, worked out once for both its figure files and its page."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import xarray as xr

from framepace.explaining import Explanation, explanation_of
from framepace.fitting import Fit, Recommendation
from framepace.fitting.trials import MEASURES
from framepace.plots.episodes import episode_timeline
from framepace.plots.frontier_points import Frontier, frontiers_of
from framepace.plots.over_time import latency_chart, offset_chart
from framepace.plots.overview import capture_chart
from framepace.plots.pipeline import Timeline, timeline_of
from framepace.plots.selection import nodes_of
from framepace.plots.series import Chart
from framepace.plots.sources import scenario_of
from framepace.plots.sweep_curves import MAIN_VARIABLES, needed_for
from framepace.plots.traces import best_and_today
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import Capture
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.store import changed_rules
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.study import Study

_READ_AT_ONCE_CELLS, _MOST_CAPTURES = 2_000_000, 8


@dataclass(frozen=True)
class CaptureChart:
    label: str
    chart: Chart


@dataclass(frozen=True)
class FrameCharts:
    """The frame-by-frame figures. They need the result's inputs, and a frame that flipped."""

    latency: Chart | None = None
    offsets: Chart | None = None
    timeline: Timeline | None = None
    worst_episode: Timeline | None = None  # of a capture on which frames missed
    captures: list[CaptureChart] = field(default_factory=list)  # the deciding one first
    caveat: str = ""


@dataclass(frozen=True)
class Findings:
    fit: Fit
    tree: xr.DataTree | None  # only the variables that are drawn
    study: Study | None  # None where its captures or code are not at hand
    group: list[Recommendation]  # of the scenario that is spelled out, best first
    frontiers: dict[str, Frontier]  # in that scenario
    frames: FrameCharts
    explanation: Explanation | None  # of the best setting, on a capture
    knows_rows: bool  # of the capture files, which a saved fit does not keep

    @property
    def on_capture(self) -> bool:
        return bool(self.fit.capture or self.group[0].captures)


def captures_of(study: Study | None) -> list[Recording]:
    return [each for each in values_of(study and study.workload.capture) if isinstance(each, Recording)]


def _drawn_variables(tree: xr.DataTree) -> xr.DataTree:
    """In memory unless the sweep is large, since many figures read the same cells."""
    names = dict.fromkeys([*needed_for(MAIN_VARIABLES), *MEASURES])
    nodes = {
        policy: node[[name for name in names if name in node]] for policy, node in nodes_of(tree).items()
    }
    if sum(node["miss_rate"].size for node in nodes.values()) < _READ_AT_ONCE_CELLS:
        nodes = {policy: node.compute() for policy, node in nodes.items()}
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=tree.attrs), **nodes})


def _frame_charts(fit: Fit, study: Study, best: Recommendation) -> FrameCharts:
    recordings = sorted(captures_of(study), key=lambda each: each.label != best.decided_by)[:_MOST_CAPTURES]
    captures = [CaptureChart(each.label, capture_chart(each)) for each in recordings]
    caveat = ""
    if changes := dict.fromkeys(changed_rules(fit.provenance).values()):
        caveat = (
            f"Since this fit was saved, {' and '.join(changes)}. The frame-by-frame figures use today's "
            "rules; the others are as they were stored."
        )
    if not (flipped := [each for each in best_and_today(fit) if each.trace.sizes["frame"]]):
        return FrameCharts(captures=captures)
    return FrameCharts(
        latency_chart(flipped), offset_chart(flipped), timeline_of(flipped[0]), None, captures, caveat
    )


def findings_of(
    fit: Fit, tree: xr.DataTree | None, study: Study | None, folder: Path, captures: Sequence[Capture] = ()
) -> Findings:
    """`folder` is where the result lies, which no message may give away."""
    group, tree = scenario_of(fit, {}), None if tree is None else _drawn_variables(tree)
    explanation = None
    try:
        study = study or fit.study
        frames = _frame_charts(fit, study, group[0])
        explanation = explanation_of(fit, group[0], captures)
    except InputError as error:
        reason = str(error).replace(str(folder.absolute()), "DIR")
        frames = FrameCharts(caveat=f"The frame-by-frame figures are left out: {reason}")
    if explanation and explanation.episodes:
        frames = replace(frames, worst_episode=episode_timeline(explanation))
    frontiers, _ = frontiers_of(nodes_of(tree), group, {})
    return Findings(fit, tree, study, group, frontiers, frames, explanation, bool(captures))
