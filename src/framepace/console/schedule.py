"""The frame interval and scheduled events: what the game has asked for, and what is in force."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from framepace.console.constants import FrameEvent
from framepace.console.waits import Event


class Timing(NamedTuple):
    interval_us: int
    period: int


class Entry(NamedTuple):
    offset_us: int
    ancillary: tuple[Event, ...]


@dataclass
class Update:
    """Changes that travel with one present. An entry of None disables its event."""

    timing: Timing | None = None
    entries: dict[FrameEvent, Entry | None] = field(default_factory=dict)


class Schedule:
    def __init__(self) -> None:
        self.requested_timing: Timing | None = None
        self.requested_offset_us = 0
        self.largest_period = 1
        self.timing: Timing | None = None
        self.entries: dict[FrameEvent, Entry | None] = {}
        self._outdated: set[FrameEvent] = set()
        self._staged = Update()
        self._travelling: deque[Update] = deque()

    def set_timing(self, timing: Timing) -> None:
        if timing == self.requested_timing:
            return
        self.requested_timing = timing
        self.largest_period = max(self.largest_period, timing.period)
        if FrameEvent.ORIGIN not in self.entries:  # no origin, so no present to travel with
            self.clear()
            return
        self._outdated = set(self.entries)
        # The origin can never be disabled, so it alone keeps its old entry.
        self._staged = Update(timing, {kind: None for kind in self.entries if kind != FrameEvent.ORIGIN})

    def set_entry(self, kind: FrameEvent, entry: Entry | None) -> bool:
        """Returns whether this was the event's first schedule, which applies at once."""
        self._outdated.discard(kind)
        if entry and kind is FrameEvent.ORIGIN:
            self.requested_offset_us = entry.offset_us
        if kind in self.entries:
            self._staged.entries[kind] = entry
            return False
        if entry:
            self.entries[kind] = entry
        return entry is not None

    def can_wait_for(self, kind: FrameEvent) -> bool:
        """Whether the event is in force or on its way, and scheduled since the timing last changed."""
        coming = (update.entries.get(kind) for update in (self._staged, *self._travelling))
        return kind not in self._outdated and (self.entries.get(kind) is not None or any(coming))

    def on_present(self) -> None:
        self._travelling.append(self._staged)
        self._staged = Update()

    def on_flip(self) -> None:
        update = self._travelling.popleft()
        self.timing = update.timing or self.timing
        self.entries |= update.entries

    def clear(self) -> None:
        """Forget every event, so that the next schedule of each is a first one."""
        self.timing = self.requested_timing
        self.entries = {}
        self._outdated = set()
        self._staged = Update()
        self._travelling = deque(Update() for _ in self._travelling)
