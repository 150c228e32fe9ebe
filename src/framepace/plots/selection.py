"""Picks the cells that a figure shows. Only those are read, so a stored result can be of any size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from framepace.fitting.families import FRAME_CHOICES, is_scenario
from framepace.plots.labels import capitalised, describe, in_sentence, listed, value_text
from framepace.sweeps.base.errors import InputError, suggest
from framepace.sweeps.study.tables import Policy

Value = bool | int | float | str | np.generic  # of a study key
Values = Mapping[str, Value]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

TUNED_KEYS = ("offset_us", "offset_fraction", "margin_us", "target_miss_rate")
_PROBED_CELLS = 4_096


def is_searched(key: str) -> bool:
    """Whether a fit turns this parameter, so that its recommendation is a place along it."""
    return key in TUNED_KEYS or not (is_scenario(key) or key in FRAME_CHOICES or key in Policy.model_fields)


def node_of(result: xr.DataTree, policy: str | None, *keys: str | None) -> tuple[str, xr.Dataset]:
    """The named policy, or else the first that has these dimensions."""
    having = (name for name, node in result.children.items() if set(filter(None, keys)) <= set(node.dims))
    name = policy or next(having, next(iter(result.children)))
    if name not in result.children:
        raise InputError(f"the result has no policy '{name}'. {suggest(name, result.children)}")
    return name, result.children[name].to_dataset()


def nodes_of(tree: xr.DataTree | None) -> dict[str, xr.Dataset]:
    """Each policy's cells, or none without a sweep."""
    return {} if tree is None else {name: node.to_dataset() for name, node in tree.children.items()}


def dimensions(node: xr.Dataset) -> list[str]:
    return [str(key) for key in node["miss_rate"].dims]


def swept(node: xr.Dataset) -> list[str]:
    """Dimensions with several values, those that make the most telling x axis first."""

    def rank(key: str) -> tuple[int, bool, int]:
        return (
            TUNED_KEYS.index(key) if key in TUNED_KEYS else len(TUNED_KEYS),
            not is_numeric(node, key),
            -node.sizes[key],
        )

    return sorted((key for key in dimensions(node) if node.sizes[key] > 1), key=rank)


def is_numeric(node: xr.Dataset, key: str) -> bool:
    return node.variables[key].dtype.kind in "iuf"


def check_keys(node: xr.Dataset, keys: Sequence[str]) -> None:
    for key in keys:
        if key not in (known := dimensions(node)):
            raise InputError(f"'{key}' is not swept. {suggest(key, known) if known else 'Nothing is.'}")
        if keys.count(key) > 1:
            raise InputError(f"'{key}' is given twice; a dimension is either drawn once or selected")


def nearest(node: xr.Dataset, key: str, value: Value) -> int | None:
    """The index of a name, or of the closest number."""
    values = node.variables[key].values
    if is_numeric(node, key) and isinstance(value, int | float | np.number):
        return int(np.abs(values - value).argmin())
    names = list(map(str, values))
    return names.index(str(value)) if str(value) in names else None


def _selected(node: xr.Dataset, key: str, value: Value) -> int:
    index = nearest(node, key, value)
    if index is None or value_text(node[key].values[index]) != value_text(value):
        choices = ", ".join(
            map(value_text, node[key].values[spread(node, key, 12) if index is None else [index]])
        )
        hint = "Choose from:" if index is None else "The nearest is"
        raise InputError(f"select: {key} never takes the value {value!r}. {hint} {choices}.")
    return index


def even_places(size: int, most: int, including: int | None = None) -> Indices:
    """At most that many of the numbers below `size`, evenly spaced."""
    places = np.rint(np.linspace(0, size - 1, min(most, size))).astype(np.intp)
    if including is not None:
        places[np.abs(places - including).argmin()] = including
    return places


def spread(node: xr.Dataset, key: str, most: int, including: int | None = None) -> Indices:
    """At most that many indices, evenly spaced, and in the order of their values."""
    values = node[key].to_numpy()
    order = np.argsort(values) if is_numeric(node, key) else np.arange(len(values))
    return order[
        even_places(len(order), most, None if including is None else int((order == including).argmax()))
    ]


def even_sample(sizes: Mapping[str, int], cells: int) -> dict[str, int]:
    """How many values of each dimension to take, for at most that many cells."""
    counts: dict[str, int] = {}
    for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = (cells / math.prod(counts.values())) ** (1 / (len(sizes) - done))
        counts[key] = max(min(sizes[key], int(share + 1e-9)), 1)
    return {key: counts[key] for key in sizes}


def _central_cell(node: xr.Dataset) -> dict[str, int]:
    """The cell nearest the middle among those that have figures."""
    keys = dimensions(node)
    sample = {
        key: spread(node, key, most)
        for key, most in even_sample({key: node.sizes[key] for key in keys}, _PROBED_CELLS).items()
    }
    rates = node["miss_rate"].isel(sample).to_numpy()
    middle = np.array(
        [(size - 1) // 2 * is_numeric(node, key) for key, size in zip(keys, rates.shape, strict=True)]
    )
    found = np.argwhere(np.isfinite(rates))
    place = found[np.abs(found - middle).sum(axis=1).argmin()] if len(found) else middle
    return {key: int(sample[key][index]) for key, index in zip(keys, place, strict=True)}


@dataclass(frozen=True)
class Cut:
    """Some of a policy's cells, in memory."""

    data: xr.Dataset  # over the dimensions drawn
    held: dict[str, Value]  # the value of each other dimension
    whole: xr.Dataset

    def note(self) -> str:
        sizes = {str(key): (size, self.whole.sizes[key]) for key, size in self.data.sizes.items()}
        parts = [
            f"{size:,} of {full:,} values of {in_sentence(key)}"
            for key, (size, full) in sizes.items()
            if size < full
        ]
        sentences = [f"At {describe(self.held)}"] * bool(self.held) + (
            [f"showing {listed(parts)}"] if parts else []
        )
        return capitalised("; ".join(sentences)) + "." * bool(sentences)


def cut(
    node: xr.Dataset,
    limits: Sequence[tuple[str, int]],
    variables: Sequence[str],
    select: Values,
    anchor: Values,
) -> Cut:
    """Up to so many values of each drawn dimension. The others are as selected, or else near the anchor."""
    check_keys(node, [*(key for key, _ in limits), *select])
    drawn = dict(limits)
    for name in variables:
        if name not in node.data_vars:
            raise InputError(f"there is no variable '{name}'. {suggest(name, map(str, node.data_vars))}")
    held = {key: _selected(node, key, value) for key, value in select.items()}
    near = {key: nearest(node, key, anchor[key]) for key in dimensions(node) if key in anchor}
    held |= {key: index for key, index in near.items() if index is not None and key not in (*drawn, *held)}
    if undecided := [key for key in dimensions(node) if key not in (*drawn, *held)]:
        central = _central_cell(node.isel(held))
        held |= {key: central[key] for key in undecided}
    indices = {key: spread(node, key, most, near.get(key)) for key, most in drawn.items()}
    data = node[list(variables)].isel(held).isel(indices).transpose(*drawn).compute()
    return Cut(data, {key: node[key].values[held[key]] for key in dimensions(node) if key in held}, node)
