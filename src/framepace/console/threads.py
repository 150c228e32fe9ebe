"""Game threads: generators that yield blocking calls."""

from collections.abc import Callable, Generator
from typing import Any

import simpy

from framepace.console.clock import Clock, Phase
from framepace.sweeps.base.errors import InputError


class Call(simpy.Event):
    """A blocking call. Yield it from a game thread to get its result."""

    def __init__(self, clock: Clock, name: str, awaited: Callable[[], str]) -> None:
        super().__init__(clock)
        self.name = name
        self.awaited = awaited
        self._clock = clock

    def finish(self, result: object = None, *, after_us: int = 0) -> None:
        self._clock.at(self._clock.now_us + after_us, Phase.GAME, lambda: self.succeed(result))


# Each call sends back a result of its own type, which one generator type cannot express.
GameThread = Generator[Call, Any, None]
"""A game thread: a generator that yields each blocking call, and is sent its result."""


class Threads:
    """Runs the game's threads, and knows which call each is in."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._unyielded: list[Call] = []
        self.running: dict[GameThread, tuple[str, Call | None]] = {}
        self.calls = 0
        self.last_active_us = 0

    def call(self, name: str, awaited: Callable[[], str] = lambda: "time to pass") -> Call:
        if self._clock.active_process is None:
            raise InputError(f"{name} blocks, so call it from a game thread: `yield console.{name}(...)`.")
        self._unyielded.append(Call(self._clock, name, awaited))
        return self._unyielded[-1]

    def spawn(self, thread: GameThread, name: str | None) -> None:
        if not isinstance(thread, Generator):
            raise InputError(
                f"A game thread must be a generator, not {thread!r}. "
                "Call a function that yields, as in `console.run(game(console))`."
            )
        name = name or getattr(thread, "__name__", "game")
        self.running[thread] = (name, None)
        self._clock.process(self._drive(thread, name))

    def _drive(self, thread: GameThread, name: str) -> Generator[simpy.Event, object, None]:
        result = None
        while True:
            self.calls += 1
            self.last_active_us = self._clock.now_us
            try:
                call = thread.send(result)
            except StopIteration:
                self._check_yielded(name, None)
                del self.running[thread]
                return
            if not isinstance(call, Call):
                raise InputError(
                    f"Thread '{name}' yielded {call!r}. Yield only the calls that block: "
                    "wait_frame_event_x, present_x, cpu_update, cpu_render, sleep and an event's wait."
                )
            self._check_yielded(name, call)
            self.running[thread] = (name, call)
            result = yield call

    def _check_yielded(self, name: str, yielded: Call | None) -> None:
        made, self._unyielded = self._unyielded, []
        for call in made:
            if call is not yielded:
                raise InputError(
                    f"Thread '{name}' called {call.name} without `yield`. Put `yield` before it."
                )
        if yielded and not made:
            raise InputError(f"Thread '{name}' yielded an old {yielded.name} call. Make the call again.")

    def describe(self) -> list[str]:
        return [
            f"Thread '{name}' is in {call.name}, waiting for {call.awaited()}."
            for name, call in self.running.values()
            if call
        ]
