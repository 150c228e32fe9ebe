"""A file's rows on their way to being frames."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from .capture import Mask, RowNumbers, Times
from .formats import Format
from .roles import Label, Role


@dataclass
class Rows:
    """The columns in use, by role. Each step of reading narrows or completes them in place."""

    path: Path
    format: Format
    numbers: RowNumbers
    """Where each row is in the file."""
    figures: dict[Role, Times]
    """NaN where a cell is empty, and infinite where it is not a number."""
    sources: dict[Role, str]
    """Each figure's column and unit."""
    labels: dict[Label, "pd.Categorical[str]"] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, role: Role) -> Times:
        return self.figures[role]

    def has(self, *roles: Role) -> bool:
        return all(role in self.figures for role in roles)

    def put(self, role: Role, values: Times, source: str) -> None:
        self.figures[role], self.sources[role] = values, source

    def forget(self, *roles: Role) -> None:
        for role in roles:
            self.figures.pop(role, None)
            self.sources.pop(role, None)

    def keep(self, wanted: Mask | RowNumbers) -> None:
        """Narrow to a mask, or reorder by positions."""
        self.numbers = self.numbers[wanted]
        for role, values in self.figures.items():
            self.figures[role] = values[wanted]
        self.labels = {label: texts[wanted] for label, texts in self.labels.items()}

    def leave_out(self, unwanted: Mask, reason: str) -> None:
        if unwanted.any():
            self.left_out[reason] += int(unwanted.sum())
            self.keep(~unwanted)

    def blank_non_numbers(self) -> None:
        for role, values in self.figures.items():
            if (unreadable := np.isinf(values)).any():
                self.figures[role] = np.where(unreadable, np.nan, values)


def typical(values: Times) -> float:
    """The median of the values that are known, or NaN if none is."""
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def previous(values: Times) -> Times:
    """For each row, the value of the row before it."""
    return np.concatenate(([np.nan], values))[:-1]
