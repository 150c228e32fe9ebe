"""The cells of one policy in a study, or a rectangular part of them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from .study import Study
from .tables import Run

Region = tuple[slice, ...]


@dataclass(frozen=True)
class Grid:
    """Parameters by key, over all the tables. Lists are the dimensions, and cells are in C order."""

    name: str
    parameters: Mapping[str, Any]
    run: Run

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        return {key: value for key, value in self.parameters.items() if isinstance(value, list)}

    @property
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

    def with_values(self, **parameters: Any) -> "Grid":
        """The grid with some parameters replaced, unchecked. Lists make dimensions; values remove them."""
        return replace(self, parameters={**self.parameters, **parameters})

    def with_run(self, **changes: int) -> "Grid":
        return replace(self, run=self.run.model_copy(update=changes))

    def part(self, region: Region) -> "Grid":
        spans = zip(self.axes.items(), region, strict=True)
        return self.with_values(**{key: values[span] for (key, values), span in spans})

    def regions(self, shape: tuple[int, ...]) -> Iterator[Region]:
        """The parts of that shape which tile the grid, in C order."""
        spans = [
            [slice(start, min(start + step, size)) for start in range(0, size, step)]
            for size, step in zip(self.shape, shape, strict=True)
        ]
        return product(*spans)


def grids_of(study: Study) -> dict[str, Grid]:
    return {name: Grid(name, study.parameters(name), study.run) for name in study.policy}
