"""The ranges inside which the kernels' 32-bit times are exact. Imports nothing, so it is free to load."""

STAGE_KEYS = ("cpu_update_ms", "cpu_render_ms", "kickoff_ms", "gpu_graphics_ms", "gpu_compute_ms")

UPDATE, RENDER, KICKOFF, GRAPHICS, COMPUTE = range(len(STAGE_KEYS))

SHARE_BITS = 10
FULL_SHARE = 1 << SHARE_BITS  # pixel shares are whole 1024ths

# A distribution's table has this many points, from -TABLE_REACH to TABLE_REACH standard deviations.
TABLE_POINTS = 1025
TABLE_REACH = 6.5

LANES = 64  # the most devices that step together, so a multiple of it wastes none on any processor

MAX_STAGE_US = 1_000_000
MAX_INTERVAL_US = 1_002_000  # 1 fps, on a refresh period that was rounded up
MIN_REFRESH_US = 1_000
MAX_LINES = 20_000
MAX_PERIOD = 7
MAX_LEAD_US = MAX_PERIOD * MAX_INTERVAL_US
MAX_BUFFERS = 16
MAX_WINDOW = 4_096
MAX_GPU_COMMANDS = 64  # on each queue
MAX_GPU_COST_US = 50_000
MAX_GPU_FRAMES = 10_000_000
