"""Runs a study's setting on the console, as a second opinion on `framepace.trace`."""

import math
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from framepace.console.controllers import PolicyPacer, resolution_of
from framepace.console.device import Console
from framepace.console.resolution import Resolution
from framepace.console.settings import Display, GpuCosts
from framepace.console.standard_game import GpuProgram, run_standard_game
from framepace.kernels.job import Job
from framepace.kernels.limits import STAGE_KEYS

if TYPE_CHECKING:
    import xarray as xr

    from framepace.sweeps.study.gpu.commands import Program
    from framepace.sweeps.study.study import Study


def _program_player(program: "Program", loads_us: NDArray[np.int64], resolution: Resolution) -> GpuProgram:
    """`loads_us` has a column for each stage, then one for each piece of timed work."""

    def queue_frame(console: Console, frame: int) -> None:
        stage_us = dict(zip(STAGE_KEYS, loads_us[frame].tolist(), strict=False))
        stage_us["gpu_graphics_ms"] = resolution.graphics_us(stage_us["gpu_graphics_ms"], console.pixel_share)
        timed_us = iter(loads_us[frame, len(STAGE_KEYS) :].tolist())
        for queue_number, _, command in program:
            queue = (console.direct, console.compute)[queue_number]
            if command.op == "work":
                load_us = stage_us[f"{command.stage}_ms"] if command.stage else next(timed_us)
                queue.work(math.floor(load_us * command.share + 0.5), indirect_args=command.indirect_args)
                continue
            value = command.value + command.per_frame * frame
            fence_value = max(value, 0) % 2**64
            if command.op == "write32":
                queue.write_32bit_value(command.address, value)
            elif command.op == "wait32":
                engine = "pfp" if command.stalls else "me"
                queue.wait_32bit_value_x(command.address, command.compare, value, command.mask, engine=engine)
            elif command.op == "signal":
                queue.signal(command.fence, fence_value)
            elif command.op == "wait":
                queue.wait(command.fence, fence_value)
            else:
                queue.wait_x(command.fence, fence_value, engines=command.engines, flush=command.flush)

    return queue_frame


def _display_of(job: Job, tear_percent: float) -> Display:
    machine = job.machine
    return Display(
        refresh_hz=1e6 / machine.refresh_us,
        lines=machine.lines,
        buffers=machine.buffers,
        throttle="in_flight" if machine.in_flight else "deadline",
        tear_percent=tear_percent,
        flip_lead_us=int(job.settings.flip_lead_us[0]),
        vrr_min_hz=1e6 / machine.longest_wait_us if machine.longest_wait_us else None,
        tolerance_us=int(job.settings.tolerance_us[0]),
    )


def trace(
    study: "Study | str | PathLike[str]", policy: str | None = None, device: int = 0, **choices: object
) -> "xr.Dataset":
    """Play one setting of a study on the console. Only the loads come from the kernels.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file.
    policy
        The policy to play, where the study has several.
    device
        Which device's loads to play.
    **choices
        Values by key, as for `framepace.trace`.

    Returns
    -------
    xarray.Dataset
        What `framepace.trace` gives: the measured frames, along `frame`.
    """
    from framepace.sweeps.simulate.jobs import jobs_of
    from framepace.sweeps.simulate.tracing import one_setting, trace_columns
    from framepace.sweeps.study.gpu.commands import CACHES

    grid = one_setting(study, policy, choices)
    [job] = jobs_of(grid)
    values, machine, loads_us = grid.parameters, job.machine, trace_columns(grid, device)["loads_us"]
    offset_us, program = int(job.settings.offset_us[0]), values.get("gpu_program")
    resolution = resolution_of(job.scaling) if job.scaling else None
    traced = run_standard_game(
        loads_us[:, : len(STAGE_KEYS)],
        display=_display_of(job, values["tear_percent"]),
        interval_us=machine.interval_us,
        offset_us=offset_us,
        period=machine.period,
        largest_period=machine.max_period,
        pacer=PolicyPacer(machine, job.settings.parameters[0].tolist(), offset_us),
        render_thread=bool(job.settings.render_thread[0]),
        early_start_us=int(job.settings.patience_us[0]) if machine.early_starts else None,
        gpu_program=program and _program_player(program, loads_us, resolution or Resolution()),
        costs=GpuCosts(
            pfp_refill_us=values.get("pfp_refill_us", 0),
            ce_refill_us=values.get("ce_refill_us", 0),
            flush_us={cache: values.get(f"{cache}_flush_us", 0) for cache in CACHES},
        ),
        resolution=resolution,
    )
    return traced.assign_attrs(policy=grid.name).isel(frame=slice(job.warmup, None))
