"""The kernel that takes one block of devices through a run of frames, with their state in registers."""

from dataclasses import dataclass

from .compiler.control import loop, when
from .compiler.memory import Pointer, Rows
from .compiler.records import Carrier, Stored, array_of, records_of, rows_of, shared
from .compiler.vectors import Doubles, Ints, Longs, maximum
from .counts import Counts
from .limits import COMPUTE, GRAPHICS, KICKOFF, RENDER, UPDATE
from .model.display import start_of_scanline
from .model.flip import flip_frame
from .model.gpu_program import Program, Queues
from .model.origin import take_slot
from .model.pipeline import finish, ready_for_gpu, run_cpu, run_gpu, scaled_graphics_us
from .model.state import LONG_AGO, Device, Frame, Lanes, Setting, Setup, Structure
from .policies.pacing import Pacer, Running, update_pixel_share
from .policies.rule import Rule
from .policies.windows import Window
from .recorder import Journey, record_frame
from .tally import Batch, Progress


@dataclass(frozen=True)
class StepVariant:
    structure: Structure
    policy: Rule | None
    scaler: Rule | None
    whole_margins: bool  # any parameter `margin_us` is whole microseconds
    traced: bool


class Turn(Stored):
    """What the step is to do next. A block pairs a block of settings with a block of workloads."""

    first_frame = shared(Ints)
    end_frame = shared(Ints)
    block = shared(Ints)
    setting_block = shared(Ints)


class StepArguments(Stored):
    turn = records_of(Turn)
    setup = records_of(Setup)
    program = records_of(Program)
    channel_count = shared(Ints)
    loads_us = rows_of(Ints)  # by frame of the run, then channel
    latencies_us = rows_of(Ints)  # by frame of the run
    trace = array_of(Longs)
    trace_width = shared(Longs)
    scalar_policy = shared(Longs)  # the addresses of rules that have no formula
    scalar_scaler = shared(Longs)

    # By block of settings.
    settings = records_of(Setting)
    policy_parameters = rows_of(Doubles)
    scaler_parameters = rows_of(Doubles)
    wait_costs_us = rows_of(Ints)
    wait_count = shared(Ints)

    # By block. Its memory holds its window, its GPU marks, and then its carried variables.
    batches = records_of(Batch)
    progress = records_of(Progress)
    memory = rows_of(Ints)
    memory_rows = shared(Ints)
    window_rows = shared(Ints)
    mark_rows = shared(Ints)


@dataclass(frozen=True)
class Block:
    lanes: Lanes
    pacer: Pacer | None
    scaler: Running | None
    queues: Queues | None


def step_frame(block: Block, frame: Ints, loads_us: Rows[Ints]) -> Journey:
    """One frame, from its origin to its flip (docs/model.md)."""
    lanes, frames_seen = block.lanes, frame - block.lanes.structure.lag + 1
    if block.pacer:
        with when(frames_seen > 0):
            block.pacer.update_request(lanes, frames_seen)
    origin = take_slot(lanes)
    cpu = run_cpu(lanes, origin.tick, loads_us[UPDATE], loads_us[RENDER], loads_us[KICKOFF])
    if block.scaler:
        with when(frames_seen > 0):
            update_pixel_share(block.scaler, lanes, frames_seen, origin.deadline - cpu.render_start)
    ready, graphics_us = ready_for_gpu(lanes, cpu, frame), scaled_graphics_us(lanes, loads_us[GRAPHICS])
    if block.queues:
        gpu = block.queues.run(lanes, cpu, ready, loads_us, graphics_us, frame)
    else:
        gpu = run_gpu(lanes, cpu, ready, graphics_us, loads_us[COMPUTE])
    done = finish(lanes, cpu, gpu)
    return Journey(
        origin, cpu, gpu, graphics_us + loads_us[COMPUTE], done, flip_frame(lanes, done, origin.deadline)
    )


def _remember(lanes: Lanes, journey: Journey) -> None:
    """Ages the past frames by one. The frame in hand carries the policy's latest request."""
    now, device, structure = lanes.frames[0], lanes.device, lanes.structure
    now.deadline, now.flip, now.missed = (
        journey.origin.deadline,
        journey.flip.time,
        journey.flip.missed.to(Ints),
    )
    now.duration_us, now.budget_us = (
        journey.done - journey.origin.tick,
        journey.origin.deadline - journey.origin.tick,
    )
    now.render_to_done_us, now.gpu_us = journey.done - journey.cpu.render_start, journey.gpu_us
    if structure.offset_varies:
        now.offset_us = start_of_scanline(lanes, device.request_us)
    if structure.period_varies:
        now.period = device.request_period
    if structure.scales:
        now.pixel_share = device.pixel_share
    for age in range(len(lanes.frames) - 1, 0, -1):
        lanes.frames[age].take_over(lanes.frames[age - 1])


def _start(block: Block, progress: Progress) -> None:
    """As though earlier frames had all flipped on time, so that frame 0 is missed if it is late."""
    setup, setting, device = block.lanes.setup, block.lanes.setting, block.lanes.device
    offset_us = start_of_scanline(block.lanes, setting.offset_us)
    device.slot_start, device.flip_slot_offset_us = -setup.interval_us, offset_us
    device.request_us, device.request_period = setting.offset_us, setup.first_period
    device.lead_us = (setup.first_period * setup.interval_us - setting.offset_us).to(Doubles)
    device.pixel_share = setting.first_share
    for age, past in enumerate(block.lanes.frames):
        past.flip = past.deadline = (setup.first_period - age) * setup.interval_us
        past.offset_us, past.period = offset_us, setup.first_period
    progress.last_flip_us = progress.batch_start_us = ((setup.first_period - 1) * setup.interval_us).to(
        Doubles
    )
    progress.hung = progress.policy_gave_nan = progress.scaler_gave_nan = 0
    if block.pacer and block.pacer.window:
        block.pacer.window.clear()
    if block.queues:
        block.queues.start()


def _move_epoch(block: Block, carrier: Carrier) -> None:
    """Counts every time from the current slot, so that 32 bits hold a run of any length."""
    shift_us = block.lanes.device.slot_start
    block.lanes.device.epoch_us += shift_us.to(Doubles)
    for time in carrier.times():
        time.value = maximum(time.value - shift_us, LONG_AGO)
    if block.queues:
        block.queues.move_epoch(shift_us)


def _block(
    given: StepArguments, turn: Turn, variant: StepVariant, memory: Rows[Ints], carrier: Carrier
) -> Block:
    structure, setup = variant.structure, given.setup[0].constant()
    frames = [Frame(carrier) for _ in range(structure.remembered_frames + 1)]
    lanes = Lanes(structure, setup, given.settings[turn.setting_block].constant(), Device(carrier), frames)

    def running(rule: Rule, parameters: Rows[Doubles], whole_margins: bool, address: Longs) -> Running:
        own = parameters.onward(turn.setting_block * len(rule.outline.defaults))
        return Running(rule, own, whole_margins, address, carrier)

    pacer = scaler = queues = None
    if variant.policy:
        statistic, seen = variant.policy.outline.statistic, maximum(turn.first_frame - structure.lag, 0)
        pacer = Pacer(
            running(variant.policy, given.policy_parameters, variant.whole_margins, given.scalar_policy),
            Window(statistic, lanes, memory, carrier, seen) if statistic else None,
        )
    if variant.scaler:
        scaler = running(variant.scaler, given.scaler_parameters, False, given.scalar_scaler)
    if structure.has_program:
        wait_costs_us = given.wait_costs_us.onward(turn.setting_block * 2 * given.wait_count)
        queues = Queues(given.program[0].constant(), memory.onward(given.window_rows), wait_costs_us)
    return Block(lanes, pacer, scaler, queues)


def step(arguments: Pointer, variant: StepVariant) -> Longs:
    """Returns how many bytes a block's carried variables take. With no frames to run, it does only that."""
    given = StepArguments(arguments).constant()
    turn = given.turn[0].constant()
    with when(turn.end_frame > turn.first_frame):
        memory = given.memory.onward(turn.block.to(Longs) * given.memory_rows.to(Longs))
        carrier = Carrier(memory.onward(given.window_rows + given.mark_rows).start)
        block, progress = _block(given, turn, variant, memory, carrier), given.progress[turn.block]
        lanes, counts = block.lanes, Counts(block.lanes)
        with when(turn.first_frame == 0):
            _start(block, progress)
        carrier.restore_if(turn.first_frame > 0)

        for row in loop(0, turn.end_frame - turn.first_frame):
            frame, loads_us = turn.first_frame + row, given.loads_us.onward(row * given.channel_count)
            last_share = lanes.device.pixel_share if variant.structure.scales else None
            journey = step_frame(block, frame, loads_us)
            given.latencies_us[row] = counts.add(journey, last_share)
            if variant.traced:
                trace_row = given.trace.onward(frame.to(Longs) * given.trace_width)
                record_frame(lanes, journey, frame, loads_us, given.channel_count, block.queues, trace_row)
            _remember(lanes, journey)

        counts.add_to(given.batches[turn.block], progress, turn.end_frame - turn.first_frame)
        if block.queues:
            progress.hung = lanes.device.hung
        if block.pacer:
            progress.policy_gave_nan |= block.pacer.policy.gave_nan.value.to(Ints)
        if block.scaler:
            progress.scaler_gave_nan |= block.scaler.gave_nan.value.to(Ints)
        _move_epoch(block, carrier)
        carried_bytes = carrier.save()
    return Longs.of(carried_bytes)
