"""Translates a grid's parameters, with their defaults, into jobs for the kernels.

Some parameters must be the same in all lanes, and a job is made for each combination of those. The rest
belong either to the workload or to the setting, and become arrays.
"""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from framepace.kernels import job
from framepace.kernels.job import Job, Machine, Settings, Workloads
from framepace.kernels.policies.policy import outline

from ..study.axes import Table
from ..study.gpu.commands import AnyWait, Work
from ..study.gpu.planning import plan_program
from ..study.grid import Grid
from ..study.keys import Reach, in_1024ths
from ..study.machine import machine_of, timing_in
from ..study.parameters import Parameters, job_fields, value_of
from ..study.scaling import Scaling, scaler_defaults, scaler_of
from ..study.tables import STAGES, Display, Frame
from ..study.workload import Workload
from .independence import batch_frames


def first_given(*choices: Any) -> Any:
    return next(choice for choice in choices if choice is not None)


def _declared(values: Parameters, count: int, reach: Reach, *tables: type[Table]) -> dict[str, Any]:
    """The arrays that those tables' keys fill. Settings are whole numbers, and workloads are not."""
    dtype = np.int64 if reach == "setting" else np.float64
    fields = job_fields(values, timing_in(values), reach, *tables)
    return {name: np.full(count, value, dtype) for name, value in fields.items()}


def _columns(count: int, entries: list[ArrayLike], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    table = np.empty((count, len(entries)), dtype)
    for index, entry in enumerate(entries):
        table[:, index] = entry
    return table


def _refill_us(wait: AnyWait, values: Parameters) -> ArrayLike:
    return reduce(np.maximum, (values[f"{engine}_refill_us"] for engine in wait.stalls), 0)


def _flush_us(wait: AnyWait, values: Parameters) -> ArrayLike:
    return sum(values[f"{cache}_flush_us"] for cache in set(getattr(wait, "flush", ())))


def _settings(values: Parameters, cells: NDArray[np.int64], machine: Machine) -> Settings:
    def each(value: ArrayLike, dtype: DTypeLike = np.int64) -> NDArray[Any]:
        return np.full(len(cells), value, dtype)

    fraction = values.get("offset_fraction")
    offset_us = values.get("offset_us", 0) if fraction is None else np.rint(fraction * machine.interval_us)
    defaults = outline(machine.policy).defaults if machine.policy else {}
    waits = values["gpu_program"].waits if "gpu_program" in values else []
    return Settings(
        cells=cells,
        offset_us=each(np.minimum(offset_us, machine.interval_us - 1)),
        render_thread=each(
            first_given(values["render_thread"], getattr(values["capture"], "render_thread", None), True),
            bool,
        ),
        parameters=_columns(len(cells), [values.get(key, default) for key, default in defaults.items()]),
        refill_us=_columns(len(cells), [_refill_us(wait, values) for wait in waits], np.int64),
        flush_us=_columns(len(cells), [_flush_us(wait, values) for wait in waits], np.int64),
        **_declared(values, len(cells), "setting", Display, Frame),
    )


def _scaling(values: Parameters, count: int) -> job.Scaling | None:
    if (kind := value_of(values, "scaling", "kind")) is None:
        return None
    scaler = scaler_of(kind)
    own = [value_of(values, "scaling", key, default) for key, default in scaler_defaults(kind).items()]
    return job.Scaling(
        scaler=scaler,
        first_share=np.full(count, in_1024ths(1 if scaler else own[0]), np.int64),
        parameters=_columns(count, own if scaler else []),
        **_declared(values, count, "setting", Scaling),
    )


def _factor_tables(
    distributions: list[str], jitter: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    index = np.full(jitter.shape, -1)
    tables: list[NDArray[np.float64]] = []
    for channel, distribution in enumerate(distributions):
        if distribution != "lognormal":
            from .distributions import factor_table

            distinct, which = np.unique(jitter[:, channel], return_inverse=True)
            index[:, channel] = len(tables) + which
            tables += [factor_table(distribution, float(value)) for value in distinct]
    return index, np.array(tables, np.float32)


def _workloads(values: Parameters, cells: NDArray[np.int64]) -> Workloads:
    def each(value: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        return np.full(len(cells), value, dtype)

    timed_work = values["gpu_program"].timed_work if "gpu_program" in values else []

    def by_channel(
        of_stage: Callable[[str], ArrayLike], of_work: Callable[[Work], Any]
    ) -> NDArray[np.float64]:
        return _columns(len(cells), [*map(of_stage, STAGES), *map(of_work, timed_work)])

    capture, every = values["capture"], values["step_every_frames"]
    base_us = 1000 * by_channel(lambda stage: first_given(values[f"{stage}_ms"], 0), lambda work: work.ms)
    replayed = np.array(
        [capture is not None and values[f"{stage}_ms"] is None for stage in STAGES]
        + [False] * len(timed_work)
    )
    jitter = by_channel(
        lambda stage: first_given(values[f"{stage}_jitter"], values["jitter"]),
        lambda work: first_given(work.jitter, values["jitter"]),
    )
    jitter[(base_us == 0) & ~replayed] = 0
    distributions = [values[f"{stage}_distribution"] or values["distribution"] for stage in STAGES]
    table, tables = _factor_tables(distributions + [values["distribution"]] * len(timed_work), jitter)
    return Workloads(
        cells=cells,
        base_us=base_us,
        scale=by_channel(
            lambda stage: values["gpu_scale" if stage.startswith("gpu") else "cpu_scale"],
            lambda _: values["gpu_scale"],
        ),
        jitter=jitter,
        spike_us=by_channel(
            lambda stage: values["spike_ms"] * 1000 * (stage == values["spike_stage"]), lambda _: 0
        ),
        table=table,
        step_frame=each(first_given(values["step_frame"], every, -1), np.int64),
        step_every=each(first_given(every, 0), np.int64),
        tables=tables,
        capture_us=capture.loads_us if capture else np.zeros((0, len(STAGES)), np.int32),
        capture_columns=np.where(replayed, np.arange(len(replayed)), -1),
        block_frames=0 if values["replay"] == "in_order" else values["block_frames"],
        **_declared(values, len(cells), "workload", Workload),
    )


def _spread_out(grid: Grid, reach: Reach, strides: dict[str, int]) -> tuple[Parameters, NDArray[np.int64]]:
    """Every combination of the axes of that reach, as an array for each key, and their cell numbers."""
    axes = {key: values for key, values in grid.axes.items() if grid.key(key).reach == reach}
    if not axes:
        return {}, np.zeros(1, np.int64)
    count = math.prod(map(len, axes.values()))
    indices = dict(
        zip(axes, np.indices([len(values) for values in axes.values()]).reshape(-1, count), strict=True)
    )
    cells = sum((index * strides[key] for key, index in indices.items()), np.zeros(count, np.int64))
    return {key: np.array(axes[key])[index] for key, index in indices.items()}, cells


def jobs_of(grid: Grid) -> Iterator[Job]:
    strides = {key: math.prod(grid.shape[index + 1 :]) for index, key in enumerate(grid.axes)}
    settings, setting_cells = _spread_out(grid, "setting", strides)
    workloads, workload_cells = _spread_out(grid, "workload", strides)
    shared = {key: values for key, values in grid.axes.items() if grid.key(key).reach == "shared"}
    run = grid.run
    for indices in product(*(range(len(values)) for values in shared.values())):
        chosen = dict(zip(shared, indices, strict=True))
        values = {
            **grid.parameters,
            **settings,
            **workloads,
            **{key: shared[key][i] for key, i in chosen.items()},
        }
        first_cell = sum(index * strides[key] for key, index in chosen.items())
        machine = machine_of(values)
        lanes, program = _settings(values, setting_cells, machine), values.get("gpu_program")
        longest_refill_us = int(lanes.refill_us.max(initial=0))
        yield Job(
            machine,
            lanes,
            _workloads(values, workload_cells + first_cell),
            gpu=program and plan_program(program, machine, longest_refill_us, run.warmup + run.frames),
            seed=run.seed,
            frames=run.frames,
            warmup=run.warmup,
            batch_frames=batch_frames(values, run),
            sampled_frames=run.devices * run.frames if grid.percentiles else 0,
            scaling=_scaling(values, len(setting_cells)),
        )
