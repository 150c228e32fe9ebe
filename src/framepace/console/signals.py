"""Raises the frame events: origins, vblanks and flips."""

from framepace.console.clock import Clock, Phase, Timer
from framepace.console.constants import FrameEvent
from framepace.console.frames import Token
from framepace.console.schedule import Schedule
from framepace.console.settings import Display
from framepace.console.slots import FixedSlots, VariableSlots
from framepace.console.swap_chain import SwapChain
from framepace.console.waits import Event, Waits


class Signals:
    def __init__(
        self, clock: Clock, display: Display, schedule: Schedule, chain: SwapChain, waits: Waits
    ) -> None:
        self._clock = clock
        self._variable_refresh = display.variable_refresh
        self._schedule = schedule
        self._chain = chain
        self.events = {kind: Event(waits, kind) for kind in FrameEvent}
        slots_type = VariableSlots if display.variable_refresh else FixedSlots
        self.slots = slots_type(clock, display, schedule, chain, self._update_origin_event)
        self._vblank_timer: Timer | None = None

    def start(self, kind: FrameEvent) -> None:
        """Begin to raise an event that was just scheduled for the first time."""
        if kind is FrameEvent.VBLANK:
            self._arm_vblank()
        elif kind is FrameEvent.ORIGIN:
            self.slots.start()

    def stop(self) -> None:
        self.slots.stop()
        if self._vblank_timer:
            self._vblank_timer.cancel()
        self._vblank_timer = None
        for event in self.events.values():
            event.reset()

    def on_flip(self) -> None:
        if FrameEvent.ORIGIN in self._schedule.entries:
            self.slots.on_flip()
        if self._variable_refresh and self._vblank_timer:  # a flip starts a scan, and moves those after it
            self._vblank_timer.cancel()
            self._vblank()
        self._notify(FrameEvent.FLIP)

    def take_token(self) -> Token:
        """A token for the oldest pending origin or, if there is none, an early one."""
        token = self._chain.issue_token()
        if self.slots.pending:
            self._chain.give_origin(self.slots.pending.popleft())
        self._update_origin_event()
        return token

    def _update_origin_event(self) -> None:
        if self.slots.pending:
            self.events[FrameEvent.ORIGIN].set()
        else:
            self.events[FrameEvent.ORIGIN].reset()

    def _arm_vblank(self) -> None:
        time_us = self._chain.panel.vblank_after(self._clock.now_us)
        self._vblank_timer = self._clock.at(time_us, Phase.VBLANK, self._vblank)

    def _vblank(self) -> None:
        self._notify(FrameEvent.VBLANK)
        self._arm_vblank()

    def _notify(self, kind: FrameEvent) -> None:
        if entry := self._schedule.entries.get(kind):
            for event in (self.events[kind], *entry.ancillary):
                event.set()
