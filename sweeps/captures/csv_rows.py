"""Read the columns that matter from a CSV, however its numbers are spelled."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, union_categoricals

from ..base.errors import InputError
from .capture import Times
from .formats import PLAIN
from .layout import Layout
from .roles import Label, Role
from .rows import Rows
from .text import HEAD_LINES, MAX_FRAMES, PieceReader, TextFile, too_long

CUT_OFF = "cut off at the end"
_CHUNK_CELLS = 2_000_000
_ENOUGH_VOTES = 200
_THOUSANDS = {
    ".": r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?",
}


def read_csv_rows(file: TextFile, layout: Layout) -> Rows:
    """Every row that has a figure, with the columns that the layout's format gives a role."""
    format = layout.format
    positions, label_positions = format.locate(layout.header), format.locate_labels(layout.header)
    if not positions:
        raise InputError(f"{file.path}: no column holds frame times. Name one with --column KEY=NAME.")
    numeric = sorted(set(chain(*positions.values())))
    decimal = decimal_mark(file.path, layout, numeric)

    figure_parts: dict[Role, list[Times]] = {role: [] for role in positions}
    label_parts: dict[Label, list[pd.Categorical[str]]] = {label: [] for label in label_positions}
    for chunk in _chunks(file, layout, numeric, list(label_positions.values()), decimal):
        for role, columns in positions.items():
            terms = [parse_numbers(chunk[str(position)], decimal) for position in columns]
            figure_parts[role].append(np.nansum(terms, axis=0) if len(terms) > 1 else terms[0])
        for label, position in label_positions.items():
            label_parts[label].append(_texts(chunk[str(position)]))

    figures = {role: format.in_ms(role, np.concatenate(figure_parts.pop(role))) for role in positions}
    blank = np.logical_and.reduce(
        [np.isnan(values) | (role in format.sums) for role, values in figures.items()]
    )
    rows = Rows(
        file.path,
        format,
        np.arange(len(blank)) + layout.header_line + 1,
        figures,
        {role: format.source(role, layout.header[columns[0]]) for role, columns in positions.items()},
        {label: union_categoricals(parts) for label, parts in label_parts.items()},
        +Counter({CUT_OFF: int(layout.cut_off)}),
    )
    if blank.any():
        rows.keep(~blank)
    if len(rows) > MAX_FRAMES:
        raise too_long(file.path)
    return rows


def _chunks(
    file: TextFile, layout: Layout, numeric: list[int], labels: list[int], decimal: str
) -> Iterator[pd.DataFrame]:
    """The columns at these positions, named by position, for as many rows as fit a fixed number of cells."""
    format, width = layout.format, len(layout.header)
    # A header of our own, one wider than the file's, has no repeated names and shows up surplus cells.
    header = layout.delimiter.join(map(str, range(width + 1))) + "\n"
    try:
        for chunk in pd.read_csv(
            PieceReader(chain([header], file.between(layout.start, layout.stop))),
            sep=layout.delimiter,
            decimal=decimal,
            usecols=sorted({*numeric, *labels, *([] if format.ragged else [width])}),
            dtype={str(position): "category" for position in labels if position not in numeric},
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=format is not PLAIN,
            na_values=[""],
            low_memory=False,
            chunksize=max(_CHUNK_CELLS // width, 1),
        ):
            if chunk.index.max() > MAX_FRAMES + HEAD_LINES:
                raise too_long(file.path)
            if not format.ragged:
                chunk.index += layout.header_line + 1
                _refuse_surplus(file.path, chunk[str(width)])
            yield chunk
    except pd.errors.ParserError as error:
        raise InputError(
            f"{file.path}: the rows cannot be split into cells ({str(error).strip()}). "
            "Look for a quotation mark that is never closed."
        ) from None


def _texts(cells: pd.Series) -> "pd.Categorical[str]":
    """Cells as trimmed text. pandas guesses each chunk's type, so that a process id may come as a number."""
    guessed = pd.Categorical(cells)
    names = [
        str(name).removesuffix(".0") if isinstance(name, float) else str(name).strip()
        for name in guessed.categories
    ]
    codes, distinct = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(np.append(codes, -1)[guessed.codes], pd.Index(distinct, dtype=object))


def _refuse_surplus(path: Path, surplus: pd.Series) -> None:
    if surplus.notna().any():
        raise InputError(
            f"{path}, row {surplus.dropna().index[0]}: more cells than the header has. "
            "If the numbers have decimal commas, separate the cells with semicolons."
        )


def decimal_mark(path: Path, layout: Layout, positions: list[int]) -> str:
    """The point or comma that marks decimals in these columns."""
    cells = [row[position] for row in layout.sample for position in positions if position < len(row)]
    plain_votes = Counter[str]()
    doubtful: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        if number := re.fullmatch(r"[-+]?[\d., ]*([.,])\d+(?:[eE][-+]?\d+)?", cell):
            mark = number[1]
            other = "," if mark == "." else "."
            if not re.fullmatch(_THOUSANDS[other], cell):
                plain_votes[mark] += 1
            elif cell.count(mark) > 1:
                plain_votes[other] += 1
            else:
                doubtful.setdefault(mark, cell)
        if plain_votes.total() >= _ENOUGH_VOTES:
            break
    if plain_votes:
        return plain_votes.most_common(1)[0][0]
    if "," not in doubtful:
        return "."
    if layout.delimiter == ";":
        return ","
    if "." in doubtful:
        return "."
    raise InputError(
        f"{path}: the comma in '{doubtful[',']}' may mark decimals or thousands. "
        "Save the file with decimal points and no thousands separator."
    )


def parse_numbers(cells: pd.Series, decimal: str) -> Times:
    """NaN for an empty cell, and infinity for one that is not a number."""
    if is_any_real_numeric_dtype(cells):
        return cells.to_numpy(np.float64, copy=True)  # a view would keep the whole chunk alive
    text = cells.astype("string").fillna("").str.normalize("NFKC").str.replace(r"\s", "", regex=True)
    grouped = text.str.fullmatch(_THOUSANDS[decimal])
    text = text.mask(grouped, text[grouped].str.replace("," if decimal == "." else ".", ""))
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(np.float64, na_value=np.inf)
    return np.where((text == "").to_numpy(bool), np.nan, numbers)
