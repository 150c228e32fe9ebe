"""Translates a grid's parameters, with their defaults, into jobs for the kernels.

Some parameters must be the same in all lanes, and a job is made for each combination of those. The rest
belong either to the workload or to the setting, and become arrays.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from framepace.kernels.job import Job, Machine, Settings, Workloads
from framepace.kernels.policy import outline
from framepace.sweeps.grid import Grid
from framepace.sweeps.policies import function_of
from framepace.sweeps.tables import LINES, STAGES, Display, Run, Workload
from framepace.sweeps.timing import timing_of

Role = Literal["shared", "workload", "setting"]
Values = dict[str, Any]

_SHARED_KEYS = {
    *Display.model_fields,
    *("fps", "period", "buffers", "throttle", "capture", "replay", "block_frames", "spike_stage"),
    *("estimator", "window", "quantile", "max_period"),
    *(key for key in Workload.model_fields if key.endswith("distribution")),
}
_NO_EARLY_START_US = 2**30
_ENOUGH_DEVICES, _BATCHES, _SHORTEST_BATCH_FRAMES = 8, 32, 50


def role_of(key: str) -> Role:
    return "shared" if key in _SHARED_KEYS else "workload" if key in Workload.model_fields else "setting"


def _first(*choices: Any) -> Any:
    return next(choice for choice in choices if choice is not None)


def machine_of(values: Values) -> Machine:
    timing = timing_of(values["fps"], values["refresh_hz"])
    policy = function_of(values["kind"], values.get("estimator"))
    shape = outline(policy) if policy else None
    values = {**(shape.defaults if shape else {}), **values}
    period = _first(values["period"], getattr(values["capture"], "period", None), 1)
    max_period = max(period, int(values["max_period"])) if shape and shape.sets_period else period
    return Machine(
        refresh_us=timing.refresh_us,
        interval_us=timing.interval_us,
        lines=values["lines"] or LINES[values["resolution"] or "1080p"],
        period=period,
        max_period=max_period,
        buffers=values["buffers"] or max_period + 1,
        in_flight=values["throttle"] == "in_flight",
        early_starts=values["early_start_ms"] is not None,
        policy=policy,
        window=int(values["window"]) if shape and shape.statistic else 0,
        quantile=values["quantile"] if shape and shape.statistic == "window_quantile_us" else 0.0,
    )


def _columns(count: int, entries: list[Any], dtype: Any = np.float64) -> NDArray[Any]:
    table = np.empty((count, len(entries)), dtype)
    for index, entry in enumerate(entries):
        table[:, index] = entry
    return table


def _settings(values: Values, cells: NDArray[np.int64], machine: Machine) -> Settings:
    def each(value: Any, dtype: Any = np.int64) -> NDArray[Any]:
        return np.full(len(cells), value, dtype)

    fraction, early_ms = values.get("offset_fraction"), values["early_start_ms"]
    offset_us = values.get("offset_us", 0) if fraction is None else np.rint(fraction * machine.interval_us)
    defaults = outline(machine.policy).defaults if machine.policy else {}
    return Settings(
        cells=cells,
        offset_us=each(np.minimum(offset_us, machine.interval_us - 1)),
        render_thread=each(
            _first(values["render_thread"], getattr(values["capture"], "render_thread", None), True), bool
        ),
        patience_us=each(_NO_EARLY_START_US if early_ms is None else np.rint(early_ms * 1000)),
        tear_us=each(np.floor(values["tear_percent"] * machine.refresh_us / 100 + 1e-9)),
        parameters=_columns(len(cells), [values.get(key, default) for key, default in defaults.items()]),
    )


def _factor_tables(
    distributions: list[str], jitter: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    index = np.full(jitter.shape, -1)
    tables: list[NDArray[np.float64]] = []
    for channel, distribution in enumerate(distributions):
        if distribution != "lognormal":
            from framepace.sweeps.distributions import factor_table

            distinct, which = np.unique(jitter[:, channel], return_inverse=True)
            index[:, channel] = len(tables) + which
            tables += [factor_table(distribution, float(value)) for value in distinct]
    return index, np.array(tables, np.float32)


def _workloads(values: Values, cells: NDArray[np.int64]) -> Workloads:
    def each(value: Any, dtype: Any = np.float64) -> NDArray[Any]:
        return np.full(len(cells), value, dtype)

    def by_stage(pick: Any) -> NDArray[np.float64]:
        return _columns(len(cells), [pick(stage) for stage in STAGES])

    capture, every = values["capture"], values["step_every_frames"]
    base_us = by_stage(lambda stage: _first(values[f"{stage}_ms"], 0) * 1000)
    replayed = np.array([capture is not None and values[f"{stage}_ms"] is None for stage in STAGES])
    jitter = by_stage(lambda stage: _first(values[f"{stage}_jitter"], values["jitter"]))
    jitter[(base_us == 0) & ~replayed] = 0
    distributions = [values[f"{stage}_distribution"] or values["distribution"] for stage in STAGES]
    table, tables = _factor_tables(distributions, jitter)
    return Workloads(
        cells=cells,
        base_us=base_us,
        scale=by_stage(lambda stage: values["gpu_scale" if stage.startswith("gpu") else "cpu_scale"]),
        jitter=jitter,
        spike_us=by_stage(lambda stage: values["spike_ms"] * 1000 * (stage == values["spike_stage"])),
        table=table,
        correlation=each(values["correlation"]),
        spike_rate=each(values["spike_rate"]),
        step_frame=each(_first(values["step_frame"], every, -1), np.int64),
        step_every=each(_first(every, 0), np.int64),
        step_scale=each(values["step_scale"]),
        device_spread=each(values["device_spread"]),
        tables=tables,
        capture_us=capture.loads_us if capture else np.zeros((0, len(STAGES)), np.int32),
        capture_columns=np.where(replayed, np.arange(len(STAGES)), -1),
        block_frames=0 if values["replay"] == "in_order" else values["block_frames"],
    )


def _batch_frames(values: Values, run: Run) -> int:
    """Confidence limits compare devices. Where those are few or all alike, they compare runs of frames."""
    independent = 1 if values["capture"] and values["replay"] == "in_order" else run.devices
    if independent >= _ENOUGH_DEVICES:
        return run.frames
    return math.ceil(run.frames / max(min(_BATCHES // independent, run.frames // _SHORTEST_BATCH_FRAMES), 1))


def _spread_out(grid: Grid, role: Role, strides: dict[str, int]) -> tuple[Values, NDArray[np.int64]]:
    """Every combination of the axes in that role, as an array for each key, and their cell numbers."""
    axes = {key: values for key, values in grid.axes.items() if role_of(key) == role}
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
    shared = {key: values for key, values in grid.axes.items() if role_of(key) == "shared"}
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
        yield Job(
            machine,
            _settings(values, setting_cells, machine),
            _workloads(values, workload_cells + first_cell),
            seed=run.seed,
            frames=run.frames,
            warmup=run.warmup,
            batch_frames=_batch_frames(values, run),
            sampled_frames=run.devices * run.frames,
        )
