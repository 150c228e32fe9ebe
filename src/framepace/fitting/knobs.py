"""Sorts a grid's dimensions into scenarios, choices that are tried as listed, and one knob to search."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framepace.fitting.records import Named
from framepace.kernels.job import Machine
from framepace.kernels.policies.policy import outline
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.gpu.commands import Gpu
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.policy_kinds import function_of
from framepace.sweeps.study.tables import Display, Frame, Policy, Workload

FRAME_CHOICES = ("period", "buffers", "tear_percent", "render_thread", "early_start_ms")
_SCENARIO_KEYS = {key for table in (Display, Frame, Workload, Gpu) for key in table.model_fields} - set(
    FRAME_CHOICES
)
_TARGET_OCTAVES, _STEPS_AN_OCTAVE = (-12, 3), 16
_STEPS_BETWEEN_LISTED = 16


class Knob(NamedTuple):
    """A parameter and every value that the search may give it. A position is an index into them."""

    key: str | None  # None for a policy with nothing to turn
    values: NDArray[Any]
    step_us: float  # about the most latency that one position is worth


def is_scenario(key: str) -> bool:
    """Whether a parameter is one that the game does not choose."""
    return key in _SCENARIO_KEYS


def scenario_axes(grid: Grid) -> dict[str, list[Any]]:
    return {key: values for key, values in grid.axes.items() if is_scenario(key)}


def choice_axes(grid: Grid) -> dict[str, list[Any]]:
    key = knob_key(grid)
    searched = {key, "offset_fraction"} if key == "offset_us" else {key}
    return {key: values for key, values in grid.axes.items() if key not in _SCENARIO_KEYS | searched}


def combinations(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def parameter_defaults(grid: Grid) -> dict[str, float | None]:
    estimator = values_of(grid.parameters.get("estimator"))[0]
    function = function_of(grid.parameters["kind"], estimator)
    return outline(function).defaults if function else {}


def knob_key(grid: Grid) -> str | None:
    if grid.parameters["kind"] == "fixed":
        return "offset_us"
    defaults = parameter_defaults(grid)
    known = [key for key in ("target_miss_rate", "margin_us") if key in defaults]
    swept = [key for key in defaults if key in grid.axes and key not in Policy.model_fields]
    return known[0] if known else max(swept, key=lambda key: len(grid.axes[key]), default=None)


@lru_cache(64)
def _scanlines_us(span_us: int, refresh_us: int, lines: int) -> NDArray[np.int64]:
    return np.unique(-(-np.arange(span_us * lines // refresh_us) * refresh_us // lines))


@lru_cache(8)
def _targets(target: float) -> NDArray[np.float64]:
    low, high = (octave * _STEPS_AN_OCTAVE for octave in _TARGET_OCTAVES)
    rates = np.minimum(target * 2 ** (np.arange(low, high + 1) / _STEPS_AN_OCTAVE), 0.9)
    return np.unique([float(f"{rate:.3g}") for rate in rates])


@lru_cache(8)
def _between(listed: tuple[float, ...]) -> NDArray[np.float64]:
    """A user's parameter stays within its listed range, and stays whole if it may be a count."""
    steps = [np.linspace(*pair, _STEPS_BETWEEN_LISTED) for pair in pairwise(sorted(listed))]
    values = np.concatenate([listed, *steps])
    return np.unique(np.round(values, 0 if all(value % 1 == 0 for value in listed) else 12))


def knob_of(grid: Grid, machine: Machine, target: float) -> Knob:
    key = knob_key(grid)
    span_us = machine.interval_us * (1 if key == "offset_us" else machine.max_period)
    values: NDArray[Any]
    if key in ("offset_us", "margin_us"):
        values = _scanlines_us(span_us, machine.refresh_us, machine.lines)
    elif key == "target_miss_rate":
        values = _targets(target)
    else:
        values = _between(tuple(grid.axes[key])) if key else np.zeros(1)
    return Knob(key, values, span_us / len(values))


def listed_positions(grid: Grid, knob: Knob, machine: Machine) -> list[int]:
    """Where the study's own values of the knob lie."""
    listed = values_of(grid.parameters.get(knob.key or "", []))
    if knob.key == "offset_us" and "offset_fraction" in grid.parameters:
        listed = [
            fraction * machine.interval_us for fraction in values_of(grid.parameters["offset_fraction"])
        ]
    return np.unique(np.maximum(np.searchsorted(knob.values, listed, "right") - 1, 0)).tolist()  # type: ignore[no-any-return]


def label_of(value: Any) -> Any:
    """A parameter's value as a tree's coordinate."""
    return value if isinstance(value, int | float) else str(value)


def named(values: Mapping[str, Any]) -> Named:
    return {key: label_of(value) for key, value in values.items()}


def settings_of(cell: Grid, machine: Machine, chosen: Mapping[str, Any]) -> Named:
    """What a game needs in order to run a cell, whose swept settings are `chosen`."""
    values = {"estimator": "mean", **parameter_defaults(cell), **cell.parameters}
    settings = {"period": machine.period}
    if values["kind"] == "tracking":
        settings |= {key: values[key] for key in ("estimator", *parameter_defaults(cell))}
        settings["margin_us"] = settings.pop("margin_us")
    settings |= chosen
    settings.pop("offset_fraction", None)
    if (fraction := values.get("offset_fraction")) is not None:
        settings["offset_us"] = min(round(fraction * machine.interval_us), machine.interval_us - 1)
    elif "offset_us" in values or values["kind"] == "fixed":
        settings["offset_us"] = values.get("offset_us", 0)
    return named(settings)
