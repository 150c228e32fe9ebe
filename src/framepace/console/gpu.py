"""Runs the commands of the two GPU queues."""

from collections import deque

from framepace.console.clock import Clock, Phase
from framepace.console.commands import Cell, Command, EndFrame, MarkStart, Stall, Store, TakeUp, Work
from framepace.console.swap_chain import SwapChain


class Processor:
    """One queue's command processor. `stage` is its name in the trace."""

    def __init__(self, gpu: "Gpu", name: str, stage: str) -> None:
        self._gpu = gpu
        self.name = name
        self._stage = stage
        self._commands: deque[Command] = deque()
        self._recording = False
        self.busy = False
        self.frame = 0
        self._start_us = self._end_us = self._work_us = 0

    @property
    def stall(self) -> Stall | None:
        """The wait at which the queue stands."""
        head = self._commands[0] if self._commands and not self.busy else None
        return head if isinstance(head, Stall) else None

    def submit(self, command: Command) -> None:
        if not self._recording:
            self._commands.append(TakeUp(self._gpu.chain.presented))
        self._recording = not isinstance(command, EndFrame)
        self._commands.append(command)
        self.wake()

    def wake(self) -> None:
        if self._commands and not self.busy:
            self._gpu.clock.soon(Phase.GPU_COMMAND, self._run)

    def pass_stall(self, stall: Stall) -> None:
        self._commands.popleft()
        self._occupy_until(stall.resume_us(self._gpu.clock.now_us))

    def would_undo(self, other: Stall) -> bool:
        """Whether passing this queue's wait could break the condition of `other` at this very instant."""
        now_us = self._gpu.clock.now_us
        if self.stall and self.stall.resume_us(now_us) > now_us:
            return False
        for command in self._commands:
            if isinstance(command, Work) and command.duration_us:
                break
            if isinstance(command, Store) and command.cell is other.cell and not other.accepts(command.value):
                return True
        return False

    def describe(self) -> list[str]:
        if self.stall:
            return [f"The {self.name} queue is in frame {self.frame}'s {self.stall.describe()}."]
        if self._commands and not self.busy and isinstance(head := self._commands[0], TakeUp):
            return [f"The {self.name} queue is waiting for a swap buffer for frame {head.frame}."]
        return []

    def _occupy_until(self, time_us: int) -> None:
        self.busy = True
        self._gpu.clock.at(time_us, Phase.GPU_COMMAND, self._finish)

    def _finish(self) -> None:
        self.busy = False
        self._end_us = self._gpu.clock.now_us
        self._run()

    def _run(self) -> None:
        now_us, chain = self._gpu.clock.now_us, self._gpu.chain
        while self._commands and not self.busy and not self.stall:
            command = self._commands[0]
            if isinstance(command, TakeUp) and not chain.buffer_is_free(command.frame):
                break
            self._commands.popleft()
            match command:
                case TakeUp(frame):
                    self.frame, self._start_us, self._work_us = frame, now_us, 0
                case MarkStart():
                    self._start_us = now_us
                case Work(duration_us):
                    self._work_us += duration_us
                    self._occupy_until(now_us + duration_us)
                case Store(cell, value):
                    cell.store(now_us, value)
                case EndFrame():
                    # The present is a command of the direct queue, so only that queue lasts until it.
                    end_us = now_us if self.name == "direct" else self._end_us
                    chain.on_queue_end(self.frame, self._stage, (self._start_us, end_us), self._work_us)
            self._end_us = now_us
        self._gpu.judge_later()


class Gpu:
    def __init__(self, clock: Clock, chain: SwapChain) -> None:
        self.clock = clock
        self.chain = chain
        self.queues = (Processor(self, "direct", "graphics"), Processor(self, "compute", "compute"))
        self._cells: dict[str, Cell] = {}

    @property
    def busy(self) -> bool:
        return any(queue.busy for queue in self.queues)

    @property
    def hung(self) -> bool:
        """The next frame to flip is presented and stands at a wait, and neither queue can move."""
        frame = len(self.chain.flipped)
        stuck = any(queue.stall and queue.frame == frame for queue in self.queues)
        return stuck and frame < self.chain.presented and not self.busy and not self._satisfied()

    def cell(self, label: str) -> Cell:
        if label not in self._cells:
            self._cells[label] = Cell(label)
        return self._cells[label]

    def judge_later(self) -> None:
        if self._satisfied():
            self.clock.soon(Phase.GPU_WAIT, self._judge)

    def _satisfied(self) -> list[tuple[Processor, Stall]]:
        stalls = ((queue, queue.stall) for queue in self.queues)
        return [(queue, stall) for queue, stall in stalls if stall and stall.accepts(stall.cell.value)]

    def _judge(self) -> None:
        """A wait that the other queue is about to undo is judged again after that queue has moved."""
        satisfied = self._satisfied()
        safe = [
            (queue, stall)
            for queue, stall in satisfied
            if not any(other is not queue and other.would_undo(stall) for other, _ in satisfied)
        ]
        for queue, stall in safe or satisfied:
            queue.pass_stall(stall)
