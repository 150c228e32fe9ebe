"""The return codes, flags and limits of the frame API."""

from enum import Enum, IntEnum, IntFlag, StrEnum

INFINITE = 0xFFFF_FFFF
"""A timeout that never ends."""
MAX_SIGNAL_EVENTS = 7
MAX_WAIT_EVENTS = 63
CACHES = ("shader", "texture", "l2", "color", "depth")
"""The caches that WaitX can flush."""


class Status(Enum):
    """An HRESULT. Compare it with `is`: S_FALSE is a success code too."""

    S_OK = 0
    S_FALSE = 1
    E_INVALIDARG = 0x8007_0057
    D3DERR_DEVICEREMOVED = 0x8876_0870


class FrameEvent(StrEnum):
    """What can be scheduled and waited for. Only the origin paces the game; the others notify."""

    ORIGIN = "origin"
    VBLANK = "vblank"
    FLIP = "flip"


class ScheduleFlag(IntFlag):
    """The flags of ScheduleFrameEventX."""

    NONE = 0
    DISABLE_SIGNAL = 1


class WaitFlag(IntFlag):
    """The flags of WaitFrameEventX."""

    NONE = 0
    WAIT_ALL = 1
    PROCESS_TOKEN_ON_TIMEOUT = 2


class SignaledIndex(IntEnum):
    """What ended a wait, when it was not an ancillary event."""

    NONE = -1
    PRIMARY = -2


class Engine(StrEnum):
    """Parts of the command processor: micro-engine, pre-fetch parser and constant engine."""

    ME = "me"
    PFP = "pfp"
    CE = "ce"


class Compare(StrEnum):
    """The eight D3D12 comparisons, for Wait32BitValueX."""

    NEVER = "never"
    LESS = "less"
    EQUAL = "equal"
    LESS_EQUAL = "less_equal"
    GREATER = "greater"
    NOT_EQUAL = "not_equal"
    GREATER_EQUAL = "greater_equal"
    ALWAYS = "always"
