"""Turn a capture from a real game into stage loads that the simulator can replay."""

from .capture import Capture
from .logged import FrameLog, LoggedSchedule
from .reader import CaptureOptions, read_capture

__all__ = ["Capture", "CaptureOptions", "FrameLog", "LoggedSchedule", "read_capture"]
