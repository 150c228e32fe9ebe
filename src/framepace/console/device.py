"""The virtual console's public calls."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from framepace.console.arguments import UNKNOWN_TOKEN, schedule_problem, wait_problem
from framepace.console.commands import EndFrame
from framepace.console.constants import (
    INFINITE,
    FrameEvent,
    ScheduleFlag,
    SignaledIndex,
    Status,
    WaitFlag,
)
from framepace.console.frames import FrameStatistics, Token, log_of
from framepace.console.machine import Machine
from framepace.console.queues import MAX_WORK_US, Queue
from framepace.console.schedule import Entry, Timing
from framepace.console.settings import Display, GpuCosts, rounded, within
from framepace.console.threads import Call, GameThread
from framepace.console.waits import Event, Wait, WaitResult
from framepace.kernels.limits import MAX_INTERVAL_US, MAX_PERIOD
from framepace.sweeps.base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

INTERVAL_TOLERANCE = 0.002


class StatisticsResult(NamedTuple):
    """What GetFrameStatisticsX returns. There are statistics only with S_OK."""

    status: Status
    statistics: FrameStatistics | None = None


class Console:
    """One device in virtual time. Game threads are generators, and yield the calls that block.

    Parameters
    ----------
    display
        The display and swap chain. The default is a fixed 60 Hz.
    costs
        What GPU waits cost. The default is nothing.

    Attributes
    ----------
    direct : Queue
        The GPU's direct queue.
    compute : Queue
        The GPU's compute queue.
    """

    def __init__(self, display: Display | None = None, costs: GpuCosts | None = None) -> None:
        self._machine = machine = Machine(display or Display())
        self.direct, self.compute = (Queue(machine.gpu, q, costs or GpuCosts()) for q in machine.gpu.queues)

    @property
    def now_us(self) -> int:
        """The virtual time."""
        return self._machine.clock.now_us

    @property
    def interval_us(self) -> int:
        """The frame interval last set, as a whole number of refreshes; 0 before any."""
        return self._machine.interval_us

    @property
    def pixel_share(self) -> float:
        """The resolution of the frames presented from now on. It is recorded, and changes no timing."""
        return 1.0 if self._machine.pixel_share is None else self._machine.pixel_share

    @pixel_share.setter
    def pixel_share(self, share: float) -> None:
        if not within(share, 0, 1):
            raise InputError(f"pixel_share is {share!r}. Give a number from 0 to 1.")
        self._machine.pixel_share = float(share)

    @property
    def hung(self) -> bool:
        """Whether the next frame to flip stands at a GPU wait that nothing queued can satisfy."""
        return self._machine.gpu.hung

    @property
    def last_error(self) -> str | None:
        """Why the latest E_INVALIDARG was returned."""
        return self._machine.last_error

    def spawn(self, thread: GameThread, name: str | None = None) -> None:
        """Start a game thread, before a run or from another thread.

        Parameters
        ----------
        thread
            A generator that yields the console's blocking calls.
        name
            What deadlock reports call it.
        """
        self._machine.threads.spawn(thread, name)

    def run(
        self,
        *threads: GameThread,
        frames: int | None = None,
        max_stall_s: float = 120,
        max_calls: int = 200_000,
    ) -> "xr.Dataset":
        """Run until `frames` have flipped in all, or every thread has ended, and return the trace.

        Parameters
        ----------
        *threads
            Game threads to start first.
        frames
            Counted from the start, so that a later call can go on.
        max_stall_s
            How many virtual seconds may go by with no flip and no GPU work.
        max_calls
            How many blocking calls may go by with no flip.

        Returns
        -------
        xarray.Dataset
            Along `frame`, as `framepace.trace` gives it.

        Raises
        ------
        DeadlockError
            If nothing can move, or a limit is reached.
        """
        frames = None if frames is None else rounded("frames", frames, 1, 2**31)
        for thread in threads:
            self.spawn(thread)
        self._machine.run(frames, max_stall_s, max_calls)
        return self.trace()

    def trace(self) -> "xr.Dataset":
        """The frames that have flipped so far, as `framepace.trace` gives them."""
        return self._machine.trace()

    def frame_log(self) -> "pd.DataFrame":
        """The frames that have flipped so far, as the log that `framepace validate` reads.

        Returns
        -------
        pandas.DataFrame
            A row for each frame. Save it with `to_csv(path, index=False)`.
        """
        return log_of(self._machine.chain.flipped)

    def deadline_us(self, token: Token) -> int | None:
        """When a frame is due on screen.

        Parameters
        ----------
        token
            The frame's token.

        Returns
        -------
        int or None
            The deadline, or None for a frame that started early and whose origin is still to come.
        """
        frame = self._machine.chain.find(token)
        return frame.tick.deadline_us if frame and frame.tick else None

    def create_event(self, name: str = "unnamed", *, manual_reset: bool = False) -> Event:
        """CreateEvent: make an event that threads can set and wait for.

        Parameters
        ----------
        name
            What deadlock reports call it.
        manual_reset
            Whether it stays set until `reset`. Otherwise the wait that it satisfies clears it.

        Returns
        -------
        Event
            The event, not yet set.
        """
        return Event(self._machine.waits, name, manual_reset)

    def sleep(self, duration_us: float) -> Call:
        """Let time pass, without showing it in the trace.

        Parameters
        ----------
        duration_us
            How long.

        Returns
        -------
        Call
            Yield it to make the call.
        """
        return self._spend("sleep", rounded("duration_us", duration_us, 0, MAX_WORK_US))

    def cpu_update(self, token: Token, duration_us: float) -> Call:
        """Spend CPU time that the trace shows as the frame's update stage.

        Parameters
        ----------
        token
            The frame that the work belongs to.
        duration_us
            How long it takes.

        Returns
        -------
        Call
            Yield it to make the call.
        """
        return self._cpu_stage("update", token, duration_us)

    def cpu_render(self, token: Token, duration_us: float) -> Call:
        """Spend CPU time that the trace shows as the frame's render stage.

        Parameters
        ----------
        token
            The frame that the work belongs to.
        duration_us
            How long it takes.

        Returns
        -------
        Call
            Yield it to make the call.
        """
        return self._cpu_stage("render", token, duration_us)

    def set_frame_interval_x(self, length_us: float, period: int = 1) -> Status:
        """SetFrameIntervalX. A change travels with the next present; schedule the events again after it.

        Parameters
        ----------
        length_us
            The frame interval. It must be within 0.2 % of a whole number of refreshes, and is rounded to
            that.
        period
            Intervals from a frame's origin slot to its deadline, 1 to 7.

        Returns
        -------
        Status
            S_OK, or E_INVALIDARG with the reason in `last_error`.
        """
        machine, refresh_us = self._machine, self._machine.display.refresh_us
        usable = within(length_us, 1, 2 * MAX_INTERVAL_US)
        interval_us = round(length_us / refresh_us) * refresh_us if usable else 0
        if not 0 < interval_us <= MAX_INTERVAL_US or abs(length_us / interval_us - 1) > INTERVAL_TOLERANCE:
            problem = f"the length must be a multiple of the refresh period, {refresh_us} us, up to 1 s."
            return self._invalid("set_frame_interval_x", problem)
        if period not in range(1, MAX_PERIOD + 1):
            return self._invalid("set_frame_interval_x", f"the period must be 1 to {MAX_PERIOD}.")
        machine.schedule.set_timing(Timing(interval_us, int(period)))
        if not machine.schedule.entries:
            machine.signals.stop()
        return Status.S_OK

    def schedule_frame_event_x(
        self,
        kind: str,
        offset_us: float = 0,
        *,
        ancillary: Sequence[Event] = (),
        flags: ScheduleFlag = ScheduleFlag.NONE,
    ) -> Status:
        """ScheduleFrameEventX. A first schedule applies at once, a later one with the next present.

        Parameters
        ----------
        kind
            A `FrameEvent`, or its name in lower case.
        offset_us
            How far into the interval the event occurs. Only the origin takes an offset.
        ancillary
            Up to 7 events that are set each time it occurs.
        flags
            `ScheduleFlag.DISABLE_SIGNAL` turns off an event other than the origin.

        Returns
        -------
        Status
            S_OK, or E_INVALIDARG with the reason in `last_error`.
        """
        problem = schedule_problem(self._machine, kind, offset_us, ancillary, flags)
        if problem:
            return self._invalid("schedule_frame_event_x", problem)
        entry = None if flags else Entry(round(offset_us), tuple(ancillary))
        if self._machine.schedule.set_entry(FrameEvent(kind), entry):
            self._machine.signals.start(FrameEvent(kind))
        return Status.S_OK

    def wait_frame_event_x(
        self,
        kind: str,
        timeout_ms: float = INFINITE,
        *,
        ancillary: Sequence[Event] = (),
        flags: WaitFlag = WaitFlag.NONE,
        token: Token | None = None,
    ) -> Call:
        """WaitFrameEventX: wait for a scheduled event.

        Parameters
        ----------
        kind
            A `FrameEvent`, or its name in lower case.
        timeout_ms
            The longest wait, which may have a fraction. 0 polls, and `INFINITE` never times out.
        ancillary
            Up to 63 other events, any of which ends the wait.
        flags
            `WaitFlag.WAIT_ALL` waits for every event. `WaitFlag.PROCESS_TOKEN_ON_TIMEOUT` gives a token even
            on a timeout, so that the frame can start early.
        token
            The current frame's token. A wait for the origin takes none, and every other wait needs one.

        Returns
        -------
        Call
            Yield it for a `WaitResult`: `(status, token, signaled_index)`.
        """
        machine = self._machine

        def awaited() -> str:
            names = [machine.describe_event(FrameEvent(kind)), *(f"event '{e.name}'" for e in ancillary)]
            return (" and " if flags & WaitFlag.WAIT_ALL else " or ").join(names)

        call = machine.threads.call("wait_frame_event_x", awaited)
        if problem := wait_problem(machine, kind, timeout_ms, ancillary, flags, token):
            call.awaited = lambda: "nothing, as its arguments are invalid"
            call.finish(WaitResult(self._invalid(call.name, problem), token))
            return call

        def outcome(index: int) -> WaitResult:
            status = Status.S_FALSE if index == SignaledIndex.NONE else Status.S_OK
            if kind != FrameEvent.ORIGIN:
                return WaitResult(status, token, index)
            if status is Status.S_FALSE and machine.gpu.hung and machine.signals.slots.throttled():
                return WaitResult(Status.D3DERR_DEVICEREMOVED)
            early = status is Status.S_FALSE and flags & WaitFlag.PROCESS_TOKEN_ON_TIMEOUT
            issued = machine.signals.take_token() if early or index == SignaledIndex.PRIMARY else None
            return WaitResult(status, issued, index)

        events = [machine.signals.events[FrameEvent(kind)], *ancillary]
        wait = Wait(call, events, outcome, on_frame_event=True, wait_all=bool(flags & WaitFlag.WAIT_ALL))
        machine.waits.begin(wait, timeout_ms)
        return call

    def present_x(self, token: Token) -> Call:
        """PresentX: end the frame on both queues. A frame that started early blocks until its origin.

        Parameters
        ----------
        token
            The frame's token. Frames are presented once each, in order.

        Returns
        -------
        Call
            Yield it for a `Status`.
        """
        machine, chain = self._machine, self._machine.chain
        call = machine.threads.call("present_x", lambda: machine.describe_event(FrameEvent.ORIGIN))
        frame = chain.find(token)
        if frame is None:
            call.finish(self._invalid(call.name, UNKNOWN_TOKEN))
        elif token.frame != chain.presented:
            problem = f"frames are presented once and in order: {chain.presented} is next, not {token.frame}."
            call.finish(self._invalid(call.name, problem))
        else:
            for queue in machine.gpu.queues:
                queue.submit(EndFrame())
            chain.present(frame, call, self.pixel_share)
        return call

    def get_frame_statistics_x(self, token: Token) -> StatisticsResult:
        """GetFrameStatisticsX: what is known about a frame.

        Parameters
        ----------
        token
            The frame's token.

        Returns
        -------
        StatisticsResult
            `(S_OK, statistics)`, or `(S_FALSE, None)` until the frame has flipped.
        """
        chain = self._machine.chain
        if chain.find(token) is None:
            return StatisticsResult(self._invalid("get_frame_statistics_x", UNKNOWN_TOKEN))
        if token.frame >= len(chain.flipped):
            return StatisticsResult(Status.S_FALSE)
        return StatisticsResult(Status.S_OK, chain.flipped[token.frame])

    def suspend_x(self) -> Status:
        """SuspendX. Unschedules every event, and ends frame waits in progress with D3DERR_DEVICEREMOVED."""
        machine = self._machine
        machine.suspended = True
        machine.schedule.clear()
        machine.signals.stop()
        machine.waits.abort_frame_waits()
        return Status.S_OK

    def resume_x(self) -> Status:
        """ResumeX. Schedule the events again after it."""
        self._machine.suspended = False
        return Status.S_OK

    def _spend(self, name: str, duration_us: int) -> Call:
        call = self._machine.threads.call(name)
        call.finish(after_us=duration_us)
        return call

    def _cpu_stage(self, stage: str, token: Token, duration_us: float) -> Call:
        frame = self._machine.chain.find(token)
        if frame is None:
            cause = f" The last E_INVALIDARG was from {self.last_error}" if self.last_error else ""
            raise InputError(f"cpu_{stage} got {token!r}: {UNKNOWN_TOKEN} Check the wait's status.{cause}")
        duration_us = rounded("duration_us", duration_us, 0, MAX_WORK_US)
        start_us = frame.stages[stage][0] if stage in frame.stages else self.now_us
        frame.stages[stage] = (start_us, self.now_us + duration_us)
        return self._spend(f"cpu_{stage}", duration_us)

    def _invalid(self, call_name: str, problem: str) -> Status:
        self._machine.last_error = f"{call_name}: {problem}"
        return Status.E_INVALIDARG
