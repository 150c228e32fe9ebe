"""When slots begin and origins tick: on a fixed grid, or slipping behind late frames."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable

from framepace.console.clock import Clock, Phase, Timer
from framepace.console.constants import FrameEvent
from framepace.console.frames import Tick
from framepace.console.schedule import Entry, Schedule, Timing
from framepace.console.settings import Display
from framepace.console.swap_chain import SwapChain


class Slots(ABC):
    """Raises the origin. `pending` holds the ticks that the game has yet to take, oldest first."""

    def __init__(
        self,
        clock: Clock,
        display: Display,
        schedule: Schedule,
        chain: SwapChain,
        on_pending: Callable[[], None],
    ) -> None:
        self._clock = clock
        self._display = display
        self._schedule = schedule
        self._chain = chain
        self._on_pending = on_pending
        self._timers: list[Timer] = []
        self._slot = 0
        self._start_us = 0
        self.timing = Timing(display.refresh_us, 1)
        self.pending: deque[Tick] = deque()

    @abstractmethod
    def start(self) -> None:
        """Begin to tick: the origin has just been scheduled for the first time."""

    @abstractmethod
    def on_flip(self) -> None:
        """A frame has flipped while the origin is scheduled."""

    @abstractmethod
    def throttled(self) -> bool:
        """Whether the next origin is held up by a frame that has not flipped."""

    def stop(self) -> None:
        self._cancel_timers()
        self.pending.clear()

    def _cancel_timers(self) -> None:
        while self._timers:
            self._timers.pop().cancel()

    def _book(self, time_us: int, action: Callable[[], object]) -> None:
        self._timers.append(self._clock.at(time_us, Phase.TICK, action))

    def _latch(self) -> tuple[Tick, Entry]:
        """Fix the interval, period and offset of the current slot."""
        timing, entry = self._schedule.timing, self._schedule.entries[FrameEvent.ORIGIN]
        assert timing and entry
        self._cancel_timers()
        self.timing = timing
        # An offset left over from a longer interval must still fall inside this one.
        offset_us = min(entry.offset_us, timing.interval_us - 1)
        tick = Tick(
            slot=self._slot,
            origin_us=self._start_us + self._display.scanline_start(offset_us),
            deadline_us=self._start_us + timing.period * timing.interval_us,
            interval_us=timing.interval_us,
            period=timing.period,
            offset_us=offset_us,
        )
        return tick, entry

    def _raise(self, tick: Tick, entry: Entry) -> None:
        if self._chain.has_early_token:
            self._chain.give_origin(tick)
        else:
            self.pending.append(tick)
            self._on_pending()
        for event in entry.ancillary:
            event.set()


class FixedSlots(Slots):
    """A slot every interval. The throttle withholds ticks, and a tick lapses at the next."""

    _ticked = False

    def start(self) -> None:
        assert self._schedule.timing
        interval_us = self._schedule.timing.interval_us
        self._advance((self._clock.now_us - self._start_us) // interval_us, interval_us)

    def on_flip(self) -> None:
        # A frame that takes no time can flip after its instant's slot has begun. It still sets that slot.
        if self._clock.now_us == self._start_us and not self._ticked:
            self._book_slot()

    def throttled(self) -> bool:
        in_flight = self._chain.in_flight
        if self._display.throttle == "in_flight":
            return len(in_flight) >= self.timing.period
        return any(frame.tick and frame.tick.deadline_us <= self._clock.now_us for frame in in_flight)

    def _advance(self, slots: int, interval_us: int) -> None:
        self._slot += slots
        self._start_us += slots * interval_us
        self._ticked &= slots == 0
        self._book_slot()

    def _book_slot(self) -> None:
        tick, entry = self._latch()
        if tick.origin_us >= self._clock.now_us and not self._ticked:
            self._book(tick.origin_us, lambda: self._tick(tick, entry))
        self._book(self._start_us + tick.interval_us, lambda: self._advance(1, tick.interval_us))

    def _tick(self, tick: Tick, entry: Entry) -> None:
        self._ticked = True
        self.pending.clear()
        self._on_pending()
        if not self.throttled():
            self._raise(tick, entry)


class VariableSlots(Slots):
    """A slot for each frame, which waits for the display. No tick is withheld, and none lapses."""

    _next_slot = 0  # also the number of slots begun
    _earliest_us = 0

    def start(self) -> None:
        self._next_slot = self._chain.with_origin  # ticks that a suspension discarded are raised again
        self._book(max(self._earliest_us, self._clock.now_us), self._begin_if_free)

    def on_flip(self) -> None:
        if self._clock.now_us >= self._earliest_us:
            self._book(self._clock.now_us, self._begin_if_free)

    def throttled(self) -> bool:
        timing = self._schedule.timing or self.timing
        return self._next_slot - len(self._chain.flipped) >= timing.period

    def _begin_if_free(self) -> None:
        if self.throttled():
            return
        self._slot, self._start_us = self._next_slot, self._clock.now_us
        tick, entry = self._latch()
        self._next_slot += 1
        self._earliest_us = self._start_us + tick.interval_us
        self._book(tick.origin_us, lambda: self._raise(tick, entry))
        self._book(self._earliest_us, self._begin_if_free)
