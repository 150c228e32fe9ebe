"""Packs a job into blocks of lanes and runs the engine on it."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from .compiler.jit import Kernel, compile_kernel, register_lanes
from .compiler.memory import allocate
from .compiler.records import Packed
from .engine import EngineArguments, engine
from .job import Job, PolicyFaultError, ScalerFaultError
from .loads.streams import load_kinds, pack_loads
from .model.gpu_program import pack_program
from .model.state import Setting
from .policies.rule import Rule
from .policies.windows import window_rows
from .recorder import TRACE_COLUMNS
from .step import StepArguments, StepVariant, Turn, step
from .tally import Batch, Progress, Tally, sample_stride
from .tiling import Tiling, tilings
from .variant import pack_setup, run_frames, variant_of

_BLOCK_MEMORY_BYTES = 2**21  # for all the blocks that are under way at once
_FEWEST_BLOCKS = 16  # which is enough to make drawing a small part of the work
_LONG_RUN_FRAMES = 2**17


def vector_lanes() -> int:
    """A frame is a long chain of dependent steps, so two registers' worth of lanes run side by side."""
    return 2 * register_lanes()


@cache
def _carried_bytes(step_kernel: Kernel) -> int:
    nothing = {each.name: 0 for each in StepArguments.fields if each.name != "turn"}
    return step_kernel(StepArguments.pack(turn=Turn.allocate(1, 1), **nothing))


def _by_lane(
    values: NDArray[np.generic], setting: NDArray[np.int64], dtype: type[np.generic]
) -> NDArray[np.generic]:
    """From an array by setting and column to one by block, column and lane."""
    rows = allocate((len(setting), values.shape[1], setting.shape[1]), dtype)
    rows[:] = values[setting].transpose(0, 2, 1)
    return rows


def _settings(job: Job, setting: NDArray[np.int64]) -> NDArray[np.void]:
    records = Setting.allocate(*setting.shape)
    for name in (each.name for each in Setting.fields):
        if (values := getattr(job.settings, name, getattr(job.scaling, name, None))) is not None:
            records[name] = values[setting]
    return records


def _scalar_address(rule: Rule | None) -> int:
    return rule.scalar.address if rule and rule.scalar else 0


class _Launch:
    """A job's kernels, for one width of vector."""

    def __init__(self, job: Job, variant: StepVariant, lanes: int) -> None:
        self._job, self._variant, self._lanes = job, variant, lanes
        self._step = compile_kernel(step, variant, lanes)
        self._engine = compile_kernel(engine, load_kinds(job.workloads), lanes)
        self._program: Packed | int
        self._program, self._mark_rows = pack_program(job.gpu) if job.gpu else (0, 0)
        statistic = variant.policy.outline.statistic if variant.policy else ""
        self._window_rows = window_rows(statistic, job.machine.window, job.machine.quantile)
        self._row_bytes = 4 * lanes
        self._memory_rows = (
            self._window_rows + self._mark_rows + _carried_bytes(self._step) // self._row_bytes
        )
        self._run_frames = run_frames(job)

    def run(self, devices: range, tally: Tally, stop: NDArray[np.bool_], trace: NDArray[np.int64]) -> None:
        most_blocks = max(_BLOCK_MEMORY_BYTES // (self._memory_rows * self._row_bytes), _FEWEST_BLOCKS)
        counts = len(self._job.workloads.cells), len(self._job.settings.cells)
        for tiling in tilings(devices, *counts, self._lanes, most_blocks):
            self._run_tiling(tiling, tally, stop, trace)

    def _step_arguments(
        self,
        setting: NDArray[np.int64],
        progress: NDArray[np.void],
        loads_us: NDArray[np.generic],
        trace: NDArray[np.int64],
    ) -> Packed:
        job, blocks = self._job, len(progress)
        wait_costs_us = np.stack([job.settings.refill_us, job.settings.flush_us], axis=-1)
        return StepArguments.pack(
            turn=Turn.allocate(1, 1),
            setup=pack_setup(job),
            program=self._program,
            channel_count=loads_us.shape[1],
            loads_us=loads_us,
            latencies_us=allocate((self._run_frames, self._lanes), np.int32, zeroed=False),
            trace=trace,
            trace_width=trace.shape[1],
            scalar_policy=_scalar_address(self._variant.policy),
            scalar_scaler=_scalar_address(self._variant.scaler),
            settings=_settings(job, setting),
            policy_parameters=_by_lane(job.settings.parameters, setting, np.float64),
            scaler_parameters=_by_lane(job.scaling.parameters, setting, np.float64) if job.scaling else 0,
            wait_costs_us=_by_lane(wait_costs_us.reshape(len(wait_costs_us), -1), setting, np.int32),
            wait_count=wait_costs_us.shape[1],
            batches=Batch.allocate(blocks, self._lanes),
            progress=progress,
            memory=allocate((blocks, self._memory_rows, self._lanes), np.int32, zeroed=False),
            memory_rows=self._memory_rows,
            window_rows=self._window_rows,
            mark_rows=self._mark_rows,
        )

    def _run_tiling(
        self, tiling: Tiling, tally: Tally, stop: NDArray[np.bool_], trace: NDArray[np.int64]
    ) -> None:
        job, (devices, workloads, settings) = self._job, tiling
        cells = job.workloads.cells[workloads.item][:, None] + job.settings.cells[settings.item]
        cells = cells.reshape(-1, self._lanes)
        is_padding = (workloads.is_padding[:, None] | settings.is_padding).reshape(cells.shape)
        loads, loads_us = pack_loads(job, workloads.item, devices.item, self._run_frames)
        progress = Progress.allocate(len(cells), self._lanes)
        arguments = EngineArguments.pack(
            step=self._step.address,
            step_arguments=self._step_arguments(settings.item, progress, loads_us, trace),
            loads=loads,
            stop=stop,
            tiles=len(devices.item),
            setting_blocks=len(settings.item),
            devices=np.where(devices.is_padding, -1, devices.item).astype(np.int32),
            cells=np.where(is_padding, -1, cells).astype(np.int32),
            frames=job.warmup + job.frames,
            warmup=job.warmup,
            batch_frames=job.batch_frames,
            run_frames=self._run_frames,
            sample_mask=sample_stride(job.sampled_frames) - 1
            if job.sampled_frames and tally.histogram.size
            else -1,
            samples=np.empty(self._run_frames * self._lanes, np.int32),
            limbs=tally.limbs,
            latency_max_us=tally.latency_max_us,
            histogram=tally.histogram,
        )
        self._engine(arguments)
        for flag, error in (("policy_gave_nan", PolicyFaultError), ("scaler_gave_nan", ScalerFaultError)):
            if progress[flag].any():
                raise error(int(cells[progress[flag] != 0][0]))


def simulate(job: Job, devices: range, tally: Tally, stop: NDArray[np.bool_]) -> None:
    """Adds every setting, under every workload, on these devices to `tally`, unless `stop[0]` gets set."""
    runs = len(job.settings.cells) * len(job.workloads.cells) * len(devices)
    lanes = 1 if runs <= 2 and job.frames >= _LONG_RUN_FRAMES else vector_lanes()
    _Launch(job, variant_of(job, traced=False), lanes).run(devices, tally, stop, np.zeros((0, 0), np.int64))


def trace(job: Job, device: int) -> dict[str, NDArray[np.int64]]:
    """A job's one cell on one device: TRACE_COLUMNS, `loads_us` by channel and the GPU program's `marks_us`.

    Warm-up is included, and loads are at full resolution. After a hang, only the loads go on.
    """
    widths = np.cumsum(
        [len(TRACE_COLUMNS), len(job.workloads.capture_columns), job.gpu.marks_a_frame if job.gpu else 0]
    )
    rows = np.zeros((job.warmup + job.frames, widths[-1]), np.int64)
    _Launch(job, variant_of(job, traced=True), 1).run(
        range(device, device + 1), Tally.empty(1), np.zeros(1, bool), rows
    )
    flipped = np.count_nonzero(rows[:, TRACE_COLUMNS.index("flip_us")])
    columns, loads_us, marks_us = np.split(rows, widths[:-1], axis=1)
    return {
        **dict(zip(TRACE_COLUMNS, columns[:flipped].T, strict=True)),
        "loads_us": loads_us,
        "marks_us": marks_us[:flipped],
    }
