"""A virtual console: write a frame loop against the frame API, and run it in virtual time."""

from framepace.console.constants import (
    CACHES,
    INFINITE,
    Compare,
    Engine,
    FrameEvent,
    ScheduleFlag,
    SignaledIndex,
    Status,
    WaitFlag,
)
from framepace.console.device import Console, StatisticsResult
from framepace.console.frames import FrameStatistics, Token
from framepace.console.machine import DeadlockError
from framepace.console.queues import Queue
from framepace.console.resolution import Resolution
from framepace.console.settings import Display, GpuCosts
from framepace.console.standard_game import run_standard_game
from framepace.console.studies import trace
from framepace.console.threads import GameThread
from framepace.console.waits import Event, WaitResult

__all__ = [
    "CACHES",
    "INFINITE",
    "Compare",
    "Console",
    "DeadlockError",
    "Display",
    "Engine",
    "Event",
    "FrameEvent",
    "FrameStatistics",
    "GameThread",
    "GpuCosts",
    "Queue",
    "Resolution",
    "ScheduleFlag",
    "SignaledIndex",
    "StatisticsResult",
    "Status",
    "Token",
    "WaitFlag",
    "WaitResult",
    "run_standard_game",
    "trace",
]
