"""Works out, for one frame of a program, which writes each wait can see and in what order to run the queues.

Values depend only on the frame number, so whether a write satisfies a wait is the same on every device.
Only times differ. This module finds what is certain to happen before what, and leaves the kernels to
compare the times of the rest.
"""

from dataclasses import dataclass, field
from functools import lru_cache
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


@lru_cache(maxsize=1 << 16)
def _satisfies(write: AnyWrite | None, written_in: int, wait: AnyWait, waiting_in: int) -> bool:
    held = write.value_in(np.array([written_in])) if write else np.zeros(1, np.uint64)
    return bool(wait.accepts(held, np.array([waiting_in]))[0])


@dataclass
class Ordering:
    """Steps through a few frames without times. A wait looks at writes up to `reach` frames back."""

    program: Program
    overlap: Overlap
    reach: int
    order: list[Event] = field(default_factory=list)
    chances: dict[Event, list[Chance]] = field(default_factory=dict)
    # How far the other queue is sure to have got when a command begins, as (frame, place).
    _other_queue_at: dict[Event, tuple[int, int]] = field(default_factory=dict)

    def command(self, event: Event) -> Command:
        return self.program.queues[event.queue][event.place]

    def before(self, first: Event, second: Event) -> bool:
        if first.queue == second.queue or INITIAL_VALUE in (first, second):
            return first < second
        return first[:2] <= self._other_queue_at.get(
            second, (self.overlap.flipped_before(second.frame), _END)
        )

    def _writes(self, wait: Event, frames: range) -> dict[Event, bool]:
        """The writes in those frames to what the wait watches, and whether each satisfies it."""
        waiting = self.command(wait)
        assert isinstance(waiting, AnyWait)
        writes = {INITIAL_VALUE: _satisfies(None, 0, waiting, wait.frame)} if frames.start < 0 else {}
        for queue, place, command in self.program:
            if isinstance(command, AnyWrite) and command.target == waiting.target:
                for frame in range(max(frames.start, 0), frames.stop):
                    writes[Event(frame, place, queue)] = _satisfies(command, frame, waiting, wait.frame)
        return writes

    def _chances(self, wait: Event, heads: list[Event]) -> list[Chance]:
        """Among the writes that come before each queue's head."""
        writes = self._writes(wait, range(wait.frame - self.reach, wait.frame + 1))
        made = sorted(write for write in writes if write < heads[write.queue])
        failing = [write for write in made if not writes[write]]
        chances: list[Chance] = []
        for write in filter(writes.get, made):
            later = [each for each in failing if self.before(write, each)]
            racing = [each for each in failing if each not in later and not self.before(each, write)]
            first_of_each_queue = list({each.queue: each for each in reversed(later)}.values())
            chance = Chance(write, first_of_each_queue, racing)
            overwritten = any(self.before(each, wait) for each in later)
            repeats = any(
                self.before(old.write, write)
                and (old.undone_by, old.raced_by, racing) == (chance.undone_by, [], [])
                for old in chances
            )
            if not overwritten and not repeats:
                chances.append(chance)
        return chances

    def _can_be_judged(self, wait: Event, heads: list[Event], stuck: bool) -> bool:
        """Whether the writes that the other queue has yet to make in this frame cannot matter."""
        other = heads[1 - wait.queue]
        writes = self._writes(wait, range(wait.frame, wait.frame + 1))
        coming = [
            satisfies for write, satisfies in writes.items() if write.queue == other.queue and write >= other
        ]
        if not coming or not stuck:
            return not coming
        held = any(chance.lasts and self.before(chance.write, other) for chance in self._chances(wait, heads))
        return (held and all(coming)) or not self._chances(other, heads)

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
        self.order.append(event)
        heads[queue] = event._replace(place=event.place + 1)
        self._other_queue_at[heads[queue]] = known
        return True

    def run_frame(self, frame: int) -> None:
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
        chances = self.chances[wait]
        for write, satisfies in self._writes(wait, range(wait.frame + 1, last_frame + 1)).items():
            if satisfies:
                matters = not any(chance.lasts and self.before(chance.write, write) for chance in chances)
            else:
                matters = any(not chance.undone_by for chance in chances)
            if matters and not self.before(wait, write):
                raise InputError(
                    f"{self.program.name(wait.queue, wait.place)} in frame {wait.frame} races with "
                    f"{self.program.name(write.queue, write.place)} in the later frame {write.frame}, "
                    f"which could {'satisfy' if satisfies else 'undo'} it: frames overlap and nothing "
                    "orders the two. Count up with per_frame and wait for greater_equal, or make that "
                    "write wait for a fence."
                )
