"""The parts of a console wired together, and the loop that runs them and knows when to give up."""

from math import inf
from typing import TYPE_CHECKING

from framepace.console.clock import Clock
from framepace.console.constants import FrameEvent
from framepace.console.frames import trace_of
from framepace.console.gpu import Gpu
from framepace.console.schedule import Schedule
from framepace.console.settings import Display
from framepace.console.signals import Signals
from framepace.console.swap_chain import SwapChain
from framepace.console.threads import Threads
from framepace.console.waits import Waits
from framepace.kernels.limits import MAX_PERIOD
from framepace.sweeps.base.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

MAX_UNASKED_FRAMES = 100_000


class DeadlockError(InputError):
    """The game cannot go on. The message says who waits for what; `Console.trace()` still works."""


class Machine:
    def __init__(self, display: Display) -> None:
        self.display = display
        self.clock = Clock()
        self.threads = Threads(self.clock)
        self.waits = Waits(self.clock, self.threads, origins_lapse=not display.variable_refresh)
        self.schedule = Schedule()
        self.chain = SwapChain(self.clock, display, self.schedule, self._on_flip)
        self.signals = Signals(self.clock, display, self.schedule, self.chain, self.waits)
        self.gpu = Gpu(self.clock, self.chain)
        self.suspended = False
        self.pixel_share: float | None = None  # None until the game scales
        self.last_error: str | None = None
        self._last_progress_us = 0

    @property
    def interval_us(self) -> int:
        return self.schedule.requested_timing.interval_us if self.schedule.requested_timing else 0

    def run(self, frames: int | None, max_stall_s: float, max_calls: int) -> None:
        clock, threads = self.clock, self.threads
        last_busy_us = clock.now_us
        while len(self.chain.flipped) < (frames or MAX_UNASKED_FRAMES + 1):
            idle = not clock.unfinished
            if idle and not threads.running:
                return
            if idle and (clock.peek() == inf or clock.now_us - last_busy_us > self._quiet_us()):
                raise self._deadlock(f"Deadlock: no thread has run since {threads.last_active_us:,} us.")
            if threads.calls > max_calls:
                raise self._deadlock(
                    f"The game made {max_calls:,} blocking calls with no flip, by {clock.now_us:,} us. "
                    "A poll takes no time, so sleep between polls; if this is meant, raise max_calls."
                )
            if clock.now_us - self._last_progress_us > max_stall_s * 1e6:
                raise self._deadlock(
                    f"No frame has flipped for {max_stall_s:g} s; if this is meant, raise max_stall_s."
                )
            gpu_was_busy = self.gpu.busy
            clock.step()
            if not idle:
                last_busy_us = clock.now_us
            if gpu_was_busy:
                self._last_progress_us = clock.now_us
        if frames is None:
            raise InputError(
                f"The game has not ended after {MAX_UNASKED_FRAMES:,} frames. Pass frames=N to run."
            )

    def trace(self) -> "xr.Dataset":
        attrs = {
            "interval_us": self.interval_us,
            "refresh_us": self.display.refresh_us,
            "hung": int(self.gpu.hung),
        }
        if self.display.vrr_min_hz is not None:
            attrs["variable_refresh"] = 1
        return trace_of(self.chain.flipped, attrs, scaled=self.pixel_share is not None)

    def describe_event(self, kind: FrameEvent) -> str:
        if self.suspended:
            return f"the {kind} (the console is suspended)"
        if not self.schedule.entries.get(kind):
            return f"the {kind} (which is not scheduled)"
        if kind is FrameEvent.ORIGIN and self.signals.slots.throttled():
            oldest = len(self.chain.flipped)
            unpresented = ", and it has not been presented" if oldest >= self.chain.presented else ""
            return f"the origin (withheld until frame {oldest} flips{unpresented})"
        return f"the {kind}"

    def _quiet_us(self) -> int:
        """How long only the display must have run before it is sure to wake nobody."""
        in_force_us = self.schedule.timing.interval_us if self.schedule.timing else 0
        return (MAX_PERIOD + 2) * max(in_force_us, self.signals.slots.timing.interval_us)

    def _on_flip(self) -> None:
        self._last_progress_us = self.clock.now_us
        self.threads.calls = 0
        self.signals.on_flip()
        for queue in self.gpu.queues:
            queue.wake()

    def _deadlock(self, headline: str) -> DeadlockError:
        lines = self.threads.describe()
        for queue in self.gpu.queues:
            lines += queue.describe()
        if self.gpu.hung:
            lines.append("The GPU has hung.")
        if self.last_error:
            lines.append(f"The last E_INVALIDARG was from {self.last_error}")
        return DeadlockError("\n  ".join([headline, *lines]))
