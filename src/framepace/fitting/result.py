"""What `fit` returns, and its file, recommendation.json."""

from collections.abc import Callable
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd
import xarray as xr
from pydantic import Field, PrivateAttr
from webencodings import decode

from framepace.fitting.entries import CaptureSummary, Formula, JsonModel, Recommendation
from framepace.fitting.options import Options
from framepace.fitting.replays import replayed
from framepace.fitting.summary import in_words, table_rows
from framepace.fitting.wording import rate_text, scaling_keys
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import check_output, write_file
from framepace.sweeps.base.spreadsheet import write_csv
from framepace.sweeps.captures.capture import CaptureReading
from framepace.sweeps.store import study_of
from framepace.sweeps.store.layout import FIT_JSON, LOOKUP, LOOKUP_CSV, RECOMMENDATION
from framepace.sweeps.store.old_labels import relabelled_fit
from framepace.sweeps.store.reading import STORE
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.study import Study

_MOST_HTML_ROWS, _OPENING_BYTES = 200, 2_000
_TABLE_FIGURES = ("late_rate", "latency_mean_us", "latency_p99_us", "animation_error_us")


class Fit(JsonModel):
    """A recommendation for each scenario and policy, best first within a scenario. It prints in words.

    Attributes
    ----------
    target_miss_rate
        The target as an absolute rate. Over several captures or scenarios, the loosest.
    recommendations
        An entry for each scenario and policy. docs/fit.md lists their fields.
    formulas
        The recommended offset or margin as a function of a swept workload value, where there is one.
    capture
        What was fitted, if it was a capture.
    notes
        Sentences on whatever limits the answer.
    options
        What was asked for, so that `framepace.fit(this)` can ask again.
    read_with
        The options that its captures were read with, if there were any and they shared them.
    provenance
        As in the root of a sweep's store.
    """

    target_miss_rate: float
    recommendations: list[Recommendation]
    formulas: list[Formula] = Field(default_factory=list)
    capture: CaptureSummary | None = None
    notes: list[str] = Field(default_factory=list)
    options: Options | None = None
    read_with: CaptureReading | None = None
    provenance: dict[str, Any] = Field(default_factory=dict)

    _study: Study | None = PrivateAttr(None)
    _folder: Path | None = PrivateAttr(None)
    _trials: Callable[[], pd.DataFrame] | None = PrivateAttr(None)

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

    @property
    def trials(self) -> pd.DataFrame:
        """Every trial of the search: a row for each setting and what it was played on. It is not saved."""
        if self._trials is None:
            raise InputError("a saved fit keeps each policy's frontier, and not its trials; fit it again")
        return self._trials()

    def grid(self, recommendation: Recommendation) -> Grid:
        """The one cell that a recommendation names, to trace, simulate or export.

        Of several captures, it plays the one that decided the setting.

        Parameters
        ----------
        recommendation
            One of `recommendations`.
        """
        name = recommendation.policy
        if not recommendation.settings:
            raise InputError(f"policy {name} has no recommended setting: {' '.join(recommendation.notes)}")
        grid = Grid(name, self.study.parameters(name), self.study.run)
        values: dict[str, Any] = {**recommendation.scenario, **recommendation.settings}
        values |= {grid.name_of("scaling", key): each for key, each in (recommendation.scaling or {}).items()}
        if recommendation.decided_by:
            values["capture"] = recommendation.decided_by
        for key in values.keys() & {"capture", grid.name_of("scaling", "kind")}:  # these go by their labels
            values[key] = next(each for each in values_of(grid.parameters[key]) if str(each) == values[key])
        if "offset_us" in values:
            values["offset_fraction"] = None
        grid = grid.with_values(**values)
        grid = grid.with_values(**{key: listed[0] for key, listed in grid.axes.items()})  # of other scalers
        return replayed(grid, values["capture"]) if recommendation.decided_by else grid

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
        settings = columns([{**each.settings, **scaling_keys(each)} for each in chosen])
        return pd.concat([keys, settings, pd.DataFrame(figures)], axis=1)

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the fit, for `load`, `export` and `check` to read.

        Parameters
        ----------
        folder
            Gets recommendation.json and lookup.csv. A path that ends in .json gets the JSON alone.
        """
        path = _file_in(folder)
        check_output(path, FIT_JSON)
        if path != Path(folder):
            write_csv(self.to_dataframe(), path.with_name(LOOKUP), LOOKUP_CSV)
        write_file(path, self.model_dump_json(indent=1) + "\n", FIT_JSON)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        """Reads what `save` or `framepace fit` wrote.

        Parameters
        ----------
        folder
            The fit's folder, or its JSON file.
        """
        path = _file_in(folder)
        if not path.is_file():
            raise InputError(f"{path}: there is no such file; `framepace fit SOURCE -o DIR` writes one")
        try:
            loaded = cls.model_validate_json(relabelled_fit(decode(path.read_bytes(), "utf-8")[0]))
        except ValueError:
            raise InputError(f"{path} is damaged or was not written by framepace; fit again") from None
        loaded._folder = path.parent.absolute()
        return loaded

    def in_words(self, verbose: bool = False, next_step: str = "") -> str:
        """What `framepace fit` prints.

        Parameters
        ----------
        verbose
            Whether to add every policy and check, as `--verbose` does.
        next_step
            Text to set under the calls to paste.
        """
        return in_words(self, verbose, next_step)

    def __str__(self) -> str:
        return self.in_words()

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


def is_saved_fit(file: Path) -> bool:
    """Whether a file is a fit's JSON, however a shell has encoded it. A capture may be JSON too."""
    if file.suffix != ".json":
        return False
    with file.open("rb") as content:
        return '"target_miss_rate":' in decode(content.read(_OPENING_BYTES), "utf-8")[0]


def _file_in(folder: str | PathLike[str]) -> Path:
    path = Path(folder)
    return path if path.suffix == ".json" and not path.is_dir() else path / RECOMMENDATION
