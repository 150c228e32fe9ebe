"""Turn a capture from a real game into stage loads that the simulator can replay."""

from framepace.sweeps.captures.capture import Capture
from framepace.sweeps.captures.reader import read_capture

__all__ = ["Capture", "read_capture"]
