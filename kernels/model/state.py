"""What the kernels keep. Times are microseconds since a lane's epoch, which moves up as the run goes on."""

from ..compiler.lanes import layout

LONG_AGO = -(2**30)
NEVER = 2**31 - 1

# A schedule is an offset, already rounded to its scanline, with the period in the bits above it.
PERIOD_SHIFT = 20
OFFSET_MASK = (1 << PERIOD_SHIFT) - 1

# What every lane of a run shares.
SETUP = layout(
    whole=(
        "refresh_us",
        "interval_us",
        "lines",
        "max_period",
        "buffers",
        "in_flight",  # the throttle counts frames in flight, not deadlines
        "flips_on_slots",  # full rate, and no lane tears
        "period_varies",
        "lag",  # frame n's request sees frame n - lag
        "statistic",
        "window",
        "frames",  # warm-up included
        "warmup",
        "batch_frames",
        "epoch_mask",  # the epoch moves after frames with these bits all set
        "sample_mask",
        "block_frames",  # 0 replays a capture in order
    ),
    single=("per_refresh", "per_interval", "lines_per_us", "per_line"),
    double=("quantile",),
    lanes=0,
)

# A block of virtual devices.
DEVICE = layout(
    whole=(
        "setting_cell",  # the setting's part of the cell number; -1 pads a block
        "cell",  # where the lane's figures go; -1 for nowhere
        "render_thread",
        "patience_us",  # how long the game waits for an origin before it starts early
        "tear_us",  # how far into a refresh a flip may tear
        "slot_start",
        "earliest_slot_start",
        "schedule",  # in force at slot_start
        "flip_slot_schedule",  # in force in the slot of the last flip
        "free",
        "last_render_start",
        "last_present",
        "last_graphics_end",
        "last_compute_end",
        "next_vblank",  # the first one later than the last flip
        "time_zero",
        "met",  # the earliest offer so far to the GPU wait in hand
        "hung",
        "request_us",
        "request_period",
        "policy_fault",
        "expired_us",
        "window_us",
        "window_carry",
        "one_back_us",
        "two_back_us",
        "missed_frames",
        "late_frames",
        "torn_frames",
        "slot_sharing_frames",
        "latency_max_us",
    ),
    double=(
        "epoch_us",
        "lead_us",
        "window_sum_us",
        "latency_sum_us",
        "latency_square_sum",
        "batch_start_us",
    ),
)

# A frame, for as long as later frames depend on it.
FRAME = layout(
    whole=(
        "origin",
        "done",
        "deadline",
        "flip",
        "clear_slot_start",  # of the first slot that ticks at or after the flip
        "missed",
        "requested",  # a schedule
    )
)

# A frame's way through the pipeline.
STAGES = layout(
    whole=(
        "start",
        "update_end",
        "render_start",
        "render_end",
        "kickoff",
        "present",
        "graphics_start",
        "graphics_end",
        "compute_start",
        "compute_end",
        "torn",
    )
)

LATENCY = layout(whole=("latency_us",))
LOAD = layout(whole=("load_us",))
MARK = layout(whole=("time",))
WAIT_COST = layout(whole=("refill_us", "flush_us"))
WINDOW_ROW = layout(whole=("sample_us", "ordered_us"))
