"""Makes the loads of a run of frames (docs/model.md, Workloads).

A channel is one of a frame's loads: the five stages, then any fixed work in a GPU program. Random draws
depend on the device and not on the workload, so they are made once for a tile of devices, and each block of
workloads then shapes them into its own loads.
"""

from typing import NamedTuple

from ..compiler.control import Variable, loop, when
from ..compiler.records import Stored, array_of, per_lane, records_of, rows_of, shared
from ..compiler.vectors import Ints, Longs, Singles, clamp, maximum, minimum, pick
from ..limits import MAX_STAGE_US, STAGE_KEYS, TABLE_POINTS, TABLE_REACH
from .draws import counter_of, exp2, random_bits, standard_normal

# What each pair of a tile's keys is for. Every channel has its own, from FIRST_CHANNEL on.
SPIKES, REPLAY, SPEED, FIRST_CHANNEL = range(4)


class LoadKinds(NamedTuple):
    """Which sources of loads a job has. Only those are compiled."""

    tabulated: bool
    replayed: bool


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
    has_spikes = shared(Ints)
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
    # These have a row for each frame of a run, then each channel.
    normals = rows_of(Singles)
    recorded_us = rows_of(Singles)
    loads_us = rows_of(Ints)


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

    with when(loads.has_spikes != 0):
        keys = keys_for(SPIKES)
        for frame in loop(first, end):
            loads.spike_draws[frame - first] = _bits(counter_of(frame), keys) >> 1
    if kinds.replayed:
        _follow_capture(loads, keys_for(REPLAY), first, end)
    for channel in loop(0, loads.channel_count):
        source, keys = loads.sources[channel].constant(), keys_for(FIRST_CHANNEL + channel)
        with when(source.drawn != 0):
            for row in loop(0, end - first):
                normal = standard_normal(_bits(counter_of(first + row), keys))
                loads.normals[row * loads.channel_count + channel] = normal
        if kinds.replayed:
            with when(source.capture_column >= 0):
                column_us = loads.capture_us.onward(source.capture_column)
                for row in loop(0, end - first):
                    recorded_us = column_us[loads.replay_rows[row] * len(STAGE_KEYS)]
                    loads.recorded_us[row * loads.channel_count + channel] = recorded_us.to(Singles)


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


def _factor(
    loads: Loads, kinds: LoadKinds, source: ChannelSource, channel: Channel, normal: Singles
) -> Singles:
    """Distributions other than the lognormal are tables of the factor against a standard normal."""
    factor = Variable(exp2(channel.log2_spread * normal + channel.log2_shift))
    if kinds.tabulated:
        with when(source.tabulated != 0):
            place = (normal + TABLE_REACH) * ((TABLE_POINTS - 1) / (2 * TABLE_REACH))
            below = clamp(place.to(Ints), 0, TABLE_POINTS - 2)
            low, high = (loads.tables[channel.table_start + below + step] for step in (0, 1))
            factor.value = low + (high - low) * (place - below.to(Singles))
    return factor.value


def shape(loads: Loads, kinds: LoadKinds, tile: Ints, block: Ints, first: Ints, end: Ints) -> None:
    """Fills `loads.loads_us` for a block of workloads, from the draws of the same run."""
    _steps_and_spikes(loads, loads.workloads[block], first, end)
    workload = loads.workloads[block].constant()
    for index in loop(0, loads.channel_count):
        source, stored = loads.sources[index].constant(), loads.channels[block * loads.channel_count + index]
        channel = stored.constant()
        scale = loads.scales[(tile * loads.workload_blocks + block) * loads.channel_count + index]
        normal = Variable(channel.normal)
        for row in loop(0, end - first):
            place = row * loads.channel_count + index
            usual_us = Variable(channel.base_us)
            if kinds.replayed:
                usual_us.value = pick(source.capture_column >= 0, loads.recorded_us[place], channel.base_us)
            with when(source.drawn != 0):
                # Correlation acts on the underlying normal, so it leaves each distribution as it is.
                fresh = loads.normals[place]
                correlated = workload.correlation * normal.value + workload.innovation * fresh
                normal.value = pick(first + row == 0, fresh, correlated)
                usual_us.value *= _factor(loads, kinds, source, channel, normal.value)
            load_us = usual_us.value * scale * loads.step_scales[row] + channel.spike_us * loads.spiking[row]
            loads.loads_us[place] = maximum((minimum(MAX_STAGE_US, load_us) + 0.5).to(Ints), 0)
        stored.normal = normal.value
