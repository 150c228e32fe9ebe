"""Runs a study's setting on the console, as a second opinion on `framepace.trace`."""

import math
from collections import deque
from os import PathLike
from statistics import median
from typing import TYPE_CHECKING, Any

from framepace.console.device import Console
from framepace.console.frames import FrameStatistics
from framepace.console.settings import Display, GpuCosts
from framepace.console.standard_game import run_standard_game
from framepace.kernels.job import Machine
from framepace.kernels.policies.policy import SeenFrame, State, outline

if TYPE_CHECKING:
    import xarray as xr

    from framepace.sweeps.study.gpu.commands import Program
    from framepace.sweeps.study.study import Study


class PolicyPacer:
    """Calls a policy function in plain Python, and works out its window statistics from scratch."""

    def __init__(self, machine: Machine, parameters: list[float], offset_us: int) -> None:
        self._machine, self._parameters = machine, parameters
        self._request = (offset_us, machine.period)
        self._lead_us = float(machine.period * machine.interval_us - offset_us)
        self._durations_us: deque[int] = deque(maxlen=max(machine.window, 3) + 1)
        self._count, self._state = 0, State()

    def _window_statistic(self, name: str) -> float:
        length, durations_us = self._machine.window, list(self._durations_us)
        window = durations_us[-length:]
        if name == "expired_us":
            return durations_us[-length - 1] if self._count > length else 0
        if name == "window_mean_us":
            return sum(window) // len(window)
        if name == "window_max_us":
            return max(window)
        if name == "window_quantile_us":
            return sorted(window)[max(math.ceil(round(self._machine.quantile * len(window), 9)), 1) - 1]
        padded = (durations_us[:1] * 2 + durations_us)[-max(length, 3) :]
        return max(median(padded[start : start + 3]) for start in range(len(padded) - 2))

    def __call__(self, seen: FrameStatistics | None) -> tuple[int, int]:
        policy, interval_us = self._machine.policy, self._machine.interval_us
        if policy is None or seen is None:
            return self._request
        self._count += 1
        self._durations_us.append(seen.duration_us)
        frame = SeenFrame()
        frame.duration_us, frame.budget_us = float(seen.duration_us), float(seen.deadline_us - seen.origin_us)
        frame.late, frame.missed, frame.count = float(seen.late), float(seen.missed), float(self._count)
        frame.interval_us, frame.lead_us, frame.period = (
            float(interval_us),
            self._lead_us,
            float(self._request[1]),
        )
        if statistic := outline(policy).statistic:
            setattr(frame, statistic, float(self._window_statistic(statistic)))
        self._lead_us = float(policy(frame, self._state, *self._parameters))
        period = min(max(math.floor(frame.period), 1), self._machine.max_period)
        self._request = (
            math.floor(min(max(period * interval_us - self._lead_us, 0), interval_us - 1)),
            period,
        )
        return self._request


def _queue_program(program: "Program", loads_us: list[int], console: Console, frame: int) -> None:
    from framepace.sweeps.study.tables import STAGES

    timed_us = iter(loads_us[len(STAGES) :])
    for queue_number, _, command in program:
        queue = (console.direct, console.compute)[queue_number]
        if command.op == "work":
            load_us = loads_us[STAGES.index(command.stage)] if command.stage else next(timed_us)
            queue.work(math.floor(load_us * command.share + 0.5), indirect_args=command.indirect_args)
            continue
        value = command.value + command.per_frame * frame
        if command.op == "write32":
            queue.write_32bit_value(command.address, value)
        elif command.op == "wait32":
            engine = "pfp" if command.stalls else "me"
            queue.wait_32bit_value_x(command.address, command.compare, value, command.mask, engine=engine)
        elif command.op == "signal":
            queue.signal(command.fence, max(value, 0) % 2**64)
        elif command.op == "wait":
            queue.wait(command.fence, max(value, 0) % 2**64)
        else:
            queue.wait_x(command.fence, max(value, 0) % 2**64, engines=command.engines, flush=command.flush)


def trace(
    study: "Study | str | PathLike[str]", policy: str | None = None, device: int = 0, **choices: Any
) -> "xr.Dataset":
    """What `framepace.trace` gives, from the console. Only the loads come from the kernels."""
    from framepace.sweeps.simulate.jobs import jobs_of
    from framepace.sweeps.simulate.tracing import one_setting, trace_columns
    from framepace.sweeps.study.gpu.commands import CACHES
    from framepace.sweeps.study.tables import STAGES

    grid = one_setting(study, policy, choices)
    [job] = jobs_of(grid)
    values, machine, loads_us = grid.parameters, job.machine, trace_columns(grid, device)["loads_us"]
    offset_us, program = int(job.settings.offset_us[0]), values.get("gpu_program")
    traced = run_standard_game(
        loads_us[:, : len(STAGES)],
        display=Display(
            refresh_hz=1e6 / machine.refresh_us,
            lines=machine.lines,
            buffers=machine.buffers,
            throttle=values["throttle"],
            tear_percent=values["tear_percent"],
        ),
        interval_us=machine.interval_us,
        offset_us=offset_us,
        period=machine.period,
        largest_period=machine.max_period,
        pacer=PolicyPacer(machine, job.settings.parameters[0].tolist(), offset_us),
        render_thread=bool(job.settings.render_thread[0]),
        early_start_us=int(job.settings.patience_us[0]) if machine.early_starts else None,
        gpu_program=program
        and (lambda console, n: _queue_program(program, loads_us[n].tolist(), console, n)),
        costs=GpuCosts(
            pfp_refill_us=values.get("pfp_refill_us", 0),
            ce_refill_us=values.get("ce_refill_us", 0),
            flush_us={cache: values.get(f"{cache}_flush_us", 0) for cache in CACHES},
        ),
    )
    return traced.assign_attrs(policy=grid.name).isel(frame=slice(job.warmup, None))
