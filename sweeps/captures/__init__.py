"""Turn a capture from a real game into stage loads that the simulator can replay."""

from .capture import Capture
from .reader import read_capture

__all__ = ["Capture", "read_capture"]
