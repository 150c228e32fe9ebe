"""Sorts a grid's dimensions into scenarios, choices that are tried as listed, and one searched key."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise, product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from framepace.fitting.entries import Named, Score
from framepace.kernels.job import Machine
from framepace.kernels.policies.policy import outline
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.machine import machine_of
from framepace.sweeps.study.parameters import COMMON_KEYS, SCALER, Parameters
from framepace.sweeps.study.policy_kinds import function_of
from framepace.sweeps.study.scaling import COMMON_KEYS as SCALING_KEYS
from framepace.sweeps.study.scaling import scaler_defaults
from framepace.sweeps.study.tables import Policy

FRAME_CHOICES = tuple(name for name, key in COMMON_KEYS.items() if key.role == "choice")
_TARGET_OCTAVES, _STEPS_AN_OCTAVE = 15, 16
_STEPS_BETWEEN_LISTED = 16
_SCAN_POINTS, _MOST_LISTED_POINTS = 64, 96

Axes = Mapping[str, list[object]]
Numbers = NDArray[np.float64] | NDArray[np.int64]


def is_scenario(key: str) -> bool:
    """Whether a dimension of a result is one that the game does not choose."""
    return key == "fixed_cost_share" or (key in COMMON_KEYS and COMMON_KEYS[key].role == "scenario")


def scenario_axes(grid: Grid) -> Axes:
    return {key: values for key, values in grid.axes.items() if grid.key(key).role == "scenario"}


def choice_axes(grid: Grid) -> Axes:
    key = searched_key(grid)
    others = {*scenario_axes(grid), key, "offset_fraction" if key == "offset_us" else key}
    return {key: values for key, values in grid.axes.items() if key not in others}


def combinations(axes: Axes) -> Iterator[Parameters]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def count_of(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def label_of(value: object) -> int | float | str:
    """A parameter's value as a tree's coordinate."""
    return value if isinstance(value, int | float) else str(value)


def named(values: Parameters) -> Named:
    return {key: label_of(value) for key, value in values.items()}


def parameter_defaults(grid: Grid) -> dict[str, float | None]:
    function = function_of(grid.parameters["kind"], values_of(grid.parameters.get("estimator"))[0])
    return outline(function).defaults if function else {}


def searched_key(grid: Grid) -> str | None:
    if grid.parameters["kind"] == "fixed":
        return "offset_us"
    defaults = parameter_defaults(grid)
    known = [key for key in ("target_miss_rate", "margin_us") if key in defaults]
    swept = [key for key in defaults if key in grid.axes and key not in Policy.model_fields]
    return known[0] if known else max(swept, key=lambda key: len(grid.axes[key]), default=None)


@lru_cache(64)
def _scanlines_us(first_us: int, last_us: int, refresh_us: int, lines: int) -> NDArray[np.int64]:
    numbers = np.arange(first_us * lines // refresh_us, last_us * lines // refresh_us + 1)
    return np.unique(-(-numbers * refresh_us // lines))


@lru_cache(64)
def _rates_up_to(highest: float) -> NDArray[np.float64]:
    rates = min(highest, 0.9) / 2 ** (np.arange(_TARGET_OCTAVES * _STEPS_AN_OCTAVE + 1) / _STEPS_AN_OCTAVE)
    return np.unique([float(f"{rate:.3g}") for rate in rates])


def _between(listed: list[float]) -> NDArray[np.float64]:
    """A user's parameter stays within its listed range, and stays whole if it may be a count."""
    steps = [np.linspace(*pair, _STEPS_BETWEEN_LISTED) for pair in pairwise(sorted(listed))]
    values = np.concatenate([listed, *steps])
    return np.unique(np.round(values, 0 if all(value % 1 == 0 for value in listed) else 12))


def spread(first: int, last: int, count: int) -> list[int]:
    """Up to `count` evenly spaced whole numbers."""
    return sorted(set(np.rint(np.linspace(first, last, count)).astype(int).tolist()))


@dataclass(frozen=True, eq=False)
class Family:
    """The settings of a policy that differ only in one searched key. A position is an index into `values`."""

    grid: Grid  # with the scenario's values, and the choices
    choices: Parameters
    key: str | None  # None for a policy with nothing to tune
    values: Numbers

    @classmethod
    def of(cls, grid: Grid, choices: Parameters, highest_target: float = 1.0) -> Self:
        """The whole range of the policy's searched key. That of a `target_miss_rate` ends as given."""
        family = cls(grid.with_values(**choices), choices, key := searched_key(grid), np.zeros(1))
        machine = family.machine
        lattice = machine.refresh_us, machine.lines
        values: Numbers = family.values
        if key == "offset_us":
            values = _scanlines_us(0, machine.interval_us - 1, *lattice)
        elif key == "margin_us":
            values = _scanlines_us(
                -machine.interval_us // 2, machine.max_period * machine.interval_us, *lattice
            )
        elif key == "target_miss_rate":
            values = _rates_up_to(highest_target)
        elif key:
            values = _between(grid.axes[key])
        return replace(family, values=values)

    def with_choices(self, choices: Parameters) -> Self:
        return replace(self, grid=self.grid.with_values(**choices), choices={**self.choices, **choices})

    @cached_property
    def machine(self) -> Machine:
        return machine_of({key: values_of(value)[0] for key, value in self.grid.parameters.items()})

    @property
    def changes_period(self) -> bool:
        policy = self.machine.policy
        return bool(policy and outline(policy).sets_period and self.machine.max_period > 1)

    @property
    def complexity(self) -> int:
        """How much a game has to build: code for each frame most, then changes of period and a scaler."""
        has_scaler: bool = self.grid.parameters.get(SCALER, "fixed") != "fixed"
        return 2 * bool(self.machine.policy) + self.changes_period + has_scaler

    @property
    def step_us(self) -> float:
        """About the most latency that one position is worth."""
        if self.key in ("offset_us", "margin_us"):
            return self.machine.refresh_us / self.machine.lines
        return self.machine.interval_us * self.machine.max_period / len(self.values)

    @property
    def listed(self) -> list[float]:
        """The study's own values of the searched key."""
        values, interval_us = self.grid.parameters, self.machine.interval_us
        if self.key == "offset_us" and values.get("offset_fraction") is not None:
            return [
                min(round(each * interval_us), interval_us - 1)
                for each in values_of(values["offset_fraction"])
            ]
        return values_of(values.get(self.key or "", []))

    def scan_positions(self) -> list[int]:
        """The whole range and the listed values. Margins lie closest near 0, where each step counts most."""
        count = _SCAN_POINTS * (self.machine.max_period if self.changes_period else 1)
        wanted = self.values[spread(0, len(self.values) - 1, count)]
        if self.key == "margin_us":
            roots = np.linspace(-math.sqrt(-self.values[0]), math.sqrt(self.values[-1] + 1), count)
            wanted = roots * np.abs(roots)
        listed = self.listed[:: max(math.ceil(len(self.listed) / _MOST_LISTED_POINTS), 1)]
        return sorted(
            set(np.maximum(np.searchsorted(self.values, [*wanted, *listed], "right") - 1, 0).tolist())
        )

    def cells(self, positions: int | list[int]) -> Grid:
        grid = self.grid.with_values(offset_fraction=None) if self.key == "offset_us" else self.grid
        return grid.with_values(**{self.key: self.values[positions].tolist()}) if self.key else grid

    def setting(self, position: int) -> Score:
        """What a game needs in order to run one cell, with no figures yet."""
        cell, interval_us = self.cells(position), self.machine.interval_us
        defaults = parameter_defaults(cell)
        values: Parameters = {"estimator": "mean", **defaults, **cell.parameters}
        keys = ["period"]
        if values["kind"] == "tracking":
            keys += ["estimator", *sorted(defaults, key=lambda key: key == "margin_us")]
        keys += [*self.choices, *["max_period"] * self.changes_period, *filter(None, [self.key])]
        declared = {key: cell.key(key) for key in (*keys, *cell.parameters)}
        settings = {key: values[key] for key in keys if declared[key].table != "scaling"}
        if values["kind"] == "tracking" and "quantile" not in defaults:
            settings.pop("quantile", None)
        settings.pop("offset_fraction", None)
        if (fraction := values.get("offset_fraction")) is not None:
            settings["offset_us"] = min(round(fraction * interval_us), interval_us - 1)
        elif "offset_us" in values or values["kind"] == "fixed":
            settings["offset_us"] = values.get("offset_us", 0)
        scaling = {key.name: values[name] for name, key in declared.items() if key.table == "scaling"}
        taken = {key for kind in cell.scalers for key in (*SCALING_KEYS, *scaler_defaults(kind))}
        scaling = {key: value for key, value in scaling.items() if key in taken}
        return Score(settings=named(settings), scaling=named(scaling) or None)


def families_of(
    grid: Grid, choices: Sequence[Parameters], highest_target: float, longest: int | None
) -> list[Family]:
    """A family for each distinct choice. `longest` binds a policy that changes the period."""
    kept: dict[str, Family] = {}
    for family in (Family.of(grid, each, highest_target) for each in choices):
        machine = family.machine
        if "max_period" in family.choices or machine.max_period > (longest or machine.max_period):
            bound = {
                "max_period": max(min(machine.max_period, longest or machine.max_period), machine.period)
            }
            family = Family.of(grid, {**family.choices, **bound}, highest_target)
        kept.setdefault(repr(family.choices), family)
    return list(kept.values())
