"""Read the columns that matter from a CSV, however its numbers are spelled."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, union_categoricals

from ..base.errors import InputError
from .capture import Times
from .formats import LABELS, PLAIN, Format
from .layout import Layout
from .text import MAX_FRAMES, Excerpt, TextFile, too_long

_CHUNK_CELLS = 2_000_000
_THOUSANDS = {
    ".": r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?",
}


@dataclass
class Table:
    """A file's rows, before any judgement of them."""

    path: Path
    format: Format
    rows: pd.DataFrame
    """A column for each role, indexed by line. Times are in ms: NaN if empty, infinite if not a number."""
    sources: dict[str, str]
    """Each role's column and unit."""
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def read_table(file: TextFile, layout: Layout) -> Table:
    format, width = layout.format, len(layout.header)
    positions = format.locate(layout.header)
    numeric = [role for role in positions if role not in LABELS]
    if not numeric:
        raise InputError(f"{file.path}: no column holds frame times. Name one with --column KEY=NAME.")
    decimal = _decimal_mark(file.path, layout, [positions[role] for role in numeric])

    labels: dict[str, list[pd.Series]] = {role: [] for role in positions if role in LABELS}
    chunks = []
    with file.open() as text:
        # A header of our own, one wider than the file's, has no repeated names and shows up surplus cells.
        first_line = layout.delimiter.join(map(str, range(width + 1)))
        try:
            for chunk in pd.read_csv(
                Excerpt(first_line, text, layout.start, layout.stop),
                sep=layout.delimiter,
                decimal=decimal,
                usecols=sorted({*positions.values(), *([] if format.ragged else [width])}),
                dtype={str(positions[role]): "string" for role in labels},
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=format is not PLAIN,
                na_values=[""],
                low_memory=False,
                chunksize=max(_CHUNK_CELLS // width, 1),
            ):
                chunk.index += layout.header_line + 1
                if not format.ragged:
                    _refuse_surplus(file.path, chunk[str(width)])
                times = {
                    role: format.in_ms(role, _numbers(chunk[str(positions[role])], decimal))
                    for role in numeric
                }
                chunks.append(pd.DataFrame(times, index=chunk.index))
                for role, parts in labels.items():
                    parts.append(chunk[str(positions[role])].astype("category"))
        except pd.errors.ParserError as error:
            raise InputError(
                f"{file.path}: the rows cannot be split into cells ({str(error).strip()}). "
                "Look for a quotation mark that is never closed."
            ) from None

    rows = pd.concat(chunks)
    for role, parts in labels.items():
        rows[role] = union_categoricals(parts)
    rows = rows.dropna(how="all", subset=numeric)
    if len(rows) > MAX_FRAMES:
        raise too_long(file.path)
    sources = {role: format.source(role, layout.header[positions[role]]) for role in numeric}
    return Table(file.path, format, rows, sources, +Counter({"cut off at the end": int(layout.cut_off)}))


def _refuse_surplus(path: Path, surplus: pd.Series) -> None:
    if surplus.notna().any():
        raise InputError(
            f"{path}, row {surplus.dropna().index[0]}: more cells than the header has. "
            "If the numbers have decimal commas, separate the cells with semicolons."
        )


def _decimal_mark(path: Path, layout: Layout, positions: list[int]) -> str:
    cells = [row[position] for row in layout.sample for position in positions if position < len(row)]
    plain_votes = Counter[str]()
    doubtful: dict[str, str] = {}
    for cell in cells:
        if number := re.fullmatch(r"[-+]?[\d., ]*([.,])\d+(?:[eE][-+]?\d+)?", cell):
            mark = number[1]
            other = "," if mark == "." else "."
            if not re.fullmatch(_THOUSANDS[other], cell):
                plain_votes[mark] += 1
            elif cell.count(mark) > 1:
                plain_votes[other] += 1
            else:
                doubtful.setdefault(mark, cell)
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


def _numbers(cells: pd.Series, decimal: str) -> Times:
    if is_any_real_numeric_dtype(cells):
        return cells.to_numpy(np.float64)
    text = cells.astype("string").fillna("").str.replace(r"\s", "", regex=True)
    grouped = text.str.fullmatch(_THOUSANDS[decimal])
    text = text.mask(grouped, text[grouped].str.replace("," if decimal == "." else ".", ""))
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(np.float64, na_value=np.inf)
    return np.where((text == "").to_numpy(bool), np.nan, numbers)
