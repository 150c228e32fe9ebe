"""The numbers behind the page's charts: an even sample, where a result is too large to hold whole."""

import math
from base64 import b64encode
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from framepace.fitting import Fit, Recommendation, Score
from framepace.fitting.formulas import setting_of
from framepace.fitting.wording import named_text
from framepace.plots.colours import policy_looks
from framepace.plots.formulas import scenario_values
from framepace.plots.frontiers import prefers_sweep, unbeaten
from framepace.plots.labels import axis_label, value_text
from framepace.plots.markers import place_of
from framepace.plots.scales import RateScale
from framepace.plots.selection import (
    even_places,
    even_sample,
    is_numeric,
    is_searched,
    nearest,
    spread,
    swept,
)
from framepace.plots.sweep_curves import MAIN_VARIABLES, with_limits

# With Plotly's 5 MB and the pictures, these keep the page under 10 MB.
_MOST_CELLS, _MOST_RECOMMENDATIONS, _MOST_FRONTIER_POINTS = 40_000, 400, 6_000
_CELLS_A_SCENARIO = 600  # of a policy's settings, kept before any more scenarios are
_MOST_POINTS_A_LINE = 80
_VARIABLES = with_limits(MAIN_VARIABLES)


class Sample(NamedTuple):
    values: dict[str, list[Any]]  # of each scenario parameter that varies
    groups: list[list[Recommendation]]
    nodes: dict[str, xr.Dataset]


def _sampled_node(node: xr.Dataset, values: dict[str, list[Any]], cells: int) -> xr.Dataset:
    keys = swept(node)
    indices: dict[str, Any] = {
        key: [nearest(node, key, each) for each in values[key]] for key in keys if key in values
    }
    room = max(cells // math.prod(map(len, indices.values())), 1)
    counts = even_sample({key: node.sizes[key] for key in keys if key not in values}, room)
    indices |= {key: spread(node, key, most) for key, most in counts.items()}
    return (
        node[_VARIABLES]
        .isel(indices | {str(key): 0 for key in node.dims if key not in keys})
        .transpose(*keys)
        .compute()
    )


def sample_of(fit: Fit, tree: xr.DataTree | None, headline: Recommendation) -> Sample:
    every, policies = scenario_values(fit), len({each.policy for each in fit.recommendations})
    nodes = {name: node.to_dataset() for name, node in tree.children.items()} if tree is not None else {}
    cells = _MOST_CELLS // policies
    settings = max(
        (math.prod(size for key, size in node.sizes.items() if key not in every) for node in nodes.values()),
        default=1,
    )
    most = max(min(_MOST_RECOMMENDATIONS // policies, cells // min(settings, _CELLS_A_SCENARIO)), 1)
    counts = even_sample({key: len(each) for key, each in every.items()}, most)
    values = {
        key: [
            each[place] for place in even_places(len(each), counts[key], each.index(headline.scenario[key]))
        ]
        for key, each in every.items()
    }
    groups = [
        group for group in fit.by_scenario() if all(group[0].scenario[key] in values[key] for key in values)
    ]
    return Sample(values, groups, {name: _sampled_node(node, values, cells) for name, node in nodes.items()})


def _axis(key: str, values: list[Any], numeric: bool) -> dict[str, Any]:
    return {
        "key": key,
        "label": axis_label(key),
        "values": values,
        "names": list(map(value_text, values)),
        "numeric": numeric,
        "searched": is_searched(key),
    }


def _point(score: Score) -> list[Any]:
    """Miss rate, its limits, latency in ms and the setting."""
    numbers = (score.miss_rate, *score.miss_rate_interval, score.latency_mean_us / 1000)
    return [
        *(float(f"{each:.5g}") if math.isfinite(each) else None for each in numbers),
        named_text(score.settings),
    ]


def _swept_frontier(chosen: Recommendation, node: xr.Dataset) -> list[Score]:
    keys = [str(key) for key in node["miss_rate"].dims]
    at = tuple(
        nearest(node, key, chosen.scenario[key]) if key in chosen.scenario else slice(None) for key in keys
    )
    cells = {name: np.asarray(node.variables[name].values[at], float) for name in _VARIABLES}
    rates = np.where(cells["hang_rate"] == 0, cells["miss_rate"], np.nan)
    kept = unbeaten(rates.ravel(), cells["latency_mean_us"].ravel())
    free = {key: node.variables[key].values.tolist() for key in keys if key not in chosen.scenario}
    return [
        Score(
            settings={
                key: values[index]
                for (key, values), index in zip(
                    free.items(), np.unravel_index(cell, rates.shape), strict=True
                )
            },
            miss_rate=rates.flat[cell],
            miss_rate_interval=(cells["miss_rate_low"].flat[cell], cells["miss_rate_high"].flat[cell]),
            latency_mean_us=cells["latency_mean_us"].flat[cell],
        )
        for cell in kept[even_places(len(kept), _MOST_POINTS_A_LINE)]
    ]


def _scenario(group: list[Recommendation], nodes: dict[str, xr.Dataset], most: int) -> list[dict[str, Any]]:
    swept = [_swept_frontier(each, nodes[each.policy]) if each.policy in nodes else [] for each in group]
    if not prefers_sweep(zip(map(len, swept), group, strict=True)):
        swept = [each.frontier for each in group]
    return [_recommendation(each, frontier, most) for each, frontier in zip(group, swept, strict=True)]


def _recommendation(chosen: Recommendation, frontier: list[Score], most: int) -> dict[str, Any]:
    return {
        "policy": chosen.policy,
        "feasible": chosen.feasible,
        "place": place_of(chosen),
        "setting": setting_of(chosen),
        "point": _point(chosen) if chosen.settings else None,
        "frontier": [_point(frontier[place]) for place in even_places(len(frontier), most)],
    }


def _cube(policy: str, node: xr.Dataset) -> dict[str, Any]:
    return {
        "policy": policy,
        "axes": [
            _axis(str(key), node[key].values.tolist(), is_numeric(node, str(key)))
            for key in node["miss_rate"].dims
        ],
        "cells": {
            name: b64encode(node[name].to_numpy().astype("<f4").tobytes()).decode() for name in _VARIABLES
        },
    }


def chart_data(fit: Fit, sample: Sample) -> dict[str, Any]:
    """Plain values for the page's script. Users' names are never keys."""
    shown = [each for group in sample.groups for each in group]
    most = min(max(_MOST_FRONTIER_POINTS // len(shown), 2), _MOST_POINTS_A_LINE)
    scores = [score for each in shown for score in (each, *each.frontier)]
    rates: list[Any] = [
        [each.miss_rate for each in scores],
        *(node["miss_rate"].values.ravel() for node in sample.nodes.values()),
    ]
    highs: list[Any] = [
        [each.miss_rate_interval[1] for each in scores],
        *(node["miss_rate_high"].values.ravel() for node in sample.nodes.values()),
    ]
    scale = RateScale.of(np.concatenate(rates), np.concatenate(highs), fit.target_miss_rate)
    held = [
        each
        for each in fit.formulas
        if all(value in sample.values.get(key, [value]) for key, value in each.scenario.items())
    ]
    return {
        "target": fit.target_miss_rate,
        "floor": scale.floor,
        "labels": {key: axis_label(key) for key in (*MAIN_VARIABLES, "hang_rate", "offset_us", "margin_us")},
        "colours": [
            [name, look.colour] for name, look in policy_looks(each.policy for each in shown).items()
        ],
        "scenarioAxes": [
            _axis(key, each, not isinstance(each[0], str | bool)) for key, each in sample.values.items()
        ],
        "scenarios": [_scenario(group, sample.nodes, most) for group in sample.groups],
        "cubes": [_cube(name, node) for name, node in sample.nodes.items() if node["miss_rate"].ndim],
        "formulas": [each.to_dict() for each in held[:_MOST_RECOMMENDATIONS]],
    }
