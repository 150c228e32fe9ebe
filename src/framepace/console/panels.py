"""When a finished frame can reach the screen, on a fixed-refresh display and on a variable one."""

from collections.abc import Iterator
from itertools import count, takewhile

from framepace.console.frames import Flip, Tick
from framepace.console.settings import Display


class FixedPanel:
    """A vblank on every multiple of the refresh period."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._last_flip_us: int | None = None

    def vblank_after(self, time_us: int) -> int:
        refresh_us = self._display.refresh_us
        return time_us - time_us % refresh_us + refresh_us

    def flip_time(self, ready_us: int, tick: Tick) -> int:
        """When the oldest frame flips, given the first moment at which the display could take it."""
        refresh_us = self._display.refresh_us
        time_us = max(ready_us, tick.deadline_us)
        if self._last_flip_us is not None:
            time_us = max(time_us, self.vblank_after(self._last_flip_us))
        if 100 * (time_us % refresh_us) > self._display.tear_percent * refresh_us:
            return self.vblank_after(time_us)
        return time_us

    def show(self, now_us: int, tick: Tick) -> Flip:
        previous_us, self._last_flip_us = self._last_flip_us, now_us
        due_us = tick.deadline_us if previous_us is None else previous_us + tick.interval_us
        return Flip(now_us, missed=now_us > due_us, torn=now_us % self._display.refresh_us != 0)


class VariablePanel:
    """Waits for each frame, and scans the old picture again when it can wait no longer."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._last_flip_us: int | None = None
        self._interval_us = display.refresh_us

    def vblank_after(self, time_us: int) -> int:
        """The next scan of the picture on screen, unless a flip comes first."""
        return next(
            scan for scan in self._scans(self._last_flip_us or 0, self._interval_us) if scan > time_us
        )

    def flip_time(self, ready_us: int, tick: Tick) -> int:
        """When the oldest frame flips, given the first moment at which the display could take it."""
        shown_us = self._shown_since(tick)
        time_us = max(ready_us, tick.deadline_us, shown_us + tick.interval_us)
        *_, scan_us = takewhile(lambda scan: scan < time_us, self._scans(shown_us, tick.interval_us))
        return max(time_us, scan_us + self._display.refresh_us)

    def show(self, now_us: int, tick: Tick) -> Flip:
        held_us = now_us - self._shown_since(tick)
        self._last_flip_us, self._interval_us = now_us, tick.interval_us
        return Flip(now_us, missed=held_us > tick.interval_us + self._display.tolerance_us, torn=False)

    def _shown_since(self, tick: Tick) -> int:
        """The picture before the first frame counts as shown one interval before that frame is due."""
        return tick.deadline_us - tick.interval_us if self._last_flip_us is None else self._last_flip_us

    def _scans(self, flip_us: int, interval_us: int) -> Iterator[int]:
        """The start of each scan of a picture: those planned within its interval, then the forced ones."""
        scans = -(-interval_us // self._display.longest_wait_us)
        planned = [flip_us + number * (interval_us // scans) for number in range(scans)]
        yield from planned[:-1]
        yield from count(planned[-1], self._display.longest_wait_us)
