"""The scenarios and cells that the page holds: an even sample, where a result is too large to hold whole."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr

from framepace.fitting import Fit, Recommendation
from framepace.plots.formulas import scenario_values
from framepace.plots.selection import Indices, even_places, even_sample, nearest, spread, swept

ScenarioValues = Mapping[str, list[bool | int | float | str]]

# With Plotly's 5 MB, these keep the page under 10 MB.
_MOST_CELLS, MOST_RECOMMENDATIONS = 40_000, 400
_CELLS_A_SCENARIO = 600  # of a policy's settings, kept before any more scenarios are


class Sample(NamedTuple):
    values: ScenarioValues  # of each scenario parameter that varies
    groups: list[list[Recommendation]]
    nodes: dict[str, xr.Dataset]


def _sampled_node(node: xr.Dataset, values: ScenarioValues, cells: int) -> xr.Dataset:
    keys = swept(node)
    indices: dict[str, Indices] = {
        key: np.array([nearest(node, key, each) for each in values[key]]) for key in keys if key in values
    }
    room = max(cells // math.prod(map(len, indices.values())), 1)
    counts = even_sample({key: node.sizes[key] for key in keys if key not in values}, room)
    indices |= {key: spread(node, key, most) for key, most in counts.items()}
    unswept = {key: 0 for key in node.dims if key not in keys}
    return node.isel(unswept).isel(indices).transpose(*keys).compute()


def sample_of(fit: Fit, nodes: Mapping[str, xr.Dataset], headline: Recommendation) -> Sample:
    """The sample always has the headline's scenario."""
    every, policies = scenario_values(fit), len({each.policy for each in fit.recommendations})
    cells = _MOST_CELLS // policies
    settings = max(
        (math.prod(size for key, size in node.sizes.items() if key not in every) for node in nodes.values()),
        default=1,
    )
    most = max(min(MOST_RECOMMENDATIONS // policies, cells // min(settings, _CELLS_A_SCENARIO)), 1)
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
