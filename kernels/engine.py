"""The kernel that runs every setting under every workload, a tile of devices at a time.

A tile's draws are made for a run of frames, and then serve all the workloads and settings while they are
still in the cache. The engine calls the step by its address, so it is compiled once whatever the rules.
"""

from .compiler.control import Variable, call, lanes_where, loop, loop_while, when
from .compiler.emitter import lane_count
from .compiler.memory import Pointer, Rows, by_lane
from .compiler.records import Stored, array_of, records_of, rows_of, shared
from .compiler.vectors import Bytes, Ints, Longs, Mask, minimum, pick
from .loads.draws import counter_of
from .loads.stages import LoadKinds, Loads, draw, shape
from .step import StepArguments, Turn
from .tally import SAMPLE_CLASSES, add_latencies, add_sample, begin_batch, bin_number, close_batch


class EngineArguments(Stored):
    step = shared(Longs)
    step_arguments = records_of(StepArguments)
    loads = records_of(Loads)
    stop = array_of(Bytes)  # another thread sets this to end the run

    tiles = shared(Ints)
    setting_blocks = shared(Ints)
    devices = rows_of(Ints)  # by tile; negative pads a tile
    cells = rows_of(Ints)  # by block; negative pads a block

    frames = shared(Ints)  # warm-up included
    warmup = shared(Ints)
    batch_frames = shared(Ints)
    run_frames = shared(Ints)  # the most in one call of the step
    sample_mask = shared(Ints)  # negative for no percentiles
    samples = array_of(Ints)  # room for each lane of each frame of a run

    limbs = array_of(Longs)
    latency_max_us = array_of(Ints)
    histogram = array_of(Ints)


def _choose_samples(given: EngineArguments, devices: Ints, first: Ints, end: Ints) -> Ints:
    """Where only some latencies go into the histograms, lists them. Returns how many there are."""
    count, device_class = Variable(Ints.of(0)), devices & given.sample_mask & (SAMPLE_CLASSES - 1)
    with when((given.sample_mask > 0) & (first >= given.warmup)):
        for row in loop(0, end - first):
            sampled = (device_class == counter_of(first + row) & given.sample_mask) & (devices >= 0)
            for lane in lanes_where(sampled):
                given.samples[count.value] = row * lane_count() + lane
                count.value += 1
    return count.value


def _bin_latencies(
    given: EngineArguments, latencies_us: Rows[Ints], cells: Ints, samples: Ints, turn: Turn
) -> None:
    cell_of = by_lane(cells)
    for index in loop(0, samples):
        place = given.samples[index]
        latency_us = latencies_us.flat[place]
        add_sample(given.histogram, bin_number(cell_of[place & (lane_count() - 1)], latency_us), latency_us)
    with when((given.sample_mask == 0) & (turn.first_frame >= given.warmup)):  # every frame is a sample
        bins, rows = Rows(given.samples.start, Ints), turn.end_frame - turn.first_frame
        for row in loop(0, rows):
            bins[row] = bin_number(cells, latencies_us[row])
        for place in loop(0, rows * lane_count()):
            add_sample(given.histogram, bins.flat[place], latencies_us.flat[place])


def _tally_block(
    given: EngineArguments, step: StepArguments, block: Ints, devices: Ints, samples: Ints, ends_batch: Mask
) -> None:
    turn, batch, progress = step.turn[0].constant(), step.batches[block], step.progress[block]
    add_latencies(batch, progress, step.latencies_us, turn.first_frame, turn.end_frame)
    cells = pick(devices < 0, -1, given.cells[block])
    _bin_latencies(given, step.latencies_us, cells, samples, turn)
    with when(ends_batch):
        with when(turn.end_frame > given.warmup):
            is_last, interval_us = (turn.end_frame == given.frames).to(Ints), step.setup[0].interval_us
            close_batch(batch, progress, cells, interval_us, given.limbs, given.latency_max_us, is_last)
        begin_batch(batch, progress)


def engine(arguments: Pointer, kinds: LoadKinds) -> Longs:
    """Stops after any run of frames in which a rule gave NaN, which the blocks' progress then shows."""
    given = EngineArguments(arguments).constant()
    step, loads = given.step_arguments[0].constant(), given.loads[0].constant()
    turn, faulty = step.turn[0], Variable(Mask.of(False))
    for tile in loop(0, given.tiles):
        devices, first = given.devices[tile], Variable(Ints.of(0))
        for _ in loop_while(lambda: (first.value < given.frames) & (given.stop[0] == 0) & ~faulty.value):  # noqa: B023
            measured = first.value - given.warmup
            to_batch_end = pick(measured < 0, -measured, given.batch_frames - measured % given.batch_frames)
            to_batch_end = minimum(to_batch_end, given.frames - first.value)
            length = minimum(to_batch_end, given.run_frames)
            start, end = turn.first_frame, turn.end_frame = first.value, first.value + length
            draw(loads, kinds, tile, start, end)
            samples = _choose_samples(given, devices, start, end)
            for workload_block in loop(0, loads.workload_blocks):
                shape(loads, kinds, tile, workload_block, start, end)
                for setting_block in loop(0, given.setting_blocks):
                    block = workload_block * given.setting_blocks + setting_block
                    turn.block, turn.setting_block = block, setting_block
                    call(given.step, Longs, step.start.address)
                    _tally_block(given, step, block, devices, samples, length == to_batch_end)
                    gave_nan = step.progress[block].policy_gave_nan | step.progress[block].scaler_gave_nan
                    faulty.value |= (gave_nan != 0).any()
            first.value = end
    return Longs.of(0)
