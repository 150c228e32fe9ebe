"""The frame loop that the kernels model, written against the console's public calls."""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from framepace.console.constants import INFINITE, FrameEvent, Status, WaitFlag
from framepace.console.device import Console
from framepace.console.frames import FrameStatistics, Token
from framepace.console.machine import DeadlockError
from framepace.console.resolution import Resolution
from framepace.console.settings import Display, GpuCosts
from framepace.console.threads import Call, GameThread
from framepace.console.waits import WaitResult
from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.base.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

Pacer = Callable[[FrameStatistics | None], tuple[int, int]]
GpuProgram = Callable[[Console, int], object]


def run_standard_game(
    loads_us: ArrayLike,
    *,
    display: Display,
    interval_us: int,
    offset_us: int = 0,
    period: int = 1,
    largest_period: int | None = None,
    pacer: Pacer | None = None,
    render_thread: bool = True,
    early_start_us: int | None = None,
    gpu_program: GpuProgram | None = None,
    costs: GpuCosts | None = None,
    resolution: Resolution | None = None,
    frame_log: str | PathLike[str] | None = None,
) -> "xr.Dataset":
    """Play the frame loop that the kernels model.

    Parameters
    ----------
    loads_us
        Whole microseconds, shape (frames, 5): update, render, kickoff, graphics and compute.
    display
        The display and swap chain.
    costs
        What GPU waits cost.
    interval_us
        The frame interval.
    offset_us
        The first origin offset.
    period
        The first period.
    largest_period
        The largest period that the pacer may request. The default is `period`.
    pacer
        Called once a frame, with the statistics of the frame `largest_period` before it (one more with
        early starts) or None. It returns the `(offset_us, period)` that travel with the present.
    render_thread
        Whether a frame's update may overlap the rendering of the one before.
    early_start_us
        How long the game waits for an origin before it starts without one. The default is for ever.
    gpu_program
        `gpu_program(console, n)` queues frame n's commands at its kickoff, in place of graphics then
        compute. It finds the frame's share in `console.pixel_share`.
    resolution
        Turns dynamic resolution on.
    frame_log
        A CSV file in which to save the run as a frame log.

    Returns
    -------
    xarray.Dataset
        The trace, along `frame`. If the GPU hangs, it ends there and its `hung` attribute is 1.
    """
    loads = np.asarray(loads_us)
    if loads.shape[1:] != (len(STAGE_KEYS),) or not len(loads) or loads.dtype.kind not in "iu":
        raise InputError(
            f"loads_us needs a row of whole microseconds for each frame: {', '.join(STAGE_KEYS)}."
        )
    largest_period = largest_period or period
    console = Console(replace(display, buffers=display.buffers or largest_period + 1), costs)
    game = _Game(
        console,
        loads.tolist(),
        interval_us,
        largest_period,
        pacer or (lambda _: (offset_us, period)),
        early_start_us,
        gpu_program,
        resolution,
    )
    game.request(offset_us, period)
    threads = game.two_threads() if render_thread else [game.main_thread()]
    try:
        console.run(*threads, frames=len(loads))
    except DeadlockError:
        if not console.hung:
            raise
    if frame_log is not None:
        from framepace.sweeps.base.spreadsheet import write_csv

        write_csv(console.frame_log(), frame_log)
    return console.trace()


@dataclass
class _Game:
    console: Console
    loads_us: list[list[int]]
    interval_us: int
    largest_period: int
    pacer: Pacer
    early_start_us: int | None
    gpu_program: GpuProgram | None
    resolution: Resolution | None

    def __post_init__(self) -> None:
        self._tokens: list[Token] = []
        self._gpu_us: list[int] = []

    def request(self, offset_us: int, period: int) -> None:
        console = self.console
        if period > self.largest_period:
            raise InputError(f"A period of {period} was requested. Raise largest_period to match.")
        if (
            console.set_frame_interval_x(self.interval_us, period) is not Status.S_OK
            or console.schedule_frame_event_x(FrameEvent.ORIGIN, offset_us) is not Status.S_OK
        ):
            raise InputError(f"The console refused {console.last_error}")

    def main_thread(self) -> GameThread:
        for frame in range(len(self.loads_us)):
            if not (yield from self._update(frame)):
                return
            yield from self._render(frame)

    def two_threads(self) -> list[GameThread]:
        updated: deque[int] = deque()
        handed_over = self.console.create_event("frame updated")
        picked_up = self.console.create_event("render began")

        def update_thread() -> GameThread:
            for frame in range(len(self.loads_us)):
                if not (yield from self._update(frame)):
                    return
                updated.append(frame)
                handed_over.set()
                while len(updated) > 1:
                    yield picked_up.wait()

        def render_thread() -> GameThread:
            for _ in self.loads_us:
                while not updated:
                    yield handed_over.wait()
                frame = updated.popleft()
                picked_up.set()
                yield from self._render(frame)

        return [update_thread(), render_thread()]

    def _update(self, frame: int) -> Generator[Call, WaitResult, bool]:
        """Returns False if the device was removed."""
        timeout_ms = INFINITE if self.early_start_us is None else self.early_start_us / 1000
        _, token, _ = yield self.console.wait_frame_event_x(
            FrameEvent.ORIGIN, timeout_ms, flags=WaitFlag.PROCESS_TOKEN_ON_TIMEOUT
        )
        if token is None:
            return False
        self._tokens.append(token)
        yield self.console.cpu_update(token, self.loads_us[frame][0])
        return True

    def _render(self, frame: int) -> GameThread:
        console, token = self.console, self._tokens[frame]
        _, render_us, kickoff_us, graphics_us, compute_us = self.loads_us[frame]
        seen = self._newest_seen(frame)
        if self.resolution:
            deadline_us = console.deadline_us(token)
            remaining_us = None if deadline_us is None else deadline_us - console.now_us
            console.pixel_share = self.resolution.share(seen, remaining_us, console.pixel_share)
            graphics_us = self.resolution.graphics_us(graphics_us, console.pixel_share)
        self._gpu_us.append(graphics_us + compute_us)
        kickoff_us = min(kickoff_us, render_us)
        yield console.cpu_render(token, kickoff_us)
        if self.gpu_program:
            # A queue with no commands takes up the frame now as well.
            console.direct.mark_start()
            console.compute.mark_start()
            self.gpu_program(console, frame)
        else:
            console.direct.work(graphics_us)
        yield console.cpu_render(token, render_us - kickoff_us)
        if not self.gpu_program:
            console.direct.signal("graphics done", frame + 1)
            console.compute.wait_x("graphics done", frame + 1)
            console.compute.mark_start()
            console.compute.work(compute_us)
        self.request(*self.pacer(seen))
        yield console.present_x(token)

    def _newest_seen(self, frame: int) -> FrameStatistics | None:
        seen = frame - self.largest_period - (self.early_start_us is not None)
        if seen < 0:
            return None
        statistics = self.console.get_frame_statistics_x(self._tokens[seen]).statistics
        assert statistics, "the throttle guarantees that this frame has flipped"
        # A program may queue other work, but the model's GPU time is that of the two stages.
        return replace(statistics, gpu_us=self._gpu_us[seen]) if self.gpu_program else statistics
