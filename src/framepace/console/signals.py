"""Raises the frame events: origin ticks under the throttle, vblanks and flips."""

from framepace.console.clock import Clock, Phase, Timer
from framepace.console.constants import FrameEvent
from framepace.console.frames import Tick, Token
from framepace.console.schedule import Entry, Schedule, Timing
from framepace.console.settings import Display
from framepace.console.swap_chain import SwapChain
from framepace.console.waits import Event, Waits


class Signals:
    def __init__(
        self, clock: Clock, display: Display, schedule: Schedule, chain: SwapChain, waits: Waits
    ) -> None:
        self._clock = clock
        self._display = display
        self._schedule = schedule
        self._chain = chain
        self.events = {kind: Event(waits, kind) for kind in FrameEvent}
        self._timers: dict[str, Timer] = {}
        self._slot = 0
        self._slot_start_us = 0
        self._slot_ticked = False
        self._slot_timing = Timing(display.refresh_us, 1)
        self._pending: Tick | None = None

    @property
    def slot_interval_us(self) -> int:
        return self._slot_timing.interval_us

    def start(self, kind: FrameEvent) -> None:
        """Begin to raise an event that was just scheduled for the first time."""
        if kind is FrameEvent.VBLANK:
            self._arm_vblank()
        elif kind is FrameEvent.ORIGIN:
            assert self._schedule.timing
            interval_us = self._schedule.timing.interval_us
            self._advance((self._clock.now_us - self._slot_start_us) // interval_us, interval_us)

    def stop(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        for event in self.events.values():
            event.reset()
        self._pending = None

    def on_flip(self) -> None:
        # A frame that takes no time can flip after its instant's slot has begun. It still sets that slot.
        running = FrameEvent.ORIGIN in self._schedule.entries
        if running and self._clock.now_us == self._slot_start_us and not self._slot_ticked:
            self._latch()
        self._notify(FrameEvent.FLIP)

    def take_token(self) -> Token:
        """A token for the pending origin or, if there is none, an early one."""
        token = self._chain.issue_token()
        if self._pending:
            self._chain.give_origin(self._pending)
        self._set_pending(None)
        return token

    def throttled(self) -> bool:
        """Whether a tick at this moment would be withheld."""
        in_flight = self._chain.in_flight
        if self._display.throttle == "in_flight":
            return len(in_flight) >= self._slot_timing.period
        return any(frame.tick and frame.tick.deadline_us <= self._clock.now_us for frame in in_flight)

    def _advance(self, slots: int, interval_us: int) -> None:
        self._slot += slots
        self._slot_start_us += slots * interval_us
        self._slot_ticked &= slots == 0
        self._latch()

    def _latch(self) -> None:
        """Fix this slot's interval, period and offset, and book its tick and its end."""
        timing, entry = self._schedule.timing, self._schedule.entries[FrameEvent.ORIGIN]
        assert timing and entry
        self._slot_timing = timing
        for name in ("tick", "slot"):
            if name in self._timers:
                self._timers[name].cancel()
        # An offset left over from a longer interval must still fall inside this one.
        offset_us = self._display.scanline_start(min(entry.offset_us, timing.interval_us - 1))
        tick_us = self._slot_start_us + offset_us
        if tick_us >= self._clock.now_us and not self._slot_ticked:
            self._timers["tick"] = self._clock.at(tick_us, Phase.TICK, lambda: self._tick(entry))
        self._timers["slot"] = self._clock.at(
            self._slot_start_us + timing.interval_us, Phase.TICK, lambda: self._advance(1, timing.interval_us)
        )

    def _tick(self, entry: Entry) -> None:
        self._slot_ticked = True
        self._set_pending(None)
        if self.throttled():
            return
        interval_us, period = self._slot_timing
        tick = Tick(self._slot, self._clock.now_us, self._slot_start_us + period * interval_us, interval_us)
        if self._chain.has_early_token:
            self._chain.give_origin(tick)
        else:
            self._set_pending(tick)
        for event in entry.ancillary:
            event.set()

    def _set_pending(self, tick: Tick | None) -> None:
        self._pending = tick
        if tick:
            self.events[FrameEvent.ORIGIN].set()
        else:
            self.events[FrameEvent.ORIGIN].reset()

    def _arm_vblank(self) -> None:
        time_us = self._display.vblank_after(self._clock.now_us)
        self._timers["vblank"] = self._clock.at(time_us, Phase.VBLANK, self._vblank)

    def _vblank(self) -> None:
        self._notify(FrameEvent.VBLANK)
        self._arm_vblank()

    def _notify(self, kind: FrameEvent) -> None:
        if entry := self._schedule.entries.get(kind):
            for event in (self.events[kind], *entry.ancillary):
                event.set()
