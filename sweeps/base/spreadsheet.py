"""CSV files that a spreadsheet opens without running, or reinterpreting, a user's text."""

import csv
import re
from collections.abc import Iterable
from itertools import chain
from os import PathLike
from pathlib import Path

import pandas as pd

from .files import FileKind, writing

# A formula, or what would be taken for a number, date or time.
_NOT_READ_AS_TEXT = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\s*\.?\d[\d\s.,:/%eE+\-]*$")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _NOT_READ_AS_TEXT.match(value) else value


def _guarded(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index() if any(table.index.names) else table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_as_text, na_action="ignore")
    return table.rename(columns=_as_text)


def _csv_text(table: pd.DataFrame, header: bool) -> str:
    return _guarded(table).to_csv(
        header=header, index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )


def write_csv(
    dataframe: pd.DataFrame | Iterable[pd.DataFrame],
    path: str | PathLike[str],
    kind: FileKind | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Writes a table, or the blocks of a long one, as UTF-8. An index is written if it has a name.

    `kind` and `overwrite` are as for `files.writing`. The default kind is a table with the same header.
    """
    blocks = iter([dataframe] if isinstance(dataframe, pd.DataFrame) else dataframe)
    first = next(blocks)
    header = _csv_text(first.iloc[:0], header=True).encode()
    kind = kind or FileKind("a table with these columns", re.escape(header))
    with writing(Path(path), kind, overwrite=overwrite) as draft, draft.open("wb") as file:
        file.write(header)
        for block in chain([first], blocks):
            file.write(_csv_text(block, header=False).encode())
