"""Put a capture's rows on its own clock."""

import numpy as np

from .capture import Times
from .formats import fold
from .roles import Role
from .rows import Rows, previous, typical

_MS_PER_USUAL_TICK = 1e-4  # Windows 10 and later run the performance counter at 10 MHz
_SAMPLE_ROWS = 5_000


def clock_ms(rows: Rows, role: Role) -> Times:
    """One of PresentMon's clocks in ms. Its versions use s, ms and counter ticks under the same names."""
    clock, name = rows[role], fold(rows.sources[role].removesuffix("[ms]"))
    steps = np.diff(clock[:_SAMPLE_ROWS])
    intervals = (
        rows[Role.INTERVAL][:_SAMPLE_ROWS] if rows.has(Role.INTERVAL) else np.full(len(steps) + 1, np.nan)
    )
    # An interval ends at its row's time in some schemas, and starts there in others.
    ratios = [each[steps > 0] / steps[steps > 0] for each in (intervals[1:], intervals[:-1])]
    ms_per_step = typical(min(ratios, key=lambda each: typical(np.abs(each - typical(each)))))
    if name.endswith("qpc") or name == "qpctime":
        unusual = ms_per_step > 0 and abs(ms_per_step / _MS_PER_USUAL_TICK - 1) > 0.05
        return clock * (ms_per_step if unusual else _MS_PER_USUAL_TICK)
    in_seconds = ms_per_step > 30 if ms_per_step > 0 else name.endswith("seconds")
    return clock * 1000 if in_seconds else clock


def has_clock(rows: Rows, role: Role) -> bool:
    """Whether this clock is there and runs. A spreadsheet rounds a long counter until it stands still."""
    return rows.has(role) and bool(np.mean(np.diff(rows[role][:_SAMPLE_ROWS], prepend=-np.inf) > 0) > 0.1)


def frame_times_ms(rows: Rows) -> Times | None:
    """When each row happened: by the file's clock if it has one, and else from 0 by its intervals."""
    for role in (Role.TIME, Role.PRESENT_CLOCK, Role.START_CLOCK):
        if has_clock(rows, role):
            return rows[role] if role is Role.TIME else clock_ms(rows, role)
    return np.nancumsum(previous(rows[Role.INTERVAL])) if rows.has(Role.INTERVAL) else None


def derive_intervals(rows: Rows) -> None:
    """Give the rows an interval in ms, if any of their columns implies one."""
    sources = rows.sources
    if rows.has(Role.INTERVAL):
        # MangoHud went from us to ms under one header: fps times frame time is 1e6 or 1e3.
        if rows.has(Role.FPS) and typical(rows[Role.FPS] * rows[Role.INTERVAL]) > 10**4.5:
            rows.put(
                Role.INTERVAL, rows[Role.INTERVAL] / 1000, sources[Role.INTERVAL].replace("[ms]", "[us]")
            )
    elif rows.has(Role.TIME):
        rows.put(Role.INTERVAL, rows[Role.TIME] - previous(rows[Role.TIME]), f"steps of {sources[Role.TIME]}")
        rows.keep(np.arange(1, len(rows)))
    elif rows.has(Role.CPU_BUSY, Role.IN_PRESENT):
        source = f"{sources[Role.CPU_BUSY]} plus {sources[Role.IN_PRESENT]}"
        rows.put(Role.INTERVAL, rows[Role.CPU_BUSY] + rows[Role.IN_PRESENT], source)
