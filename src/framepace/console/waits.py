"""Events that threads wait on, and the rules that end a wait."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from framepace.console.clock import Clock, Phase, Timer
from framepace.console.constants import INFINITE, SignaledIndex, Status
from framepace.console.frames import Token
from framepace.console.settings import within
from framepace.console.threads import Call, Threads
from framepace.sweeps.base.errors import InputError


class WaitResult(NamedTuple):
    """What WaitFrameEventX returns.

    Attributes
    ----------
    status
        S_OK, S_FALSE on a timeout, or an error.
    token
        The new frame's token, if the wait gave one.
    signaled_index
        What ended the wait: a `SignaledIndex`, or a position in the list of ancillary events.
    """

    status: Status
    token: Token | None = None
    signaled_index: int = SignaledIndex.NONE


class Event:
    """A Win32-style event, made by `Console.create_event`.

    An auto-reset event is cleared by the wait that it satisfies.
    """

    def __init__(self, waits: "Waits", name: str, manual_reset: bool = False) -> None:
        self._waits = waits
        self.name = name
        self.manual_reset = manual_reset
        self.is_set = False

    def set(self) -> None:
        """SetEvent: set it, which wakes a thread that waits for it."""
        self.is_set = True
        self._waits.notify()

    def reset(self) -> None:
        """ResetEvent: clear it."""
        self.is_set = False

    def wait(self, timeout_ms: float = INFINITE) -> Call:
        """WaitForSingleObject: wait until it is set.

        Parameters
        ----------
        timeout_ms
            The longest wait. 0 polls, and `INFINITE` never times out.

        Returns
        -------
        Call
            Yield it for S_OK, or S_FALSE on a timeout.
        """
        if not within(timeout_ms, 0, float("inf")):
            raise InputError(f"timeout_ms is {timeout_ms!r}. Give 0 or more, or INFINITE.")
        call = self._waits.threads.call("wait", lambda: f"event '{self.name}'")

        def outcome(index: int) -> Status:
            return Status.S_FALSE if index == SignaledIndex.NONE else Status.S_OK

        self._waits.begin(Wait(call, [self], outcome), timeout_ms)
        return call


@dataclass(eq=False)
class Wait:
    """`events` holds the primary event, then the ancillary ones. `outcome` makes the call's result."""

    call: Call
    events: Sequence[Event]
    outcome: Callable[[int], object]
    on_frame_event: bool = False
    wait_all: bool = False
    expires_us: int | None = None
    timer: Timer | None = None

    @property
    def satisfied(self) -> bool:
        return (all if self.wait_all else any)(event.is_set for event in self.events)

    def take_signals(self) -> int | None:
        """The signalled index, or None if the wait is not satisfied."""
        if not self.satisfied:
            return None
        signaled = [event for event in self.events if event.is_set]
        for event in signaled if self.wait_all else signaled[:1]:
            event.is_set = event.manual_reset
        position = self.events.index(signaled[0])
        return position - 1 if position else SignaledIndex.PRIMARY


class Waits:
    """Every wait in progress, served oldest first."""

    def __init__(self, clock: Clock, threads: Threads, *, origins_lapse: bool) -> None:
        # Where no tick can replace a pending origin, a wait for one need not see the instant's tick first.
        self._frame_wait_phase = Phase.FRAME_WAIT if origins_lapse else Phase.GAME
        self._clock = clock
        self.threads = threads
        self._waits: list[Wait] = []

    def owns(self, event: object) -> bool:
        return isinstance(event, Event) and event._waits is self

    def begin(self, wait: Wait, timeout_ms: float) -> None:
        if timeout_ms < INFINITE:
            wait.expires_us = self._clock.now_us + round(timeout_ms * 1000)
            wait.timer = self._clock.at(wait.expires_us, Phase.FRAME_WAIT, self._judge)
        self._waits.append(wait)
        self.notify()

    def notify(self) -> None:
        """Hand-offs between threads happen at once. Frame waits see the rest of the instant first."""
        for wait in list(self._waits):
            if not wait.on_frame_event and (index := wait.take_signals()) is not None:
                self._end(wait, wait.outcome(index))
        if any(wait.satisfied for wait in self._waits):
            self._clock.soon(self._frame_wait_phase, self._serve)

    def abort_frame_waits(self) -> None:
        for wait in list(self._waits):
            if wait.on_frame_event:
                self._end(wait, WaitResult(Status.D3DERR_DEVICEREMOVED))

    def _serve(self) -> None:
        for wait in list(self._waits):
            if (index := wait.take_signals()) is not None:
                self._end(wait, wait.outcome(index))

    def _judge(self) -> None:
        """A signal at the very moment of a timeout wins."""
        self._serve()
        for wait in list(self._waits):
            if wait.expires_us == self._clock.now_us:
                self._end(wait, wait.outcome(SignaledIndex.NONE))

    def _end(self, wait: Wait, result: object) -> None:
        self._waits.remove(wait)
        if wait.timer:
            wait.timer.cancel()
        wait.call.finish(result)
