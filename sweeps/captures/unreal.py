"""Fit Unreal's three CPU threads, and their waits, to the model's two."""

import numpy as np

from .capture import Times
from .roles import Role
from .rows import Rows

# Some captures have a thread's own time stuck near 0, beside a critical path that is still measured.
_STUCK_SHARE = 0.02


def combine_threads(rows: Rows) -> None:
    """Make the render stage the slower of the render and RHI threads, and find it without waits too."""
    for own, path in ((Role.UPDATE, Role.UPDATE_PATH), (Role.RENDER, Role.RENDER_PATH)):
        if rows.has(path) and np.mean(_or_zero(rows, own) < _STUCK_SHARE * rows[path]) > 0.5:
            rows.put(own, rows[path], rows.sources[path])

    if rows.has(Role.RENDER) and (rows.has(Role.RENDER_WAITS) or rows.has(Role.RENDER_IDLE)):
        rows.put(Role.RENDER_WORK, _render_work(rows), "Exclusive/RenderThread/EventWait")

    if rows.has(Role.RHI) and (rows[Role.RHI] > 0).any():
        rhi, source = _or_zero(rows, Role.RHI), rows.sources[Role.RHI]
        if not rows.has(Role.RENDER):
            rows.put(Role.RENDER, rhi, source)
            return
        # The two run side by side, so the slower one sets the pace.
        if np.mean(rhi > rows[Role.RENDER]) > 0.5:
            rows.notes.append("The RHI thread is slower than the render thread, so it sets the render time.")
        rows.put(
            Role.RENDER,
            np.maximum(rows[Role.RENDER], rhi),
            f"the longer of {rows.sources[Role.RENDER]} and {source}",
        )
        if rows.has(Role.RENDER_WORK):
            rows.figures[Role.RENDER_WORK] = np.maximum(rows[Role.RENDER_WORK], rhi)


def _render_work(rows: Rows) -> Times:
    render, waits = rows[Role.RENDER], _or_zero(rows, Role.RENDER_WAITS)
    # Whatever the critical path has beyond the thread's own time is waiting that was already left out.
    left_out = np.maximum(_or_zero(rows, Role.RENDER_PATH) - render, 0)
    work = render - np.maximum(waits - left_out, 0)
    if rows.has(Role.INTERVAL, Role.RENDER_IDLE):
        # Unnamed waits are mostly outside the thread's time, but work and waits must fit in the frame.
        work = np.fmin(work, rows[Role.INTERVAL] - waits - _or_zero(rows, Role.RENDER_IDLE))
    return np.maximum(work, 0)


def _or_zero(rows: Rows, role: Role) -> Times:
    return np.fmax(rows[role], 0) if rows.has(role) else np.zeros(len(rows))
