"""Translates a program into the kernels' operations, once for each kind of frame that it has."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from framepace.kernels.job import LONG_AGO_MARK, NEVER_MARK, GpuOperation, GpuPlan, GpuStep, Machine, Mark
from framepace.kernels.limits import MAX_GPU_FRAMES

from ...base.errors import InputError
from ..tables import STAGES
from .commands import WORD_MASK, AnyWait, AnyWrite, Program, Wait32, Work
from .ordering import INITIAL_VALUE, Event, Ordering, Overlap

_MAX_KINDS_OF_FRAME = 2_000
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def command_marks(program: Program) -> dict[tuple[int, int], int]:
    """The mark that holds the time when a queue arrives at each place. Marks 0 and 1 are the take-ups."""
    marks, used = {(0, 0): 0, (1, 0): 1}, 2
    for queue, place, command in program:
        takes_time = not isinstance(command, AnyWrite)
        marks[queue, place + 1] = used if takes_time else marks[queue, place]
        used += takes_time
    return marks


def _mix(hashes: NDArray[np.uint64], values: NDArray[np.generic]) -> NDArray[np.uint64]:
    mixed: NDArray[np.uint64] = (hashes + values.astype(np.uint64) + np.uint64(1)) * _HASH_MULTIPLIER
    return mixed ^ (mixed >> np.uint64(29))


def _keep_step(wait: AnyWait, write: AnyWrite, settled_frame: int) -> bool:
    """Whether, from that frame on, only the distance between their frames decides if the write satisfies."""
    if wait.per_frame != write.per_frame:
        return False
    if isinstance(wait, Wait32):  # a word wraps, which only equality survives
        return not wait.per_frame or (wait.compare in ("equal", "not_equal") and wait.mask == WORD_MASK)
    values = [each.value + each.per_frame * settled_frame for each in (wait, write)]
    return not wait.per_frame or all(0 <= value < 2**63 for value in values)


def _frame_kinds(program: Program, frames: int, behind: int, ahead: int) -> NDArray[np.uint64]:
    """A hash of which writes satisfy which waits around each frame. Equal frames have the same plan."""
    numbers = np.arange(-behind, frames + ahead)
    # The first frames differ from all others: they see the initial values, and have fresh buffers.
    own = _mix(np.zeros(len(numbers), np.uint64), np.minimum(numbers, 2 * behind) + behind)
    writes = [each for _, _, each in program if isinstance(each, AnyWrite)]
    for wait, write in product(dict.fromkeys(program.waits), dict.fromkeys(writes)):
        if write.target == wait.target and not _keep_step(wait, write, behind):
            for distance in range(-behind, ahead + 1):
                own = _mix(own, wait.accepts(write.value_in(numbers + distance), numbers))
    kinds = np.zeros(frames, np.uint64)
    for start in range(behind + ahead + 1):
        kinds = _mix(kinds, own[start : start + frames])
    return kinds


def _steps(ordering: Ordering, frame: int) -> list[GpuStep]:
    program = ordering.program
    marks = command_marks(program)
    timed = [
        (queue, place) for queue, place, each in program if isinstance(each, Work) and each.stage is None
    ]
    waits = [(queue, place) for queue, place, each in program if isinstance(each, AnyWait)]

    def time_of(event: Event) -> Mark:
        return (
            LONG_AGO_MARK
            if event == INITIAL_VALUE
            else Mark(frame - event.frame, marks[event.queue, event.place])
        )

    def follows_wait(write: Event) -> bool:
        return marks[write.queue, write.place] in {marks[queue, place + 1] for queue, place in waits}

    steps = []
    for event in ordering.order[frame]:
        command, key = ordering.command(event), (event.queue, event.place)
        arrival, result = time_of(event), marks[event.queue, event.place + 1]
        if isinstance(command, Work):
            channel = STAGES.index(command.stage) if command.stage else len(STAGES) + timed.index(key)
            steps.append(GpuStep(GpuOperation.WORK, result, arrival, source=channel, share=command.share))
        elif isinstance(command, AnyWait):
            offer = GpuStep(GpuOperation.OFFER, result, arrival, source=waits.index(key))
            for chance in ordering.chances[event]:
                since, ends = time_of(chance.write), [time_of(each) for each in chance.undone_by]
                until = ends.pop() if ends else NEVER_MARK
                cuts = [(end, LONG_AGO_MARK, 0) for end in ends]
                for rival in chance.raced_by:
                    # In a tie, a write that follows a wait is the later: the other may have released it.
                    wins_tie = follows_wait(chance.write) and not follows_wait(rival)
                    cuts.append((time_of(rival), since, int(wins_tie)))
                for cut, after, delay_us in cuts:
                    steps.append(GpuStep(GpuOperation.CUT, result, cut, after, until, delay_us))
                    until = Mark(0, result)
                steps.append(offer._replace(since=since, until=until))
            last = steps.pop() if ordering.chances[event] else offer
            steps.append(last._replace(operation=GpuOperation.RESUME))
    return steps


def _orderings(
    program: Program, overlap: Overlap, reach: int, frames: list[int]
) -> Iterator[tuple[int, Ordering]]:
    """Each frame with an ordering that spans it. Frames that lie close together share one."""
    for group in np.split(frames, np.flatnonzero(np.diff(frames) > reach + overlap.lag) + 1):
        close = group.tolist()
        ordering = Ordering(program, overlap, reach, range(max(close[0] - reach, 0), close[-1] + overlap.lag))
        yield from ((frame, ordering) for frame in close)


@lru_cache(maxsize=64)
def _plan(program: Program, overlap: Overlap, reach: int, frames: int) -> GpuPlan:
    kinds = _frame_kinds(program, frames, reach, overlap.lag)
    _, first_frames, kind_of_frame = np.unique(kinds, return_index=True, return_inverse=True)
    if len(first_frames) > _MAX_KINDS_OF_FRAME:
        raise InputError(
            "gpu: which writes satisfy the waits changes too erratically from frame to frame to plan"
        )
    plans: dict[int, list[GpuStep]] = {}
    certain_hang: list[GpuStep] | None = None
    for frame, ordering in _orderings(program, overlap, reach, sorted(first_frames.tolist())):
        if certain_hang is None:
            last_frame = min(frame + overlap.lag, frames) - 1
            ordering.run_until(last_frame)
            waits = [event for event in ordering.order[frame] if event in ordering.chances]
            for wait in waits:
                ordering.refuse_later_frames(wait, last_frame)
            plans[frame] = _steps(ordering, frame)
            if not all(ordering.chances[wait] for wait in waits):
                certain_hang = plans[frame]
        else:
            plans[frame] = certain_hang
    marks = command_marks(program)
    ends = (marks[0, len(program.queues[0])], marks[1, len(program.queues[1])])
    return GpuPlan(
        [plans[frame] for frame in first_frames],
        kind_of_frame.astype(np.int32),
        max(marks.values()) + 1,
        ends,
    )


def plan_program(program: Program, machine: Machine, longest_refill_us: int, frames: int) -> GpuPlan:
    """Refuses a program with a race that the model leaves open."""
    if frames > MAX_GPU_FRAMES:
        raise InputError(
            f"run.frames: a GPU program runs for at most {MAX_GPU_FRAMES:,} frames; add devices instead"
        )
    # Frames flip a refresh apart, so a write further back than this is older than any refill.
    reach = machine.lag + math.ceil(longest_refill_us / machine.refresh_us) + 1
    return _plan(program, Overlap(machine.lag, machine.buffers), reach, frames)
