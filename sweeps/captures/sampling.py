"""Notice rows that are not frames: samples on a timer, or means of several frames."""

import re

import numpy as np
import pandas as pd

from framepace.kernels.limits import MAX_STAGE_US

from .capture import Mask, Times
from .csv_rows import decimal_mark, parse_numbers
from .formats import CAPTURE_AGAIN, MS_PER_UNIT, fold
from .layout import Layout
from .mapping import unit_in_name
from .roles import STAGES, Role
from .rows import Rows, typical

# Rows are frames when their intervals add up to between these multiples of the time that passed.
_LEAST, _MOST = 0.8, 1.25
# With no interval to compare, rows this far apart, and several times their slowest stage, are not frames.
_TIMER_MS, _TIMER_STAGES = 90, 3
_FEWEST_ROWS = 5
_MOST_AVERAGED = 150
_MS_PER_STEP = sorted((*MS_PER_UNIT.values(), 1e-4))  # with Windows' tick of 100 ns

_CLOCK_NAME = re.compile(r"time|elapsed|clock|stamp|date|^(t|sec|secs|seconds?|t?[mu]?s|tsec|millis)$")
_TICKS_NAME = re.compile(r"tick|qpc|cycle")
_COUNTER_NAME = re.compile(r"(total)?frames?(index|idx|id|number|num|no|nr|count|counter|total)?")
_GROUP_NAME = re.compile(r"(n|num)?(frames|samples)(in\w+|per\w+|averaged)?|(frame|sample)?count|n")
_TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d\d):(\d\d(?:[.,]\d+)?)")


def sampled_on_a_timer(rows: Rows) -> str | None:
    """The problem with rows whose intervals do not add up to their format's clock."""
    if not rows.has(Role.TIME, Role.INTERVAL) or len(rows) < 2:
        return None
    steps, intervals = np.diff(rows[Role.TIME]), rows[Role.INTERVAL][1:]
    running = _running(steps) & (intervals <= MAX_STAGE_US / 1000)
    elapsed_ms, frames_ms = steps[running].sum(), intervals[running].sum()
    slack_ms = _resolution(steps)
    if _LEAST * (elapsed_ms - slack_ms) <= frames_ms <= _MOST * (elapsed_ms + slack_ms):
        return None
    mend = "In MangoHud, set log_interval=0." if rows.format.name == "mangohud" else CAPTURE_AGAIN
    return (
        f"the rows are samples on a timer, not per frame: they hold {frames_ms / 1000:.1f} s of frames "
        f"in {elapsed_ms / 1000:.1f} s. {mend}"
    )


def contradicted_by_other_columns(rows: Rows, layout: Layout) -> str | None:
    """The problem with a mapped file whose first rows, by a clock or a count, are not frames."""
    mapped = {role: columns[0] for role, columns in rows.format.locate(layout.header).items()}
    sample = [cells for cells in layout.sample if any(cells)]
    if len(sample) < _FEWEST_ROWS:
        return None
    decimal = decimal_mark(rows.path, layout, list(mapped.values()))
    roles = [Role.INTERVAL] if rows.has(Role.INTERVAL) else filter(rows.has, STAGES)
    frame_ms = max((_mean_ms(rows[role][: len(sample)]) for role in roles), default=0.0)
    longest_step_ms = 1.5 * frame_ms if rows.has(Role.INTERVAL) else max(_TIMER_MS, _TIMER_STAGES * frame_ms)
    signs = []
    for position, name in enumerate(layout.header):
        is_own_clock = position == mapped.get(Role.TIME)
        if position in mapped.values() and not is_own_clock:
            continue
        cells = [row[position] if position < len(row) else "" for row in sample]
        unit = rows.format.units[Role.TIME] if is_own_clock else unit_in_name(name)
        # Without hours or a fraction, it may as well be hours and minutes.
        if (first := _TIME_OF_DAY.search(cells[0])) and (first[1] or not first[3].isdigit()):
            unit, clock = "s", _seconds(cells)
        elif _COUNTER_NAME.fullmatch(fold(name)) or _GROUP_NAME.fullmatch(fold(name)):
            if (frames := _frames_per_row(fold(name), _numbers(cells, decimal))) >= 2:
                signs.append(f"by its column '{name}', a row stands for {frames:g} frames")
            continue
        elif is_own_clock or (_CLOCK_NAME.search(fold(name)) and not _TICKS_NAME.search(fold(name))):
            clock = _numbers(cells, decimal)
        else:
            continue
        if (step_ms := _step_ms(clock, unit, frame_ms)) is None:
            continue
        if step_ms > longest_step_ms:
            signs.append(f"by its column '{name}', a row stands for {step_ms:,.0f} ms")
        elif rows.has(Role.INTERVAL):
            return None  # the intervals add up to a clock, which settles it
    if not signs:
        return None
    return f"the rows are samples or means, not per frame: {signs[0]}. {CAPTURE_AGAIN}"


def _numbers(cells: list[str], decimal: str) -> Times:
    numbers = parse_numbers(pd.Series(cells), decimal)
    return numbers[np.isfinite(numbers)]


def _seconds(cells: list[str]) -> Times:
    found = filter(None, map(_TIME_OF_DAY.search, cells))
    return np.array(
        [int(each[1] or 0) * 3600 + int(each[2]) * 60 + float(each[3].replace(",", ".")) for each in found]
    )


def _resolution(steps: Times) -> float:
    """The tick of a clock so coarse that some rows share a time, and 0 for any other."""
    return typical(steps[steps > 0]) if (steps == 0).any() and (steps > 0).any() else 0.0


def _running(steps: Times) -> Mask:
    """A pause in logging is one long step, where a timer makes every step long."""
    return (steps >= 0) & (steps <= 10 * typical(steps[steps > 0]))


def _frames_per_row(name: str, counts: Times) -> float:
    if len(counts) < _FEWEST_ROWS or (counts != np.rint(counts)).any():
        return 1
    steps = np.diff(counts)
    if np.mean(steps > 0) > 0.9:
        return typical(steps)
    return typical(counts) if _GROUP_NAME.fullmatch(name) else 1


def _mean_ms(times_ms: Times) -> float:
    frames_ms = times_ms[(times_ms >= 0) & (times_ms <= MAX_STAGE_US / 1000)]
    return float(frames_ms.mean()) if len(frames_ms) else 0.0


def _step_ms(clock: Times, unit: str | None, frame_ms: float) -> float | None:
    """The mean time from row to row, or None if this is no clock of these frames."""
    steps = np.diff(clock)
    if not frame_ms or (steps > 0).sum() < 3 or np.mean(steps >= 0) < 0.95:
        return None
    step = float(steps[_running(steps)].mean())
    # Where the unit is not stated, the rows get the benefit of the doubt.
    candidates = [MS_PER_UNIT[unit]] if unit else _MS_PER_STEP
    step_ms = next((step * ms for ms in candidates if step * ms >= _LEAST * frame_ms), None)
    # A running total of some part of the frame fits only in far too large a unit, and is no timer.
    on_a_timer = typical(np.abs(steps - typical(steps))) <= 0.05 * step
    return step_ms if unit or on_a_timer or (step_ms or 0) <= _MOST_AVERAGED * frame_ms else None
