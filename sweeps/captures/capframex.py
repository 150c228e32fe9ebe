"""CapFrameX's JSON, which holds PresentMon's columns as one array each for every run."""

import json

import numpy as np
import pandas as pd

from ..base.errors import InputError, suggest
from .capture import Times
from .formats import CAPFRAMEX_JSON, CAPTURE_AGAIN, Format, fold
from .mapping import overlay
from .roles import Label, Role
from .rows import Rows
from .text import MAX_FRAMES, TextFile, too_long

# JSON is parsed whole, so its limit is lower than a CSV's.
MAX_JSON_BYTES = 10**9


def read_capframex(file: TextFile, mapping: Format | None) -> Rows:
    """The frames of every run, one run after another."""
    path = file.path
    document = _parse(file)
    format = CAPFRAMEX_JSON if mapping is None else overlay(CAPFRAMEX_JSON, mapping)
    listed = _member(document, "Runs")
    runs: dict[str, dict[Role, Times]] = {}
    sources = {}
    for number, run in enumerate(listed if isinstance(listed, list) else [], start=1):
        data = _member(run, "CaptureData")
        names = list(data) if isinstance(data, dict) else []
        for name in mapping.signature if mapping else ():
            if _member(data, name) is None:
                raise InputError(f"{path}: run {number} has no array called '{name}'. {suggest(name, names)}")
        for role, (position,) in format.locate(names).items():
            values = _member(data, names[position])
            # An array that was not measured is absent, null or all zero.
            if isinstance(values, list) and (any(values) or (values and role is Role.SYNC_INTERVAL)):
                numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(np.float64)
                runs.setdefault(f"run{number}", {})[role] = format.in_ms(role, numbers)
                sources[role] = format.source(role, names[position])
    if not runs:
        raise InputError(f"{path}: this JSON has no frames under Runs[].CaptureData. {CAPTURE_AGAIN}")

    lengths = [max(map(len, arrays.values())) for arrays in runs.values()]
    frames = sum(lengths)
    if frames > MAX_FRAMES:
        raise too_long(path)
    figures = {role: np.full(frames, np.nan) for role in sources}
    for first, arrays in zip(np.cumsum([0, *lengths[:-1]]), runs.values(), strict=True):
        for role, numbers in arrays.items():
            figures[role][first : first + len(numbers)] = numbers
    labels = {Label.RUN: pd.Categorical(np.repeat(list(runs), lengths), categories=list(runs))}
    if isinstance(application := _member(_member(document, "Info"), "ProcessName"), str):
        labels[Label.APPLICATION] = pd.Categorical([application])[np.zeros(frames, np.int64)]
    return Rows(path, format, np.arange(frames) + 1, figures, sources, labels)


def _parse(file: TextFile) -> object:
    if file.path.stat().st_size > MAX_JSON_BYTES:
        raise too_long(file.path, f"{MAX_JSON_BYTES // 10**9} GB of JSON")
    try:
        return json.loads("".join(file.pieces()))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file.path}: the JSON is broken or cut off ({error}). Save it again from CapFrameX."
        ) from None


def _member(parent: object, name: str) -> object:
    members = parent.items() if isinstance(parent, dict) else ()
    return next((value for key, value in members if fold(key) == fold(name)), None)
