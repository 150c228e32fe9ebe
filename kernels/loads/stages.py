"""Makes the loads of a run of frames (docs/model.md, Workloads).

A channel is one of a frame's loads: the five stages, then any fixed work in a GPU program. Random draws
depend on the device and not on the workload, so they are made once for a tile of devices, and each block of
workloads then shapes them into its own loads.

The work is done in several short passes, since a processor can overlap many short chains of dependent steps
but only a few long ones.
"""

from typing import NamedTuple

from ..compiler.control import Variable, loop, when
from ..compiler.memory import Rows
from ..compiler.records import Stored, array_of, per_lane, records_of, rows_of, shared
from ..compiler.vectors import Ints, Longs, Singles, clamp, maximum, minimum, pick
from ..limits import MAX_STAGE_US, STAGE_KEYS, TABLE_POINTS, TABLE_REACH
from .draws import counter_of, exp2, normal_at, random_bits, tail_depth

# What each pair of a tile's keys is for. Every channel has its own, from FIRST_CHANNEL on.
SPIKES, REPLAY, SPEED, FIRST_CHANNEL = range(4)


class LoadKinds(NamedTuple):
    """Which sources of loads a job has. Only those are compiled."""

    tabulated: bool
    replayed: bool
    eventful: bool  # there is correlation, or spikes or steps


class Keys(Stored):
    first = per_lane(Ints)
    second = per_lane(Ints)


class ChannelSource(Stored):
    drawn = shared(Ints)  # whether any workload has jitter in it
    tabulated = shared(Ints)
    capture_column = shared(Ints)  # or -1


class Workload(Stored):
    spike_threshold = per_lane(Ints)  # out of 2**31
    first_step_frame = per_lane(Ints)
    step_every = per_lane(Ints)
    step_scale = per_lane(Singles)
    correlation = per_lane(Singles)
    innovation = per_lane(Singles)
    # These two change as the frames go by.
    next_step_frame = per_lane(Ints)
    stepped = per_lane(Ints)


class Channel(Stored):
    base_us = per_lane(Singles)
    spike_us = per_lane(Singles)
    log2_spread = per_lane(Singles)
    log2_shift = per_lane(Singles)
    table_start = per_lane(Ints)
    normal = per_lane(Singles)  # the last frame's


class Loads(Stored):
    """The sources of a job's loads, and room to work in."""

    channel_count = shared(Ints)
    workload_blocks = shared(Ints)
    run_frames = shared(Ints)  # the most in a run
    block_frames = shared(Ints)  # 0 replays a capture in order
    capture_frames = shared(Ints)
    capture_us = array_of(Ints)  # by frame, then stage
    tables = array_of(Singles)
    keys = records_of(Keys)  # by tile, then purpose
    sources = records_of(ChannelSource)
    workloads = records_of(Workload)
    channels = records_of(Channel)  # by block of workloads, then channel
    scales = rows_of(Singles)  # by tile, block of workloads, then channel

    replay_row = rows_of(Ints)  # one row: where the last frame was in the capture
    # These have a row for each frame of a run.
    replay_rows = rows_of(Ints)
    spike_draws = rows_of(Ints)
    spiking = rows_of(Singles)
    step_scales = rows_of(Singles)
    counters = array_of(Ints)
    bits = rows_of(Ints)
    factors = rows_of(Singles)
    # These are by channel, then frame of a run.
    normals = rows_of(Singles)
    recorded_us = rows_of(Singles)

    loads_us = rows_of(Ints)  # by frame of a run, then channel


def _bits(counter: Ints, keys: Keys) -> Ints:
    return random_bits(counter, keys.first, keys.second)


def _follow_capture(loads: Loads, keys: Keys, first: Ints, end: Ints) -> None:
    """Each block of frames begins at a random row of the capture, which wraps."""
    row = Variable(pick(first == 0, -1, loads.replay_row[0]))
    block_frames = maximum(loads.block_frames, 1)
    for frame in loop(first, end):
        row.value = pick(row.value + 1 == loads.capture_frames, 0, row.value + 1)
        with when((loads.block_frames > 0) & (frame % block_frames == 0)):
            share = (_bits(counter_of(frame // block_frames), keys) >> 1).to(Longs)
            row.value = (share * loads.capture_frames.to(Longs) >> 31).to(Ints)
        loads.replay_rows[frame - first] = row.value
    loads.replay_row[0] = row.value


def draw(loads: Loads, kinds: LoadKinds, tile: Ints, first: Ints, end: Ints) -> None:
    """Makes a tile's draws for a run of frames. Runs must come in order."""

    def keys_for(purpose: Ints | int) -> Keys:
        return loads.keys[tile * (FIRST_CHANNEL + loads.channel_count) + purpose].constant()

    for row in loop(0, end - first):
        loads.counters[row] = counter_of(first + row)
    if kinds.eventful:
        keys = keys_for(SPIKES)
        for row in loop(0, end - first):
            loads.spike_draws[row] = _bits(loads.counters[row], keys) >> 1
    if kinds.replayed:
        _follow_capture(loads, keys_for(REPLAY), first, end)
    for channel in loop(0, loads.channel_count):
        source, keys = loads.sources[channel].constant(), keys_for(FIRST_CHANNEL + channel)
        normals = loads.normals.onward(channel * loads.run_frames)
        with when(source.drawn != 0):
            for row in loop(0, end - first):
                loads.bits[row] = _bits(loads.counters[row], keys)
            for row in loop(0, end - first):
                normals[row] = tail_depth(loads.bits[row])
            for row in loop(0, end - first):
                normals[row] = normal_at(normals[row], loads.bits[row])
        if kinds.replayed:
            with when(source.capture_column >= 0):
                column_us = loads.capture_us.onward(source.capture_column)
                for row in loop(0, end - first):
                    recorded_us = column_us[loads.replay_rows[row] * len(STAGE_KEYS)]
                    loads.recorded_us[channel * loads.run_frames + row] = recorded_us.to(Singles)


def _steps_and_spikes(loads: Loads, workload: Workload, first: Ints, end: Ints) -> None:
    given = workload.constant()
    next_step_frame = Variable(pick(first == 0, given.first_step_frame, given.next_step_frame))
    stepped = Variable(pick(first == 0, 0, given.stepped))
    for row in loop(0, end - first):
        due = next_step_frame.value == first + row
        stepped.value ^= due.to(Ints)
        next_step_frame.value += pick(due, given.step_every, 0)
        loads.step_scales[row] = pick(stepped.value != 0, given.step_scale, 1)
        loads.spiking[row] = (loads.spike_draws[row] < given.spike_threshold).to(Singles)
    workload.next_step_frame, workload.stepped = next_step_frame.value, stepped.value


def _correlate(
    workload: Workload, channel: Channel, fresh: Rows[Singles], out: Rows[Singles], first: Ints, end: Ints
) -> None:
    """Correlation acts on the underlying normal, so it leaves each distribution as it is."""
    given, normal = workload.constant(), Variable(channel.normal)
    for row in loop(0, end - first):
        correlated = given.correlation * normal.value + given.innovation * fresh[row]
        out[row] = normal.value = pick(first + row == 0, fresh[row], correlated)
    channel.normal = normal.value


def _fill_factors(
    loads: Loads,
    kinds: LoadKinds,
    source: ChannelSource,
    channel: Channel,
    normals: Rows[Singles],
    rows: Ints,
) -> None:
    with when(source.tabulated == 0):
        for row in loop(0, rows):
            loads.factors[row] = exp2(channel.log2_spread * normals[row] + channel.log2_shift)
    if kinds.tabulated:  # other distributions are tables of the factor against a standard normal
        with when(source.tabulated != 0):
            for row in loop(0, rows):
                place = (normals[row] + TABLE_REACH) * ((TABLE_POINTS - 1) / (2 * TABLE_REACH))
                below = clamp(place.to(Ints), 0, TABLE_POINTS - 2)
                low, high = (loads.tables[channel.table_start + below + step] for step in (0, 1))
                loads.factors[row] = low + (high - low) * (place - below.to(Singles))


def shape(loads: Loads, kinds: LoadKinds, tile: Ints, block: Ints, first: Ints, end: Ints) -> None:
    """Fills `loads.loads_us` for a block of workloads, from the draws of the same run."""
    if kinds.eventful:
        _steps_and_spikes(loads, loads.workloads[block], first, end)
    for index in loop(0, loads.channel_count):
        source, stored = loads.sources[index].constant(), loads.channels[block * loads.channel_count + index]
        channel, normals = stored.constant(), loads.normals.onward(index * loads.run_frames)
        with when(source.drawn != 0):
            if kinds.eventful:
                _correlate(loads.workloads[block], stored, normals, loads.factors, first, end)
            _fill_factors(
                loads, kinds, source, channel, loads.factors if kinds.eventful else normals, end - first
            )
        scale = loads.scales[(tile * loads.workload_blocks + block) * loads.channel_count + index]
        for row in loop(0, end - first):
            base_us = channel.base_us
            if kinds.replayed:
                base_us = pick(
                    source.capture_column >= 0, loads.recorded_us[index * loads.run_frames + row], base_us
                )
            load_us = base_us * pick(source.drawn != 0, loads.factors[row], 1) * scale
            if kinds.eventful:
                load_us = load_us * loads.step_scales[row] + channel.spike_us * loads.spiking[row]
            rounded_us = (minimum(MAX_STAGE_US, load_us) + 0.5).to(Ints)
            loads.loads_us[row * loads.channel_count + index] = maximum(rounded_us, 0)
