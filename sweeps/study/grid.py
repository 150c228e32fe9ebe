"""The cells of one policy in a study, or a rectangular part of them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from framepace.kernels.policies.policy import PolicyFunction

from ..base.variables import SWEEP_VARIABLES, Floats, Metric
from .axes import values_of
from .keys import Key
from .parameters import Parameters, key_of, name_of, value_of
from .scaling import UsersScaler
from .study import Study
from .tables import Run

Region = tuple[slice, ...]


@dataclass(frozen=True)
class Grid:
    """Parameters by key, over all the tables. Lists are the dimensions, and cells are in C order."""

    name: str
    parameters: Parameters
    run: Run
    wanted: frozenset[str] | None = None  # the metrics to measure; None for all that apply

    def __getstate__(self) -> dict[str, object]:
        """A task travels to its worker without what is cached here, since metrics cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def key(self, name: str) -> Key:
        """The declaration of a parameter: its table, its role and how it reaches the kernels."""
        return key_of(name, self.parameters["kind"])

    def name_of(self, table: str, key: str) -> str:
        """The parameter that stands for a table's key."""
        return name_of(table, key, self.parameters["kind"])

    @property
    def scalers(self) -> list[str | UsersScaler]:
        """Empty without dynamic resolution."""
        return values_of(value_of(self.parameters, "scaling", "kind") or [])

    @property
    def functions(self) -> list[PolicyFunction]:
        """The user's own policy and scalers."""
        scalers = [each.function for each in self.scalers if isinstance(each, UsersScaler)]
        return [each for each in (self.parameters["kind"], *scalers) if callable(each)]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """What the grid's figures hold."""
        scaled = bool(self.scalers)
        return {
            name: metric
            for name, metric in SWEEP_VARIABLES.items()
            if (scaled or not metric.needs_scaling) and (self.wanted is None or name in self.wanted)
        }

    @cached_property
    def percentiles(self) -> list[int]:
        """Those of latency among its metrics. Without any, no histogram is kept."""
        return [metric.percentile for metric in self.metrics.values() if metric.percentile]

    def measuring(self, *metrics: str) -> "Grid":
        """The grid with only those metrics, which is quicker where they hold no percentile or limit."""
        return replace(self, wanted=frozenset(metrics))

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        return {key: value for key, value in self.parameters.items() if isinstance(value, list)}

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def device_frames(self) -> int:
        return self.cells * self.run.devices * (self.run.warmup + self.run.frames)

    def cell(self, number: int) -> dict[str, Any]:
        """The value of each dimension in a cell."""
        indices = np.unravel_index(number, self.shape)
        return {key: values[index] for (key, values), index in zip(self.axes.items(), indices, strict=True)}

    def along(self, function: Callable[..., float], *names: str) -> Floats:
        """A function of some parameters, in an array that broadcasts to the grid's shape."""
        swept = [name for name in self.axes if name in names]
        fixed = {name: self.parameters[name] for name in names}
        results = [
            function(*(fixed | dict(zip(swept, chosen, strict=True))).values())
            for chosen in product(*(self.axes[name] for name in swept))
        ]
        return np.array(results, float).reshape(
            [len(values) if name in names else 1 for name, values in self.axes.items()]
        )

    def by_cell(self, values: Floats) -> Floats:
        """An array that broadcasts to the grid's shape, with an entry for each cell."""
        return np.full(self.shape, values).ravel()

    def with_values(self, **parameters: object) -> "Grid":
        """The grid with some parameters replaced, unchecked. Lists make dimensions; values remove them."""
        return replace(self, parameters={**self.parameters, **parameters})

    def with_run(self, **changes: int) -> "Grid":
        return replace(self, run=self.run.model_copy(update=changes))

    def part(self, region: Region) -> "Grid":
        if all(span.indices(size) == (0, size, 1) for span, size in zip(region, self.shape, strict=True)):
            return self  # with all that it has worked out
        spans = zip(self.axes.items(), region, strict=True)
        return self.with_values(**{key: values[span] for (key, values), span in spans})

    def regions(self, shape: tuple[int, ...]) -> Iterator[Region]:
        """The parts of that shape which tile the grid, in C order."""
        return tiles(self.shape, shape)


def tiles(whole: tuple[int, ...], shape: tuple[int, ...]) -> Iterator[Region]:
    """The regions of `shape` that tile an array, in C order. Those at its edges may be smaller."""
    spans = [
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(whole, shape, strict=True)
    ]
    return product(*spans)


def grids_of(study: Study) -> dict[str, Grid]:
    return {name: Grid(name, study.parameters(name), study.run) for name in study.policy}
