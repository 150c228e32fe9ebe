"""Virtual time: SimPy's event queue, with a fixed order inside each microsecond."""

from collections.abc import Callable
from enum import IntEnum

import simpy
from simpy.events import NORMAL, EventPriority


class Phase(IntEnum):
    """SimPy priorities. The lowest that has anything to do runs next, so an instant can revisit a phase.

    Threads whose CPU work ends run before the tick, because their presents may still flip at this instant.
    Frame waits are judged last, so that the game sees the flips and the tick of the instant.
    """

    GPU_COMMAND = -3
    FLIP = -2
    VBLANK = -1
    GAME = NORMAL
    GPU_WAIT = 2
    TICK = 3
    FRAME_WAIT = 4


class Timer(simpy.Event):
    """Calls `action` at a time and phase, unless it is cancelled first."""

    def __init__(self, clock: "Clock", time_us: int, phase: Phase, action: Callable[[], object]) -> None:
        super().__init__(clock)
        self._ok, self._value = True, None  # born triggered, as simpy.Timeout is
        self._clock = clock
        self._action: Callable[[], object] | None = action
        self.callbacks.append(self._fire)
        if phase not in (Phase.VBLANK, Phase.TICK):
            clock.unfinished.add(self)
        clock.schedule(self, EventPriority(phase), time_us - clock.now_us)

    def cancel(self) -> None:
        self._action = None
        self._clock.unfinished.discard(self)

    def _fire(self, _: simpy.Event) -> None:
        action = self._action
        self.cancel()
        if action:
            action()


class Clock(simpy.Environment):
    def __init__(self) -> None:
        super().__init__()
        # The display runs for ever, so its timers are left out: they are no sign of life.
        self.unfinished: set[Timer] = set()

    @property
    def now_us(self) -> int:
        return int(self.now)

    def at(self, time_us: int, phase: Phase, action: Callable[[], object]) -> Timer:
        return Timer(self, time_us, phase, action)

    def soon(self, phase: Phase, action: Callable[[], object]) -> Timer:
        return Timer(self, self.now_us, phase, action)
