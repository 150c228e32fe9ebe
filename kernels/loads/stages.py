"""Makes the loads of a run of frames for a tile of streams (docs/model.md, Workloads).

A stream is one workload on one device. A channel is one of its loads: the five stages, then any fixed
work in a GPU program.
"""

import numpy as np
from numpy.typing import NDArray

from ..compiler.jit import long_pass, routine, rule
from ..compiler.lanes import LANES, Lane, Record, Records, lane, layout
from ..compiler.whole import as_index, as_single, pick, truncate
from ..limits import MAX_STAGE_US
from .draws import counter_of, exp2, f32, random_bits, standard_normal

LOAD_RUN_FRAMES = 256  # a run of loads stays in the L2 cache

# Distributions other than the lognormal are tables of the factor against a standard normal.
TABLE_POINTS = 1025
TABLE_REACH = 6.5

STREAM = layout(
    whole=(
        "workload_cell",  # the workload's part of the cell number
        "device",
        "spike_key",
        "spike_second_key",
        "spike_threshold",  # out of 2**31
        "replay_key",
        "replay_second_key",
        "replay_row",
        "step_every",
        "next_step_frame",
        "stepped",
    ),
    single=("correlation", "innovation", "step_scale", "frame_scale", "spiking"),
)
CHANNEL = layout(
    whole=("key", "second_key", "drawn", "table_start", "capture_column"),  # the last two are -1 where unused
    single=("base_us", "scale", "spike_us", "log2_spread", "log2_shift", "normal", "factor"),
)


@rule
def advance_steps_and_spikes(streams: Record, frame: int) -> None:
    counter = counter_of(frame)
    for i in range(LANES):
        stream = lane(streams, i)
        due = stream.next_step_frame == frame
        stream.stepped ^= due
        stream.next_step_frame += pick(due, stream.step_every, 0)
        stream.frame_scale = pick(stream.stepped != 0, stream.step_scale, f32(1))
        bits = random_bits(counter, stream.spike_key, stream.spike_second_key)
        stream.spiking = pick((bits >> 1) < stream.spike_threshold, f32(1), f32(0))


@rule
def advance_replay(setup: Lane, streams: Record, frame: int, rows: int) -> None:
    """Each block of frames begins at a random row of the capture, which wraps."""
    block_frames = as_index(setup.block_frames)
    if block_frames > 0 and frame % block_frames == 0:
        counter = counter_of(frame // block_frames)
        for i in range(LANES):
            stream = lane(streams, i)
            bits = random_bits(counter, stream.replay_key, stream.replay_second_key)
            stream.replay_row = (as_index(bits >> 1) * rows) >> 31
    else:
        for i in range(LANES):
            stream = lane(streams, i)
            following = stream.replay_row + (frame > 0)
            stream.replay_row = pick(following == rows, 0, following)


@long_pass
def draw_factors(streams: Record, channels: Record, tables: NDArray[np.float32], frame: int) -> None:
    """Correlation acts on the underlying normal, so it leaves each distribution as it is."""
    counter = counter_of(frame)
    for i in range(LANES):
        stream, channel = lane(streams, i), lane(channels, i)
        fresh = standard_normal(random_bits(counter, channel.key, channel.second_key))
        channel.normal = pick(
            frame == 0, fresh, stream.correlation * channel.normal + stream.innovation * fresh
        )
    if lane(channels, 0).table_start < 0:
        for i in range(LANES):
            channel = lane(channels, i)
            channel.factor = exp2(channel.log2_spread * channel.normal + channel.log2_shift)
    else:
        for i in range(LANES):
            channel = lane(channels, i)
            place = (channel.normal + f32(TABLE_REACH)) * f32((TABLE_POINTS - 1) / (2 * TABLE_REACH))
            below = min(max(truncate(place), 0), TABLE_POINTS - 2)
            index = np.uint64(as_index(channel.table_start + below))
            low, high = tables[index], tables[index + np.uint64(1)]
            channel.factor = low + (high - low) * (place - as_single(below))


@routine
def make_loads(
    setup: Lane,
    streams: Record,
    channels: Records,
    sources: tuple[NDArray[np.float32], NDArray[np.int32]],
    loads: Records,
    first_frame: int,
) -> None:
    """Fills `loads[frame - first_frame, channel]`. Runs of frames must come in order."""
    tables, capture_us = sources
    for row in range(len(loads)):
        frame = first_frame + row
        advance_steps_and_spikes(streams, frame)
        if len(capture_us) > 0:
            advance_replay(setup, streams, frame, len(capture_us))
        for index in range(len(channels)):
            rows, out = channels[index], loads[row, index]
            column = as_index(lane(rows, 0).capture_column)
            if column >= 0:
                for i in range(LANES):
                    recorded = capture_us[np.uint64(as_index(lane(streams, i).replay_row)), np.uint64(column)]
                    lane(rows, i).base_us = recorded
            if lane(rows, 0).drawn != 0:
                draw_factors(streams, rows, tables, frame)
            for i in range(LANES):
                stream, channel = lane(streams, i), lane(rows, i)
                usual = channel.base_us * channel.factor * channel.scale * stream.frame_scale
                load = usual + channel.spike_us * stream.spiking
                capped = pick(load < f32(MAX_STAGE_US), load, f32(MAX_STAGE_US))
                lane(out, i).load_us = max(truncate(capped + f32(0.5)), 0)
