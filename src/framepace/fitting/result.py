"""What `fit` returns, and its file, recommendation.json."""

from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd
import xarray as xr
from pydantic import Field, PrivateAttr

from framepace.fitting.records import CaptureEvidence, Formula, Recommendation, Record
from framepace.fitting.wording import in_words, rate_text, table_rows
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import check_output, write_file
from framepace.sweeps.base.spreadsheet import write_csv
from framepace.sweeps.store import study_of
from framepace.sweeps.store.layout import FIT_JSON, LOOKUP, LOOKUP_CSV, RECOMMENDATION
from framepace.sweeps.store.old_labels import relabelled_fit
from framepace.sweeps.store.reading import STORE
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.study import Study

_MOST_HTML_ROWS = 200
_TABLE_FIGURES = ("late_rate", "latency_mean_us", "latency_p99_us")


class Fit(Record):
    """A recommendation for each scenario and policy, best first within a scenario. It prints in words."""

    target_miss_rate: float
    recommendations: list[Recommendation]
    formulas: list[Formula] = Field(default_factory=list)
    capture: CaptureEvidence | None = None
    notes: list[str] = Field(default_factory=list)
    provenance: dict[str, Any] = Field(default_factory=dict)  # as in the root of a sweep's store

    _study: Study | None = PrivateAttr(None)
    _folder: Path | None = PrivateAttr(None)

    @property
    def best(self) -> Recommendation:
        """The first scenario's best recommendation."""
        return self.recommendations[0]

    def by_scenario(self) -> list[list[Recommendation]]:
        """Each scenario's recommendations, best first."""
        groups: dict[tuple[object, ...], list[Recommendation]] = {}
        for each in self.recommendations:
            groups.setdefault(tuple(each.scenario.values()), []).append(each)
        return list(groups.values())

    @property
    def study(self) -> Study:
        """What was fitted; for a capture, the study that `fit` made of it. A loaded fit rebuilds it."""
        if self._study is None:
            record = xr.DataTree(xr.Dataset(attrs=self.provenance))
            record.encoding = {"source": str(self._folder / STORE)} if self._folder else {}
            self._study = study_of(record)
        return self._study

    def grid(self, recommendation: Recommendation) -> Grid:
        """The one cell that a recommendation names, to trace, simulate or export."""
        name = recommendation.policy
        if not recommendation.settings:
            raise InputError(f"policy {name} has no recommended setting: {' '.join(recommendation.notes)}")
        grid = Grid(name, self.study.parameters(name), self.study.run)
        values: dict[str, Any] = {**recommendation.scenario, **recommendation.settings}
        if "capture" in values:
            captures = values_of(grid.parameters["capture"])
            values["capture"] = next(each for each in captures if str(each) == values["capture"])
        if "offset_us" in values:
            values["offset_fraction"] = None
        return grid.with_values(**values)

    def to_dataframe(self) -> pd.DataFrame:
        """The lookup table: a row for each scenario and policy."""

        def columns(rows: list[dict[str, Any]]) -> pd.DataFrame:
            return pd.DataFrame(rows, dtype=object).convert_dtypes()

        chosen = self.recommendations
        figures = [
            {
                "feasible": each.feasible,
                "miss_rate": each.miss_rate,
                "miss_rate_low": each.miss_rate_interval[0],
                "miss_rate_high": each.miss_rate_interval[1],
                **{name: getattr(each, name) for name in _TABLE_FIGURES},
            }
            for each in chosen
        ]
        keys = columns([{**each.scenario, "policy": each.policy} for each in chosen])
        return pd.concat([keys, columns([each.settings for each in chosen]), pd.DataFrame(figures)], axis=1)

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes recommendation.json and lookup.csv into a folder, or the first to a path ending in .json."""
        path = _file_in(folder)
        check_output(path, FIT_JSON)
        if path != Path(folder):
            write_csv(self.to_dataframe(), path.with_name(LOOKUP), LOOKUP_CSV)
        write_file(path, self.model_dump_json(indent=1) + "\n", FIT_JSON)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        """Reads what `save` wrote, from the folder or the file."""
        path = _file_in(folder)
        if not path.is_file():
            raise InputError(f"{path}: there is no such file; `framepace fit SOURCE -o DIR` writes one")
        try:
            loaded = cls.model_validate_json(relabelled_fit(path.read_text(encoding="utf-8-sig")))
        except ValueError:
            raise InputError(f"{path} is damaged or was not written by framepace; fit again") from None
        loaded._folder = path.parent.absolute()
        return loaded

    def __str__(self) -> str:
        return in_words(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        header, *rows = table_rows(self.recommendations[:_MOST_HTML_ROWS])
        caption = f"Least latency with at most {rate_text(self.target_miss_rate)} of frames missed"
        if len(rows) < len(self.recommendations):
            caption += f" (the first {len(rows)} of {len(self.recommendations):,} rows)"

        def row(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        # The classes keep notebooks from reading dollar signs in names as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{caption}</caption>'
            f"<thead>{row(header, 'th')}</thead><tbody>{''.join(row(cells, 'td') for cells in rows)}</tbody>"
            f"</table>{''.join(f'<p>{escape(note)}</p>' for note in self.notes)}</div>"
        )


def _file_in(folder: str | PathLike[str]) -> Path:
    path = Path(folder)
    return path if path.suffix == ".json" and not path.is_dir() else path / RECOMMENDATION
