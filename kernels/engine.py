"""The compiled entry point: every setting against every stream, a tile of streams at a time.

A tile's loads are made for a run of frames and then used by all the blocks of settings while they are
still in the cache. That sharing is where most of the speed comes from.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiler.jit import entry_point, routine, rule
from .compiler.lanes import LANES, Lane, Record, Records, lane
from .compiler.whole import as_double, as_index, pick
from .loads.stages import make_loads
from .model.display import make_schedule
from .model.gpu_program import Program
from .model.origin import attach_requests, frame_at, take_slot
from .model.step import move_epoch, step, step_flip, step_until_done
from .policies.policy_pass import call_pass
from .policies.windows import clear_window, slide_window
from .recorder import record_frame
from .tally import (
    add_latencies,
    close_batch,
    group_samples,
    retire_hung,
)


class Blocks(NamedTuple):
    """The devices under way. The first axis of each array is the block."""

    initial: Records  # DEVICE, with the settings filled in
    devices: Records
    history: Records
    windows: Records
    parameters: NDArray[np.float64]
    states: NDArray[np.float64]
    marks: Records
    wait_costs: Records
    program: Program  # the same for all


class Tiles(NamedTuple):
    """The streams. The first axis of `streams` and `channels` is the tile."""

    streams: Records
    channels: Records
    tables: NDArray[np.float32]
    capture_us: NDArray[np.int32]
    loads: Records  # room for a run of frames


class Outputs(NamedTuple):
    limbs: NDArray[np.int64]
    latency_max_us: NDArray[np.int32]
    histogram: NDArray[np.int32]
    sample_members: NDArray[np.int64]
    stages: Records
    latencies: Records  # room for a few frames
    trace: NDArray[np.int64]  # lane 0's frames; empty in a sweep
    stop: NDArray[np.bool_]  # another thread sets this to end the run


@routine
def _start_block(setup: Lane, devices: Record, history: Records, streams: Record) -> None:
    for i in range(LANES):
        device = lane(devices, i)
        device.cell = pick(device.setting_cell < 0, -1, device.setting_cell + lane(streams, i).workload_cell)
        period = device.request_period
        schedule = make_schedule(setup, device.request_us, period)
        device.flip_slot_schedule = schedule
        device.slot_start = 0 - setup.interval_us
        device.lead_us = as_double(period * setup.interval_us - device.request_us)
        # Frame 0 is missed if it is late, as though a frame had flipped an interval before its deadline.
        device.batch_start_us = as_double((period - 1) * setup.interval_us)
    for index in range(len(history)):
        for i in range(LANES):
            device, past = lane(devices, i), lane(history[index], i)
            past.requested = device.flip_slot_schedule
            past.flip = (device.request_period - 1) * setup.interval_us
            past.deadline = past.clear_slot_start = 0


@rule
def _run_block(
    shared: Record, policy_address: int, blocks: Blocks, block: int, loads: Records, first: int, out: Outputs
) -> None:
    setup, devices, history = lane(shared, 0), blocks.devices[block], blocks.history[block]
    policy_rows = (blocks.parameters[block].ctypes.data, blocks.states[block].ctypes.data)
    lag, warmup, total = as_index(setup.lag), as_index(setup.warmup), as_index(setup.frames)
    gpu, stages = (blocks.program, blocks.marks[block], blocks.wait_costs[block]), out.stages[0]
    in_halves = len(out.trace) > 0 or len(blocks.program.plan_of_frame) > 0
    batch_frames = as_index(setup.batch_frames)
    batch_start = warmup + max(first - warmup, 0) // batch_frames * batch_frames
    held = 0  # measured frames whose latencies wait in `out.latencies`
    for frame in range(first, first + len(loads)):
        now, frame_loads, latencies = frame_at(history, frame), loads[frame - first], out.latencies[held]
        if policy_address != 0 and frame >= lag:
            seen, count = frame_at(history, frame - lag), frame - lag + 1
            if setup.statistic != 0:
                slide_window(setup, devices, blocks.windows[block], seen, count)
            call_pass(policy_address, shared, devices, seen, policy_rows, count)
        take_slot(setup, devices, history, frame)
        if in_halves:
            if step_until_done(setup, devices, history, frame_loads, stages, gpu, frame):
                add_latencies(
                    setup, devices, out.latencies[:held], frame - held, out.sample_members, out.histogram
                )
                held, latencies, last = 0, out.latencies[0], frame_at(history, frame - 1)
                retire_hung(setup, devices, last, frame - batch_start, out.limbs, out.latency_max_us)
            step_flip(setup, devices, history, stages, latencies, frame)
            if len(out.trace) > 0:
                device, at = lane(devices, 0), lane(stages, 0)
                record_frame(setup, device, lane(now, 0), at, frame_loads, gpu, frame, out.trace)
        elif setup.flips_on_slots != 0:  # a constant argument gives each call a loop of its own
            step(setup, devices, history, frame_loads, latencies, frame, True)
        else:
            step(setup, devices, history, frame_loads, latencies, frame, False)
        if policy_address != 0:
            attach_requests(setup, devices, now)
        end, held = frame + 1, held + (frame >= warmup)
        ends_batch = end in (warmup, total, batch_start + batch_frames)
        if ends_batch or held == len(out.latencies) or end == first + len(loads):
            add_latencies(setup, devices, out.latencies[:held], end - held, out.sample_members, out.histogram)
            held = 0
        if ends_batch:
            for i in range(LANES):
                close_batch(
                    setup, lane(devices, i), lane(now, i), end - batch_start, out.limbs, out.latency_max_us
                )
            batch_start = end
        if setup.epoch_mask & end == 0:
            move_epoch(devices, history, blocks.marks[block])


@entry_point
def run_tiles(setups: Records, policy_address: int, blocks: Blocks, tiles: Tiles, out: Outputs) -> int:
    """Returns a cell in which the policy returned NaN, or -1."""
    shared = setups[0]
    setup = lane(shared, 0)
    total = as_index(setup.frames)
    for tile in range(len(tiles.streams)):
        streams = tiles.streams[tile]
        group_samples(setup, streams, out.sample_members)
        for block in range(len(blocks.devices)):
            blocks.devices[block] = blocks.initial[block]
            _start_block(setup, blocks.devices[block], blocks.history[block], streams)
            clear_window(setup, blocks.windows[block])
            for row in range(blocks.states.shape[1]):
                for i in range(LANES):
                    blocks.states[block, row, i] = 0.0
        for first in range(0, total, len(tiles.loads)):
            if out.stop[0]:
                return -1
            loads = tiles.loads[: total - first]
            make_loads(setup, streams, tiles.channels[tile], (tiles.tables, tiles.capture_us), loads, first)
            for block in range(len(blocks.devices)):
                _run_block(shared, policy_address, blocks, block, loads, first, out)
        for block in range(len(blocks.devices)):
            for i in range(LANES):
                device = lane(blocks.devices[block], i)
                if device.policy_fault != 0 and device.cell >= 0:
                    return as_index(device.cell)  # type: ignore[no-any-return]
    return -1
