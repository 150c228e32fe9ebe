"""Packs a job into blocks of lanes and runs the engine on it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .compiler.lanes import LANES, Records, allocate
from .engine import Blocks, Outputs, Tiles, run_tiles
from .job import GpuPlan, Job, PolicyFaultError
from .limits import MAX_STAGE_US, STAGE_KEYS
from .loads.streams import make_tiles
from .model.display import just_under
from .model.gpu_program import CONSTANT_MARKS, Program
from .model.state import (
    DEVICE,
    FRAME,
    LATENCY,
    LONG_AGO,
    MARK,
    NEVER,
    SETUP,
    STAGES,
    WAIT_COST,
    WINDOW_ROW,
)
from .policies.policy import STATISTICS, outline
from .policies.policy_pass import compile_policy
from .policies.windows import SPARE_ROWS
from .recorder import TRACE_COLUMNS
from .tally import SAMPLE_CLASSES, Tally, sample_stride

_STREAMS_AT_ONCE = 2**14
_BLOCK_ROWS_AT_ONCE = 2**15
_LATENCIES_AT_ONCE = 32


def _setup(job: Job) -> Records:
    machine = job.machine
    shape = outline(machine.policy) if machine.policy else None
    # Between moves of the epoch, times must stay under 2**30 us even if every load is at its limit.
    longest_frame_us = (len(STAGE_KEYS) + (job.gpu.marks_a_frame if job.gpu else 0)) * MAX_STAGE_US + (
        machine.lag + 3
    ) * machine.interval_us
    lines = min(machine.lines, machine.refresh_us)  # lines under a microsecond round nothing
    values = {
        **vars(machine),
        **vars(job),
        "frames": job.warmup + job.frames,
        "lag": machine.lag,
        "flips_on_slots": machine.interval_us == machine.refresh_us and not job.settings.tear_us.any(),
        "period_varies": bool(shape and shape.sets_period),
        "statistic": STATISTICS.index(shape.statistic if shape else ""),
        "epoch_mask": 2 ** int(np.log2(2**29 / longest_frame_us)) - 1,
        "sample_mask": sample_stride(job.sampled_frames) - 1,
        "block_frames": job.workloads.block_frames,
        "per_refresh": just_under(1 / machine.refresh_us),
        "per_interval": just_under(1 / machine.interval_us),
        "lines": lines,
        "lines_per_us": just_under(lines / machine.refresh_us),
        "per_line": 1 / lines,
    }
    return np.array([tuple(values[name] for name in SETUP.names or ())], SETUP)


def _program(plan: GpuPlan | None) -> Program:
    plan = plan or GpuPlan([], np.zeros(0, np.int32), 2, (0, 1))
    steps = [step for steps in plan.plans for step in steps]
    rows = [
        (step.operation, step.result, step.source, *step.given, *step.since, *step.until) for step in steps
    ]
    oldest = max((mark.age for step in steps for mark in (step.given, step.since, step.until)), default=0)
    return Program(
        plan.plan_of_frame,
        np.cumsum([0, *map(len, plan.plans)], dtype=np.int64),
        np.array(rows, np.int64).reshape(-1, 9),
        np.array([step.share for step in steps], np.float64),
        plan.marks_a_frame,
        2 ** oldest.bit_length() - 1,
        *plan.end_marks,
    )


def _blocks(job: Job, setting: NDArray[np.int64]) -> Blocks:
    """`setting` says which setting each lane of each block holds; those past the last are padding."""
    machine, given = job.machine, job.settings
    padding, setting = setting >= len(given.cells), np.minimum(setting, len(given.cells) - 1)
    count = len(setting)
    initial = allocate(count, DEVICE)
    initial["setting_cell"] = np.where(padding, -1, given.cells[setting])
    initial["request_us"], initial["request_period"] = given.offset_us[setting], machine.period
    for name in ("render_thread", "patience_us", "tear_us"):
        initial[name] = getattr(given, name)[setting]
    parameters = allocate((count, given.parameters.shape[1], LANES), np.float64)
    parameters[:] = given.parameters[setting].transpose(0, 2, 1)
    program = _program(job.gpu)
    marks = allocate((count, CONSTANT_MARKS + (program.ring_mask + 1) * program.marks_a_frame), MARK)
    marks["time"][:, 0], marks["time"][:, 1], initial["met"] = LONG_AGO, NEVER, NEVER
    wait_costs = allocate((count, given.refill_us.shape[1]), WAIT_COST)
    for name in ("refill_us", "flush_us"):
        wait_costs[name] = getattr(given, name)[setting].transpose(0, 2, 1)
    remembered = max(machine.max_period + 1, machine.buffers - 1)
    return Blocks(
        initial,
        allocate(count, DEVICE),
        allocate((count, 1 << remembered.bit_length()), FRAME),
        allocate((count, machine.window + SPARE_ROWS), WINDOW_ROW),
        parameters,
        allocate((count, len(outline(machine.policy).state) if machine.policy else 0, LANES), np.float64),
        marks,
        wait_costs,
        program,
    )


def _tilings(streams: int) -> Iterator[NDArray[np.int64]]:
    """Streams by tile. What does not fill a tile goes in narrower ones, which hold more settings instead."""
    first = 0
    while first < streams:
        left = min(streams - first, _STREAMS_AT_ONCE)
        width = min(LANES, 1 << (left.bit_length() - 1))
        count = left // width * width
        yield np.arange(first, first + count).reshape(-1, width)
        first += count


def _run(
    job: Job, blocks: Blocks, tiles: Tiles, tally: Tally, trace: NDArray[np.int64], stop: NDArray[np.bool_]
) -> None:
    members = np.zeros((SAMPLE_CLASSES, LANES + 1), np.int64)
    out = Outputs(
        tally.limbs,
        tally.latency_max_us,
        tally.histogram,
        members,
        allocate(1, STAGES),
        allocate(_LATENCIES_AT_ONCE, LATENCY),
        trace,
        stop,
    )
    address = compile_policy(job.machine.policy).address if job.machine.policy else 0
    faulty_cell = run_tiles(_setup(job), address, blocks, tiles, out)
    if faulty_cell >= 0:
        raise PolicyFaultError(faulty_cell)


def simulate(job: Job, devices: range, tally: Tally, stop: NDArray[np.bool_]) -> None:
    """Adds every setting, under every workload, on these devices to `tally`, unless `stop[0]` gets set."""
    lanes, settings = np.arange(LANES), len(job.settings.cells)
    blocks_at_once = max(_BLOCK_ROWS_AT_ONCE // (2 * job.machine.window + 100), 1)
    no_trace = np.zeros((0, len(TRACE_COLUMNS)), np.int64)
    for tiling in _tilings(len(job.workloads.cells) * len(devices)):
        width = tiling.shape[1]
        workload, device = np.divmod(tiling[:, lanes % width], len(devices))
        firsts = np.arange(0, settings, LANES // width)
        for start in range(0, len(firsts), blocks_at_once):
            blocks = _blocks(job, firsts[start : start + blocks_at_once, None] + lanes // width)
            _run(job, blocks, make_tiles(job, workload, device + devices.start), tally, no_trace, stop)


def trace(job: Job, device: int) -> dict[str, NDArray[np.int64]]:
    """A job's one cell on one device: TRACE_COLUMNS, `loads_us` by channel and the GPU program's `marks_us`.

    Warm-up is included. After a hang, only the loads go on.
    """
    tiles = make_tiles(job, np.zeros((1, LANES), np.int64), np.full((1, LANES), device))
    blocks = _blocks(job, np.arange(LANES)[None])
    widths = np.cumsum([len(TRACE_COLUMNS), tiles.channels.shape[1], blocks.program.marks_a_frame])
    rows = np.zeros((job.warmup + job.frames, widths[-1]), np.int64)
    _run(job, blocks, tiles, Tally.empty(1), rows, np.zeros(1, bool))
    flipped = np.count_nonzero(rows[:, TRACE_COLUMNS.index("flip_us")])
    columns, loads_us, marks_us = np.split(rows, widths[:-1], axis=1)
    return {
        **dict(zip(TRACE_COLUMNS, columns[:flipped].T, strict=True)),
        "loads_us": loads_us,
        "marks_us": marks_us[:flipped],
    }
