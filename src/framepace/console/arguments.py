"""Why a schedule or a wait returns E_INVALIDARG. Each function gives the reason, or None."""

from collections.abc import Sequence
from enum import IntFlag
from math import inf

from framepace.console.constants import MAX_SIGNAL_EVENTS, MAX_WAIT_EVENTS, FrameEvent, ScheduleFlag, WaitFlag
from framepace.console.machine import Machine
from framepace.console.settings import within

UNKNOWN_TOKEN = "the token must be one that an origin wait returned."


def schedule_problem(
    machine: Machine, kind: str, offset_us: float, ancillary: object, flags: int
) -> str | None:
    if problem := _common_problem(machine, kind, ancillary, MAX_SIGNAL_EVENTS, flags, ScheduleFlag):
        return problem
    if not machine.interval_us:
        return "call set_frame_interval_x first."
    if machine.suspended:
        return "the console is suspended; call resume_x first."
    if kind != FrameEvent.ORIGIN:
        return None if offset_us == 0 else f"the {kind} event takes no offset."
    if flags:
        return "the origin cannot be disabled."
    if not within(offset_us, 0, machine.interval_us - 1):
        return f"the offset is {offset_us!r}, and must be from 0 to {machine.interval_us - 1} us."
    return None


def wait_problem(
    machine: Machine, kind: str, timeout_ms: float, ancillary: object, flags: int, token: object
) -> str | None:
    if problem := _common_problem(machine, kind, ancillary, MAX_WAIT_EVENTS, flags, WaitFlag):
        return problem
    if not within(timeout_ms, 0, inf):
        return "the timeout must be 0 or more, or INFINITE."
    if not machine.schedule.can_wait_for(FrameEvent(kind)):
        return f"the {kind} is not scheduled; schedule it, and again after a new interval, period or resume."
    if kind == FrameEvent.ORIGIN:
        return None if token is None else "an origin wait takes no token."
    return None if machine.chain.find(token) else UNKNOWN_TOKEN


def _common_problem(
    machine: Machine, kind: str, ancillary: object, limit: int, flags: int, flag_type: type[IntFlag]
) -> str | None:
    if kind not in list(FrameEvent):
        return f"the event type is {kind!r}, and must be one of {', '.join(FrameEvent)}."
    if not isinstance(ancillary, Sequence) or not all(map(machine.waits.owns, ancillary)):
        return "ancillary must be a list of events from this console's create_event."
    if len(ancillary) > limit:
        return f"there are {len(ancillary)} ancillary events, and the limit is {limit}."
    if type(flags) not in (int, flag_type) or int(flags) & ~sum(flag_type):
        return f"flags must be made of {flag_type.__name__} members."
    return None
