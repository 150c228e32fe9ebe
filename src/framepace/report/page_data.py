"""The numbers behind the page's charts, as its scripts read them. Users' names are never keys."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from pydantic_core import to_json

from framepace.fitting import Fit, Formula, Recommendation
from framepace.fitting.formulas import setting_of
from framepace.fitting.wording import VERDICTS
from framepace.plots.colours import policy_looks
from framepace.plots.formulas import trend_names
from framepace.plots.frontier_points import (
    Frontier,
    Objection,
    frontiers_of,
    least_targets,
    measured,
    objections,
    points_of,
)
from framepace.plots.labels import axis_label, value_text
from framepace.plots.markers import place_of
from framepace.plots.pixels import pixel_chart, scaled
from framepace.plots.scales import RateScale
from framepace.plots.selection import Floats, Value, Values, dimensions, even_places, is_numeric, is_searched
from framepace.plots.series import Chart
from framepace.report.findings import Findings, FrameCharts
from framepace.report.sampling import MOST_RECOMMENDATIONS, Sample

_MOST_FRONTIER_POINTS = 5_000  # on the whole page
_SHOWN = (
    *("miss_rate", "miss_rate_low", "miss_rate_high", "latency_mean_us"),
    *("animation_error_us", "pixel_share_mean", "hang_rate"),
)
_LATENCY_LIMITS = ("latency_mean_low_us", "latency_mean_high_us")
_OBJECTIONS = {
    Objection.UNPROVEN: "the upper limit of its miss rate is over the target",
    Objection.FALLS_BEHIND: "its frames keep flipping late, which fails the target too",
    Objection.OVER_TARGET: "it misses more than the target",
    Objection.HANGS: "the GPU hangs",
}
_NOT_CHOSEN_ON_DRAWS = "the fit chose on more frames, and takes a simpler setting where the gain is small"
_NOT_CHOSEN_ON_CAPTURE = (
    "the fit leaves room for heavier play, and takes a simpler setting where the gain is small"
)
_NOT_CHOSEN_FOR_PIXELS = "the fit wants the most pixels first; "


@dataclass(frozen=True)
class Axis:
    key: str
    label: str
    values: Sequence[Value]
    names: list[str]
    numeric: bool
    searched: bool


@dataclass(frozen=True)
class Points:
    """Some settings, with an array for each figure."""

    settings: list[str]
    figures: dict[str, Floats]


@dataclass(frozen=True)
class PolicyResult:
    """One policy in one scenario."""

    policy: str
    feasible: bool
    verdict: str
    place: Values  # its value along any axis
    setting: str | None  # the key that the fit tuned
    chosen: Points  # the recommendation, if there is one
    frontier: Points


@dataclass(frozen=True)
class Scenario:
    policies: list[PolicyResult]  # best first
    pixels: Chart | None


@dataclass(frozen=True)
class Cube:
    """A policy's swept cells."""

    policy: str
    axes: list[Axis]
    figures: dict[str, str]  # little-endian 32-bit floats in C order, as Base64


@dataclass(frozen=True)
class PageData:
    target: float
    targets: list[float]  # where the reader can move it
    floor: float  # where a rate of zero is drawn
    has_zeros: bool
    labels: dict[str, str]
    objections: list[str]  # by `Objection`
    colours: list[tuple[str, str]]
    scenario_axes: list[Axis]
    scenarios: list[Scenario]
    headline: int
    cubes: list[Cube]
    trends: list[str]
    formulas: list[Formula]
    frames: FrameCharts

    def as_json(self) -> str:
        """Safe inside a script element."""
        return to_json(self, inf_nan_mode="null", fallback=_rounded).decode().replace("<", r"\u003c")


def verdict_text(entry: Recommendation) -> str:
    """A bare "not met" would puzzle where the misses are within the target and the frame rate fails."""
    return (
        "fps not held"
        if entry.verdict == "unreachable" and not entry.holds_frame_rate
        else VERDICTS[entry.verdict]
    )


def _rounded(values: Floats) -> list[float]:
    return [float(f"{each:.7g}") for each in values.tolist()]


def _axis(key: str, values: Sequence[Value], numeric: bool) -> Axis:
    return Axis(key, axis_label(key), values, list(map(value_text, values)), numeric, is_searched(key))


def _figures(front: Frontier, found: Findings) -> dict[str, Floats]:
    """Those that were measured, and how each setting stands with the target."""
    measures, lag = front.measures, front.lag_rate
    return {
        **{name: values for name in _SHOWN if np.isfinite(values := getattr(measures, name)).any()},
        "objection": objections(measures, lag, found.fit.target_miss_rate, found.on_capture).astype(float),
    }


def _points(front: Frontier, found: Findings, scale: RateScale, most: int) -> Points:
    figures = _figures(front, found)
    figures["band_low"], figures["band_high"] = front.band(scale)
    figures["least_target"] = least_targets(front.measures, front.lag_rate, found.on_capture)
    kept = even_places(len(front), most)
    return Points([front.settings[row] for row in kept], {name: each[kept] for name, each in figures.items()})


def _cube(chosen: Recommendation, node: xr.Dataset, found: Findings, scale: RateScale) -> Cube:
    measures, lag = measured(node, chosen)
    figures = _figures(Frontier(measures, lag, []), found)
    figures |= {name: node.variables[name].values for name in _LATENCY_LIMITS}
    figures["band_low"], figures["band_high"] = scale.band(
        measures.miss_rate, measures.miss_rate_low, measures.miss_rate_high
    )
    return Cube(
        chosen.policy,
        [_axis(key, node[key].values.tolist(), is_numeric(node, key)) for key in dimensions(node)],
        {name: b64encode(each.astype("<f4").tobytes()).decode() for name, each in figures.items()},
    )


def _scale(sample: Sample, target: float) -> RateScale:
    scores = [score for group in sample.groups for each in group for score in (each, *each.frontier)]
    rates, highs = np.array([(each.miss_rate, each.miss_rate_interval[1]) for each in scores]).T
    for node in sample.nodes.values():
        rates, highs = np.append(rates, node["miss_rate"]), np.append(highs, node["miss_rate_high"])
    return RateScale.of(rates, highs, target)


def _scenario(group: list[Recommendation], sample: Sample, found: Findings, scale: RateScale) -> Scenario:
    is_headline = group[0].scenario == found.group[0].scenario
    fronts = found.frontiers if is_headline else frontiers_of(sample.nodes, group, {})[0]
    most = max(_MOST_FRONTIER_POINTS // sum(map(len, sample.groups)), 2)
    policies = [
        PolicyResult(
            policy=each.policy,
            feasible=each.feasible,
            verdict=verdict_text(each),
            place=place_of(each),
            setting=setting_of(each),
            chosen=_points(points_of([each] if each.settings else [], each), found, scale, 1),
            frontier=_points(fronts[each.policy], found, scale, most),
        )
        for each in group
    ]
    return Scenario(
        policies, pixel_chart(group, sample.nodes, found.fit.target_miss_rate) if scaled(group) else None
    )


def _targets(fit: Fit, scale: RateScale) -> list[float]:
    round_rates = (float(f"{digit}e{power}") for power in range(-6, 0) for digit in (1, 2, 3, 5))
    return sorted({fit.target_miss_rate, *(each for each in round_rates if each > scale.floor)})


def page_data(found: Findings, sample: Sample) -> PageData:
    fit, shown = found.fit, [each for group in sample.groups for each in group]
    scale = _scale(sample, fit.target_miss_rate)
    headline = [group[0].scenario for group in sample.groups].index(found.group[0].scenario)
    not_chosen = _NOT_CHOSEN_ON_CAPTURE if found.on_capture else _NOT_CHOSEN_ON_DRAWS
    reasons = _OBJECTIONS | {Objection.NONE: _NOT_CHOSEN_FOR_PIXELS * bool(scaled(shown)) + not_chosen}
    formulas = [
        each
        for each in fit.formulas
        if all(value in sample.values.get(key, [value]) for key, value in each.scenario.items())
    ]
    return PageData(
        target=fit.target_miss_rate,
        targets=_targets(fit, scale),
        floor=scale.floor,
        has_zeros=scale.limit is not None,
        labels={key: axis_label(key) for key in (*_SHOWN, "offset_us", "margin_us")},
        objections=[reasons[each] for each in Objection],
        colours=[(name, look.colour) for name, look in policy_looks(each.policy for each in shown).items()],
        scenario_axes=[
            _axis(key, each, not isinstance(each[0], str | bool)) for key, each in sample.values.items()
        ],
        scenarios=[_scenario(group, sample, found, scale) for group in sample.groups],
        headline=headline,
        cubes=[
            _cube(each, node, found, scale)
            for each in found.group
            if (node := sample.nodes.get(each.policy)) is not None and node["miss_rate"].ndim
        ],
        trends=trend_names(shown) if sample.values else [],
        formulas=formulas[:MOST_RECOMMENDATIONS],
        frames=found.frames,
    )
