"""What a column of a capture can mean, whatever its tool calls it."""

from enum import StrEnum, auto

from framepace.kernels.limits import STAGE_KEYS


class Role(StrEnum):
    """A figure for each row. Times are in ms, except in the frame log."""

    # The model's stages, under their keys.
    UPDATE = "cpu_update_ms"
    RENDER = "cpu_render_ms"
    KICKOFF = "kickoff_ms"
    GRAPHICS = "gpu_graphics_ms"
    COMPUTE = "gpu_compute_ms"

    INTERVAL = "interval_ms"  # time since the previous frame
    TIME = "time_ms"  # a running clock, which the intervals must add up to
    FPS = auto()
    GPU_PERCENT = auto()  # utilisation, as the driver samples it

    # PresentMon and the tools built on it. Their clocks are in a unit that varies by version.
    PRESENT_CLOCK = auto()
    START_CLOCK = auto()
    CPU_BUSY = auto()  # wall time outside Present
    IN_PRESENT = auto()
    START_TO_GPU = auto()
    START_TO_DISPLAY = auto()
    GPU_IDLE = auto()  # within the frame
    PRESENT_TO_GPU = auto()
    PRESENT_TO_DONE = auto()
    PRESENT_TO_DISPLAY = auto()
    DISPLAY_INTERVAL = auto()  # 0 or empty for a frame that was never shown
    SYNC_INTERVAL = auto()
    ALLOWS_TEARING = auto()
    MULTIPLIER = auto()  # frames shown for each one rendered

    # Unreal's threads. A critical path is a thread's time with its waits for other threads.
    RHI = auto()
    UPDATE_PATH = auto()
    RENDER_PATH = auto()
    RENDER_WAITS = auto()  # waits for a named task
    RENDER_IDLE = auto()  # all other waits
    RENDER_WORK = auto()  # derived: RENDER without waits

    # The frame log, in whole microseconds.
    LOG_FRAME = "frame"
    LOG_INTERVAL = "interval_us"
    LOG_PERIOD = "period"
    LOG_OFFSET = "offset_us"
    LOG_REQUEST = "request_us"
    LOG_ORIGIN = "origin_us"
    LOG_START = "start_us"
    LOG_PRESENT = "present_us"
    LOG_DONE = "done_us"
    LOG_FLIP = "flip_us"
    LOG_GPU_BUSY = "gpu_busy_us"


class Label(StrEnum):
    """A piece of text for each row."""

    APPLICATION = auto()
    PROCESS = auto()
    SWAP_CHAIN = auto()
    FRAME_TYPE = auto()
    PRESENT_MODE = auto()
    RUN = auto()


STAGES = tuple(map(Role, STAGE_KEYS))
CPU_STAGES = (Role.UPDATE, Role.RENDER, Role.KICKOFF)
GPU_STAGES = (Role.GRAPHICS, Role.COMPUTE)
LOG_COLUMNS = tuple(role for role in Role if role.name.startswith("LOG_"))
