"""CapFrameX's JSON, which holds PresentMon's columns as one array each for every run."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import InputError, suggest
from .formats import CAPFRAMEX_JSON, CAPTURE_AGAIN, LABELS, Format, fold
from .mapping import overlay
from .table import Table
from .text import MAX_FRAMES, TextFile, too_long

# JSON is parsed whole, so its limit is lower than a CSV's.
MAX_JSON_BYTES = 10**9


def read_capframex(file: TextFile, mapping: Format | None) -> Table:
    path = file.path
    document = _parse(file)
    format = CAPFRAMEX_JSON if mapping is None else overlay(CAPFRAMEX_JSON, mapping)
    application = _member(_member(document, "Info"), "ProcessName")
    runs = _member(document, "Runs")
    parts, sources = [], {}
    for number, run in enumerate(runs if isinstance(runs, list) else [], start=1):
        data = _member(run, "CaptureData")
        names = list(data) if isinstance(data, dict) else []
        for name in mapping.signature if mapping else ():
            if _member(data, name) is None:
                raise InputError(f"{path}: run {number} has no array called '{name}'. {suggest(name, names)}")
        columns = {}
        for role, position in format.locate(names).items():
            values = data[names[position]]
            # An array that was not measured is absent, null or all zero.
            if role not in LABELS and isinstance(values, list) and any(values):
                numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(np.float64)
                columns[role] = pd.Series(format.in_ms(role, numbers))
                sources[role] = format.source(role, names[position])
        if columns:
            parts.append(pd.DataFrame(columns).assign(run=f"run{number}"))
    if not parts:
        raise InputError(f"{path}: this JSON has no frames under Runs[].CaptureData. {CAPTURE_AGAIN}")
    rows = pd.concat(parts, ignore_index=True)
    if len(rows) > MAX_FRAMES:
        raise too_long(path)
    if isinstance(application, str):
        rows["application"] = application
    return Table(path, format, rows.astype({role: "category" for role in LABELS if role in rows}), sources)


def _parse(file: TextFile) -> Any:
    if file.path.stat().st_size > MAX_JSON_BYTES:
        raise too_long(file.path, f"{MAX_JSON_BYTES // 10**9} GB of JSON")
    with file.open() as text:
        try:
            return json.load(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{file.path}: the JSON is broken or cut off ({error}). Save it again from CapFrameX."
            ) from None


def _member(parent: Any, name: str) -> Any:
    members = parent.items() if isinstance(parent, dict) else ()
    return next((value for key, value in members if fold(key) == fold(name)), None)
