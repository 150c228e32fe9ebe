"""Which settings make up a policy's frontier, and why a faster one is passed over.

The figures and the report's page both draw from here, so that they cannot disagree.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from framepace.fitting import Recommendation, Score
from framepace.fitting.families import is_scenario
from framepace.fitting.judging import lag_rate
from framepace.fitting.trials import MEASURES, Measures
from framepace.fitting.wording import named_text, scaling_keys
from framepace.plots.scales import RateScale
from framepace.plots.selection import (
    Cut,
    Floats,
    Indices,
    Value,
    Values,
    cut,
    dimensions,
    even_places,
    even_sample,
)

_MOST_CELLS, _MOST_POINTS, _FINE_POINTS = 250_000, 80, 8


class Objection(IntEnum):
    """What keeps a setting from being recommended, though it has less latency."""

    NONE = 0
    UNPROVEN = 1
    FALLS_BEHIND = 2
    OVER_TARGET = 3
    HANGS = 4


@dataclass(frozen=True)
class Frontier:
    """A policy's unbeaten settings, by rising latency and falling miss rate."""

    measures: Measures
    lag_rate: Floats  # of falling behind with no miss, which a target binds too
    settings: list[str]
    unfinished: bool = False  # some of the sweep's cells are

    def __len__(self) -> int:
        return len(self.settings)

    def band(self, scale: RateScale) -> tuple[Floats, Floats]:
        """The confidence limits, widened where they would double back as the latency rises."""
        low, high = scale.band(
            self.measures.miss_rate, self.measures.miss_rate_low, self.measures.miss_rate_high
        )
        return np.fmin.accumulate(low), np.fmax.accumulate(high[::-1])[::-1]


def least_targets(measures: Measures, lag: Floats, on_capture: bool) -> Floats:
    """The tightest target that each setting meets: as played on a capture, or else with 95 % confidence."""
    if on_capture:
        return measures.miss_rate
    return measures.miss_rate_high + np.fmax(lag - measures.miss_rate, 0)


def objections(measures: Measures, lag: Floats, target: float, on_capture: bool) -> NDArray[np.intp]:
    """An `Objection` for each setting."""
    faults = {
        Objection.HANGS: measures.hang_rate > 0,
        Objection.OVER_TARGET: measures.miss_rate > target,
        Objection.FALLS_BEHIND: lag > target,
        Objection.UNPROVEN: least_targets(measures, lag, on_capture) > target,
    }
    return np.select(list(faults.values()), list(faults), Objection.NONE)


def unbeaten(miss_rates: Floats, latencies_us: Floats) -> Indices:
    """The indices, by rising latency, of the settings that no other beats on both counts."""
    order = np.lexsort((miss_rates, latencies_us))
    order = order[np.isfinite(miss_rates[order] + latencies_us[order])]
    least_so_far = np.minimum.accumulate(np.append(np.inf, miss_rates[order]))[:-1]
    kept: Indices = order[miss_rates[order] < least_so_far]
    return kept


def _on_frontier(measures: Measures) -> Indices:
    kept = unbeaten(np.where(measures.hang_rate > 0, np.nan, measures.miss_rate), measures.latency_mean_us)
    return kept[even_places(len(kept), _MOST_POINTS)]


def measured(cells: xr.Dataset, chosen: Recommendation | None) -> tuple[Measures, Floats]:
    """Some of a sweep's cells in a row, with their lag rates. `chosen` gives what the sweep does not vary."""
    measures = Measures.of({name: cells.variables[name].values for name in MEASURES if name in cells})
    if "period" in cells.coords:
        periods = np.ravel(cells["period"].broadcast_like(cells["miss_rate"]))
    else:
        periods = np.array(chosen.settings.get("period", 1) if chosen else 1)
    return measures, lag_rate(measures, periods, bool(chosen and chosen.variable_refresh))


def points_of(scores: Sequence[Score], chosen: Recommendation) -> Frontier:
    """Settings that a fit tried for that recommendation, as they are given."""
    figures = {
        name: np.array([getattr(each, name) for each in scores], float)
        for name in MEASURES
        if name in Score.model_fields
    }
    figures["miss_rate_low"], figures["miss_rate_high"] = np.reshape(
        [each.miss_rate_interval for each in scores], (-1, 2)
    ).T
    figures["repeat_rate"] = 1 - figures["achieved_fps"] * chosen.interval_us / 1e6
    measures = Measures.of(figures)
    periods = np.array([each.settings.get("max_period", each.settings.get("period", 1)) for each in scores])
    settings = [named_text({**each.settings, **scaling_keys(each)}) for each in scores]
    return Frontier(measures, lag_rate(measures, periods, chosen.variable_refresh), settings)


def _of_fit(chosen: Recommendation) -> Frontier:
    tried = points_of(chosen.frontier or [chosen], chosen)
    kept = _on_frontier(tried.measures)
    return Frontier(tried.measures[kept], tried.lag_rate[kept], [tried.settings[row] for row in kept])


def _settings_swept(node: xr.Dataset, select: Values, scenario: Values) -> Cut:
    free = [key for key in dimensions(node) if not (key in select or key in scenario or is_scenario(key))]
    counts = even_sample({key: node.sizes[key] for key in free}, _MOST_CELLS)
    return cut(node, list(counts.items()), [name for name in MEASURES if name in node], select, scenario)


def pixel_frontier_of(chosen: Recommendation, node: xr.Dataset | None, target: float) -> Measures:
    """The settings on target that no other beats on both pixels and latency: the fit's, or else swept."""
    if chosen.pixel_frontier or node is None:
        return points_of(chosen.pixel_frontier, chosen).measures
    measures, lag = measured(_settings_swept(node, {}, chosen.scenario).data, chosen)
    measures = measures[objections(measures, lag, target, on_capture=False) == Objection.NONE]
    return measures[unbeaten(-measures.pixel_share_mean, measures.latency_mean_us)]


def _of_sweep(
    node: xr.Dataset, select: Values, scenario: Values, chosen: Recommendation | None
) -> tuple[Frontier, Values]:
    """With the value of each dimension that was held."""
    cells = _settings_swept(node, select, scenario)
    free = dimensions(cells.data)
    measures, lag = measured(cells.data, chosen)
    kept, shape = _on_frontier(measures), cells.data["miss_rate"].shape
    values = {key: cells.data.variables[key].values.tolist() for key in free}
    settings = [
        named_text(
            {key: values[key][index] for key, index in zip(free, np.unravel_index(row, shape), strict=True)}
        )
        for row in kept
    ]
    return Frontier(measures[kept], lag[kept], settings, bool(np.isnan(measures.hang_rate).any())), cells.held


def frontiers_of(
    nodes: Mapping[str, xr.Dataset], group: Sequence[Recommendation], select: Values
) -> tuple[dict[str, Frontier], Values]:
    """Each policy's frontier in the scenario of `group`, from the sweep or the fit; and that scenario."""
    chosen = {each.policy: each for each in group}
    held: dict[str, Value] = dict(group[0].scenario) if group else {}
    settings_held = bool(group and select.keys() - held.keys())
    fitted = {name: _of_fit(each) for name, each in chosen.items()}
    # A key that no policy has is left in, to be refused.
    known = {key for node in nodes.values() for key in dimensions(node)}
    swept = {}
    for name, node in nodes.items():
        own = {key: value for key, value in select.items() if key in node.dims or key not in known}
        swept[name], at = _of_sweep(node, own, held, chosen.get(name))
        held |= at
    # The fit's points rest on fewer frames, and other ones, so the two sources are never mixed.
    # But only the fit's keep to one share of the pixels.
    is_finer = any(
        len(swept[name]) >= max(min(len(each.frontier), _FINE_POINTS), 1)
        and not (each.scaling and each.frontier)
        for name, each in chosen.items()
        if name in swept
    )
    if settings_held or is_finer:
        return fitted | swept, held
    return fitted | {name: each for name, each in swept.items() if name not in chosen}, held
