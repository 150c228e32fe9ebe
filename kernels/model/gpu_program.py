"""Runs a planned GPU program for one frame (docs/gpu.md).

A mark is the time at which a queue got to some place in its list. Marks are kept for a few frames, in a
ring whose length is a power of two, after two that stand for "long ago" and "never".
"""

from dataclasses import dataclass

import numpy as np

from ..compiler.control import Variable, loop, when
from ..compiler.memory import Rows
from ..compiler.records import Packed, Stored, array_of, records_of, shared
from ..compiler.vectors import Doubles, Ints, maximum, minimum, pick
from ..job import NEVER_MARK, GpuOperation, GpuPlan
from ..limits import GRAPHICS
from .pipeline import CpuTimes, GpuTimes
from .state import LONG_AGO, NEVER, Lanes

_CONSTANT_MARKS = 2
_DIRECT_START, _COMPUTE_START = 0, 1


class Instruction(Stored):
    """A GpuStep."""

    operation = shared(Ints)
    result = shared(Ints)
    source = shared(Ints)
    share = shared(Doubles)
    given_age = shared(Ints)
    given_number = shared(Ints)
    since_age = shared(Ints)
    since_number = shared(Ints)
    until_age = shared(Ints)
    until_number = shared(Ints)


class Program(Stored):
    """A GpuPlan."""

    plan_of_frame = array_of(Ints)
    plan_starts = array_of(Ints)
    instructions = records_of(Instruction)
    marks_a_frame = shared(Ints)
    ring_mask = shared(Ints)
    direct_end = shared(Ints)
    compute_end = shared(Ints)


def pack_program(plan: GpuPlan) -> tuple[Packed, int]:
    """The plan for the kernel, and how many rows of marks a block needs."""
    steps = [step for steps in plan.plans for step in steps]
    instructions = Instruction.allocate(len(steps), 1)
    for name in ("operation", "result", "source", "share"):
        instructions[name] = [getattr(step, name) for step in steps]
    for name in ("given", "since", "until"):
        instructions[f"{name}_age"] = [getattr(step, name).age for step in steps]
        instructions[f"{name}_number"] = [getattr(step, name).number for step in steps]
    oldest = max((mark.age for step in steps for mark in (step.given, step.since, step.until)), default=0)
    ring = 2 ** oldest.bit_length()
    packed = Program.pack(
        plan_of_frame=plan.plan_of_frame,
        plan_starts=np.cumsum([0, *map(len, plan.plans)], dtype=np.int32),
        instructions=instructions,
        marks_a_frame=plan.marks_a_frame,
        ring_mask=ring - 1,
        direct_end=plan.end_marks[0],
        compute_end=plan.end_marks[1],
    )
    return packed, _CONSTANT_MARKS + ring * plan.marks_a_frame


@dataclass(frozen=True)
class Queues:
    """The two GPU queues of a block of devices."""

    program: Program
    marks: Rows[Ints]
    wait_costs_us: Rows[Ints]  # the refill and the flush of each wait

    def start(self) -> None:
        for row in loop(0, self._rows):
            self.marks[row] = pick(row == NEVER_MARK.number, Ints.of(NEVER), LONG_AGO)

    @property
    def _rows(self) -> Ints:
        return _CONSTANT_MARKS + (self.program.ring_mask + 1) * self.program.marks_a_frame

    def row(self, frame: Ints, number: Ints | int, age: Ints | None = None) -> Ints:
        earlier = frame if age is None else frame - age
        kept = _CONSTANT_MARKS + (earlier & self.program.ring_mask) * self.program.marks_a_frame + number
        return kept if age is None else pick(age < 0, number, kept)

    def move_epoch(self, shift_us: Ints) -> None:
        for row in loop(_CONSTANT_MARKS, self._rows):
            self.marks[row] = maximum(self.marks[row] - shift_us, LONG_AGO)

    def run(
        self, lanes: Lanes, cpu: CpuTimes, ready: Ints, loads_us: Rows[Ints], graphics_us: Ints, frame: Ints
    ) -> GpuTimes:
        """`graphics_us` stands in for its row of `loads_us`, since a scaler may have changed it."""
        program, marks = self.program, self.marks
        direct_start = marks[self.row(frame, _DIRECT_START)] = maximum(ready, lanes.device.last_graphics_end)
        compute_start = marks[self.row(frame, _COMPUTE_START)] = maximum(ready, lanes.device.last_compute_end)
        plan, met = program.plan_of_frame[frame], Variable(Ints.of(NEVER).spread())
        for number in loop(program.plan_starts[plan], program.plan_starts[plan + 1]):
            step = program.instructions[number].constant()
            with when(step.operation == GpuOperation.WORK.value):
                load_us = pick(step.source == GRAPHICS, graphics_us, loads_us[step.source])
                work_us = (load_us.to(Doubles) * step.share + 0.5).to(Ints)
                start = marks[self.row(frame, step.given_number, step.given_age)]
                marks[self.row(frame, step.result)] = start + work_us
            with when(step.operation != GpuOperation.WORK.value):
                self._wait(lanes, step, met, frame)
        direct_end = maximum(marks[self.row(frame, program.direct_end)], cpu.render_end)
        return GpuTimes(direct_start, direct_end, compute_start, marks[self.row(frame, program.compute_end)])

    def _wait(self, lanes: Lanes, step: Instruction, met: Variable[Ints], frame: Ints) -> None:
        """`met` is the earliest offer so far to the wait in hand."""
        marks, result = self.marks, self.row(frame, step.result)
        given = marks[self.row(frame, step.given_number, step.given_age)]
        since = marks[self.row(frame, step.since_number, step.since_age)]
        until = marks[self.row(frame, step.until_number, step.until_age)]
        with when(step.operation == GpuOperation.CUT.value):
            marks[result] = minimum(until, pick(given < since + step.source, NEVER, given))
        with when(step.operation != GpuOperation.CUT.value):
            # A value is seen if it outlasts both its own write and the wait's arrival.
            met.value = minimum(met.value, pick(until > maximum(given, since), since, NEVER))
        with when(step.operation == GpuOperation.RESUME.value):
            # A device that hangs carries on regardless, and is not counted from then on.
            never = met.value == NEVER
            lanes.device.hung |= never.to(Ints)
            refill_us, flush_us = (self.wait_costs_us[2 * step.source + part] for part in (0, 1))
            refilled = pick((met.value > lanes.device.time_zero) & ~never, met.value + refill_us, LONG_AGO)
            marks[result] = maximum(given, refilled) + flush_us
            met.value = Ints.of(NEVER)
