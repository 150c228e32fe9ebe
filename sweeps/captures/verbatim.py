"""The two formats that state loads outright, and are replayed as written: plain CSV and FramePacing files."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from framepace.kernels.limits import MAX_STAGE_US

from ..base.errors import InputError, suggest
from .capture import Mask, Times
from .formats import Format, fold
from .roles import STAGES
from .rows import Rows
from .text import MAX_FRAMES, TextFile, too_long

LOAD_FILE = Format("framepacing", (), {}, render_thread=True)
_STAGE_LINES = dict(
    zip(("CpuUpdate", "CpuRender", "CpuGpuLag", "GpuGraphics", "GpuCompute"), STAGES, strict=True)
)
LOAD_FILE_LINE = re.compile(rf"^[ \t]*({'|'.join(_STAGE_LINES)})[ \t]*:", re.IGNORECASE | re.MULTILINE)
STAGE_RANGE = f"a time from 0 to {MAX_STAGE_US // 1000:,} ms"


def is_stage_time(times_ms: Times | float) -> Mask:
    return np.asarray((times_ms >= 0) & (times_ms < (MAX_STAGE_US + 0.5) / 1000))


def check_plain(rows: Rows, header: Sequence[str]) -> None:
    """Raise InputError for the first column or cell of a plain capture that cannot be replayed."""
    _check_plain_header(rows, header)
    for stage, times_ms in rows.figures.items():
        if not (valid := is_stage_time(times_ms)).all():
            index = int(valid.argmin())
            value = times_ms[index]
            found = "empty" if np.isnan(value) else "not a number" if np.isinf(value) else f"{value:g}"
            raise InputError(
                f"{rows.path}, row {rows.numbers[index]}: {stage} is {found}. "
                f"Give {STAGE_RANGE}, or remove the row."
            )


def _check_plain_header(rows: Rows, header: Sequence[str]) -> None:
    """A stage that is misspelt or given twice would otherwise be dropped without a word."""
    folded = [fold(name) for name in header]
    absent = {fold(key): key for key in STAGES if key not in rows.sources}
    stages = set(map(fold, STAGES))
    for name, key in zip(header, folded, strict=True):
        if key in stages:
            if folded.count(key) > 1:
                raise InputError(f"{rows.path}: two columns are called '{name}'. Remove one.")
        elif meant := get_close_matches(key, absent, n=1, cutoff=0.8):
            raise InputError(
                f"{rows.path}: column '{name}' is not a stage. Did you mean '{absent[meant[0]]}'? "
                f'Rename it, or map it with --column "{absent[meant[0]]}={name}".'
            )


def read_load_file(file: TextFile) -> Rows:
    """A load file of the FramePacing sample: each stage as pairs of a frame count and a time in ms."""
    lines = _keyed_lines(file)
    runs = {name: _pairs(*lines[name]) for name in _STAGE_LINES if name in lines}
    lengths = {name: sum(counts) for name, (counts, _) in runs.items()}
    period = max(lengths.values())
    if "Period" in lines:
        where, words = lines["Period"]
        if len(words) != 1 or not words[0].isdecimal():
            raise InputError(f"{where}: Period takes one whole number, the frames in the pattern.")
        period = int(words[0])
    if period > MAX_FRAMES:
        raise too_long(file.path)
    for name, length in lengths.items():
        if length != period:
            raise InputError(
                f"{lines[name][0]}: the counts of {name} add up to {length} frames. "
                f"Make them add up to the period, {period}."
            )
    stages = {_STAGE_LINES[name]: np.repeat(times_ms, counts) for name, (counts, times_ms) in runs.items()}
    sources = {_STAGE_LINES[name]: f"{name} [ms]" for name in runs}
    return Rows(file.path, LOAD_FILE, np.arange(period) + 1, stages, sources)


def _keyed_lines(file: TextFile) -> dict[str, tuple[str, list[str]]]:
    """For each `Name:` line, where it is and the words after the colon."""
    names = {fold(name): name for name in ("Period", *_STAGE_LINES)}
    lines: dict[str, tuple[str, list[str]]] = {}
    for number, line in enumerate("".join(file.pieces()).split("\n"), start=1):
        label, colon, values = re.split("//|#", line)[0].partition(":")
        where, name = f"{file.path}, line {number}", names.get(fold(label))
        if name in lines:
            raise InputError(f"{where}: {name} is given twice. Remove one.")
        if name is not None:
            lines[name] = where, values.split()
        elif label.strip() and (lines or (colon and get_close_matches(fold(label), names))):
            label = label.strip()[:40]
            raise InputError(f"{where}: '{label}' is not a known line. {suggest(label, names.values())}")
    return lines


def _pairs(where: str, words: list[str]) -> tuple[list[int], list[float]]:
    mistake = InputError(
        f"{where}: expected pairs of a frame count and {STAGE_RANGE}, such as '59 15.0 1 20.0'."
    )
    try:
        counts = [int(word.rstrip(",;")) for word in words[::2]]
        times_ms = [float(word.rstrip(",;").replace(",", ".")) for word in words[1::2]]
    except ValueError:
        raise mistake from None
    if len(counts) != len(times_ms) or sum(counts) < 1 or min(counts) < 0:
        raise mistake
    if not is_stage_time(np.array(times_ms)).all():
        raise mistake
    return counts, times_ms
