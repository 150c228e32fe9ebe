"""Works out, for one frame of a program, which writes each wait can see and in what order to run the queues.

Values depend only on the frame number, so whether a write satisfies a wait is the same on every device.
Only times differ. This module finds what is certain to happen before what, and leaves the kernels to
compare the times of the rest.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from .commands import AnyWait, AnyWrite, Command, Program

_END = 1 << 30


class Event(NamedTuple):
    """A command in a frame."""

    frame: int
    place: int
    queue: int


INITIAL_VALUE = Event(-1, 0, 0)


class Overlap(NamedTuple):
    """What keeps frames apart."""

    lag: int
    buffers: int

    def flipped_before(self, frame: int) -> int:
        """The newest frame that is sure to have flipped when a queue takes up this one."""
        return max(frame - self.lag, frame - self.buffers + 1 if frame >= self.buffers else -1, -1)


@dataclass
class Chance:
    """A write that satisfies a wait, and the writes that would undo it."""

    write: Event
    undone_by: list[Event]
    raced_by: list[Event]  # these undo it only if they turn out to come later

    @property
    def lasts(self) -> bool:
        return not self.undone_by and not self.raced_by


class _Writes:
    """One queue's writes to one fence or word, frame after frame, and the values that they leave."""

    def __init__(self, program: Program, queue: int, target: str, frames: range) -> None:
        writes = {
            place: each
            for place, each in enumerate(program.queues[queue])
            if isinstance(each, AnyWrite) and each.target == target
        }
        self.events = [Event(frame, place, queue) for frame in frames for place in writes]
        numbers = np.array(frames)
        self._values = np.array([each.value_in(numbers) for each in writes.values()], np.uint64).T.ravel()

    def judged(self, wait: AnyWait, frame: int, first: Event, end: Event) -> tuple[list[Event], list[Event]]:
        """Those from `first` up to `end` that satisfy the wait in that frame, and those that do not."""
        span = slice(bisect_left(self.events, first), bisect_left(self.events, end))
        if span.start >= span.stop:
            return [], []
        events, accepted = self.events[span], wait.accepts(self._values[span], np.array([frame]))
        return list(compress(events, accepted.tolist())), list(compress(events, (~accepted).tolist()))


def _start_of(frame: int) -> Event:
    return Event(frame, 0, 0)


@dataclass
class Ordering:
    """Steps through `frames` without times. A wait looks at writes up to `reach` frames back."""

    program: Program
    overlap: Overlap
    reach: int
    frames: range
    order: dict[int, list[Event]] = field(default_factory=dict)  # of each frame that has been run
    chances: dict[Event, list[Chance]] = field(default_factory=dict)
    # How far the other queue is sure to have got when a command begins, as (frame, place).
    _other_queue_at: dict[Event, tuple[int, int]] = field(default_factory=dict)
    _writes: dict[tuple[int, str], _Writes] = field(default_factory=dict)

    def command(self, event: Event) -> Command:
        return self.program.queues[event.queue][event.place]

    def before(self, first: Event, second: Event) -> bool:
        if first.queue == second.queue or INITIAL_VALUE in (first, second):
            return first < second
        return first[:2] <= self._other_queue_at.get(
            second, (self.overlap.flipped_before(second.frame), _END)
        )

    def _judged(self, wait: Event, queue: int, first: Event, end: Event) -> tuple[list[Event], list[Event]]:
        """A queue's writes to what the wait watches: those that satisfy it, and those that do not."""
        waiting = self.command(wait)
        assert isinstance(waiting, AnyWait)
        if (key := (queue, waiting.target)) not in self._writes:
            frames = range(max(self.frames.start - self.reach, 0), self.frames.stop)
            self._writes[key] = _Writes(self.program, *key, frames)
        satisfying, failing = self._writes[key].judged(waiting, wait.frame, first, end)
        if queue == INITIAL_VALUE.queue and first.frame < 0:
            accepted = waiting.accepts(np.zeros(1, np.uint64), np.array([wait.frame]))[0]
            (satisfying if accepted else failing).insert(0, INITIAL_VALUE)
        return satisfying, failing

    def _chance(self, write: Event, failing: Iterable[list[Event]]) -> Chance:
        """Each queue's failing writes fall into those before `write`, those that race it, and those after."""
        chance = Chance(write, [], [])
        for events in failing:
            after = bisect_left(events, True, key=lambda each: self.before(write, each))
            racing = bisect_left(events, True, hi=after, key=lambda each: not self.before(each, write))
            chance.undone_by += events[after : after + 1]
            chance.raced_by += events[racing:after]
        return chance

    def _chances(self, wait: Event, heads: list[Event]) -> list[Chance]:
        """Among the writes that come before each queue's head."""
        oldest = _start_of(wait.frame - self.reach)
        satisfying, failing = zip(
            *(self._judged(wait, head.queue, oldest, head) for head in heads), strict=True
        )
        chances: list[Chance] = []
        for write in sorted(chain(*satisfying)):
            chance = self._chance(write, failing)
            overwritten = any(self.before(each, wait) for each in chance.undone_by)
            repeats = any(
                self.before(old.write, write)
                and (old.undone_by, old.raced_by, chance.raced_by) == (chance.undone_by, [], [])
                for old in chances
            )
            if not overwritten and not repeats:
                chances.append(chance)
        return chances

    def _can_be_judged(self, wait: Event, heads: list[Event], stuck: bool) -> bool:
        """Whether the writes that the other queue has yet to make in this frame cannot matter."""
        other = heads[1 - wait.queue]
        satisfying, failing = self._judged(wait, other.queue, other, _start_of(wait.frame + 1))
        if not (satisfying or failing):
            return True
        if not stuck:
            return False
        held = any(chance.lasts and self.before(chance.write, other) for chance in self._chances(wait, heads))
        return (held and not failing) or not self._chances(other, heads)

    def _advance(self, heads: list[Event], queue: int, stuck: bool) -> bool:
        event = heads[queue]
        if event.place == len(self.program.queues[queue]):
            return False
        known = self._other_queue_at[event]
        if isinstance(self.command(event), AnyWait):
            if not self._can_be_judged(event, heads, stuck):
                return False
            chances = self.chances[event] = self._chances(event, heads)
            learnt = (each.write[:2] if each.write.queue != queue else known for each in chances)
            known = max(known, min(learnt, default=(_END, _END)))  # nothing follows a wait that never passes
        self.order[event.frame].append(event)
        heads[queue] = event._replace(place=event.place + 1)
        self._other_queue_at[heads[queue]] = known
        return True

    def run_until(self, last_frame: int) -> None:
        for frame in range(self.frames.start + len(self.order), last_frame + 1):
            self._run_frame(frame)

    def _run_frame(self, frame: int) -> None:
        self.order[frame] = []
        heads = [Event(frame, 0, queue) for queue in (0, 1)]
        for head, commands in zip(heads, self.program.queues, strict=True):
            carried = self._other_queue_at.get(Event(frame - 1, len(commands), head.queue), (-1, _END))
            self._other_queue_at[head] = max(carried, (self.overlap.flipped_before(frame), _END))
        while any(head.place < len(self.program.queues[head.queue]) for head in heads):
            if not any(self._advance(heads, queue, stuck) for stuck in (False, True) for queue in (0, 1)):
                names = " and ".join(self.program.name(head.queue, head.place) for head in heads)
                raise InputError(
                    f"{names} race in frame {frame}: either may pass first and let its queue change what the "
                    "other waits for. Order them with a fence."
                )

    def refuse_later_frames(self, wait: Event, last_frame: int) -> None:
        chances, queue = self.chances[wait], 1 - wait.queue  # its own queue's writes follow it
        satisfying, failing = self._judged(wait, queue, _start_of(wait.frame + 1), _start_of(last_frame + 1))
        for write in sorted(satisfying + failing):
            if self.before(wait, write):  # as are all the rest
                return
            if satisfies := write in satisfying:
                matters = not any(chance.lasts and self.before(chance.write, write) for chance in chances)
            else:
                matters = any(not chance.undone_by for chance in chances)
            if matters:
                raise InputError(
                    f"{self.program.name(wait.queue, wait.place)} in frame {wait.frame} races with "
                    f"{self.program.name(write.queue, write.place)} in the later frame {write.frame}, "
                    f"which could {'satisfy' if satisfies else 'undo'} it: frames overlap and nothing "
                    "orders the two. Count up with per_frame and wait for greater_equal, or make that "
                    "write wait for a fence."
                )
