"""CSV files that a spreadsheet opens without running, or reinterpreting, a user's text."""

import csv
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .errors import InputError
from .files import replacing

# A formula, or what would be taken for a number, date or time.
_NOT_READ_AS_TEXT = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\s*\.?\d[\d\s.,:/%eE+\-]*$")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _NOT_READ_AS_TEXT.match(value) else value


def _guarded(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index() if any(table.index.names) else table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_as_text, na_action="ignore")
    return table.rename(columns=_as_text)


def write_csv(dataframe: pd.DataFrame | Iterable[pd.DataFrame], path: str | PathLike[str]) -> None:
    """Writes a table, or the blocks of a long one, as UTF-8. An index is written if it has a name."""
    path = Path(path)
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: give the name of a file in a folder that exists")
    blocks = [dataframe] if isinstance(dataframe, pd.DataFrame) else dataframe
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for number, block in enumerate(blocks):
            _guarded(block).to_csv(
                file, header=number == 0, index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
            )
