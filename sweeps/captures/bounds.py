"""From screened figures to stage loads: the safe bound, the best case, and when neither means anything."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from .capture import Mask, Times
from .loads import Loads, Supplied
from .locks import Lock, find_lock
from .roles import GPU_STAGES, Role
from .rows import Rows, typical

_BOTTLENECK = 0.9
_MIRRORED_FRAMES = 0.25
# Intervals this many times the slowest stage, and this much longer, are not explained by the stages.
_UNEXPLAINED_RATIO, _UNEXPLAINED_MS = 1.4, 1.0

CPU_RECIPE = (
    "CPU time without waits: capture the same scene again at the lowest resolution, uncapped, "
    "and add --cpu-from THAT.csv (or give the engine's own figure with --cpu-ms)"
)
_GPU_RECIPE = "GPU busy time, from PresentMon 2 or the engine's GPU timestamps (--gpu-ms)"
_UNEXPLAINED_RECIPE = (
    "the time of whatever sets the pace, such as another thread (--column cpu_render_ms=NAME)"
)
_KICKOFF_RECIPE = (
    "the time from the start of rendering to the first GPU submission (--column kickoff_ms=NAME)"
)


class Basis(Enum):
    """What a processor's time rests on. The value is the share of a locked interval that means waiting."""

    ABSENT = 0.0
    WALL_TIME = 0.8
    TIMER = 0.97
    SUPPLIED = np.inf


@dataclass(frozen=True)
class Processor:
    """The CPU or the GPU, as one capture shows it."""

    name: str
    basis: Basis
    slowest_ms: Times
    """Its longest stage in each frame, or the interval if it was not measured."""


def bound_loads(rows: Rows, supplied: Supplied) -> Loads:
    """The loads of screened rows, with the interval standing in for a processor that was not measured."""
    loads = Loads.of(rows, supplied)
    if not len(rows):
        return loads
    cpu_basis = (
        Basis.SUPPLIED if supplied.cpu else Basis.WALL_TIME if rows.has(Role.CPU_BUSY) else Basis.TIMER
    )
    cpu = _processor("CPU", (Role.UPDATE, Role.RENDER), cpu_basis, loads, rows)
    gpu = _processor("GPU", GPU_STAGES, Basis.SUPPLIED if supplied.gpu else Basis.TIMER, loads, rows)

    if rows.has(Role.INTERVAL):
        if lock := find_lock(rows):
            _refuse_waiting(loads, lock, rows[Role.INTERVAL], (cpu, gpu))
        elif not (supplied.cpu or supplied.gpu):
            _check_explained(loads, rows[Role.INTERVAL], np.maximum(cpu.slowest_ms, gpu.slowest_ms))
        _find_best_case(loads, rows[Role.INTERVAL], cpu, gpu)
    elif absent := [each for each in (cpu, gpu) if each.basis is Basis.ABSENT]:
        loads.problem = (
            f"nothing measures or bounds the {_names(absent, 'or')} time. Map its column or the frame "
            f"interval with --column, or give {_options(absent)} (0 if there is none)."
        )

    if not (supplied.cpu or supplied.gpu) and loads.best_case_ms is None:
        _read_kickoff(loads, rows)
    if Role.RENDER in loads.sources and Role.KICKOFF not in loads.sources:
        _bound_kickoff(loads)
    if rows.has(Role.RENDER, Role.RENDER_WORK) and not supplied.cpu:
        _leave_waits_out_of_best_case(loads, rows)
    return loads


def _processor(name: str, stages: tuple[Role, ...], basis: Basis, loads: Loads, rows: Rows) -> Processor:
    if measured := [loads.stages_ms[stage] for stage in stages if stage in loads.sources]:
        return Processor(name, basis, np.maximum.reduce(measured))
    if not rows.has(Role.INTERVAL):
        return Processor(name, Basis.ABSENT, np.zeros(len(rows)))
    loads.put(stages[0], rows[Role.INTERVAL], f"at most the frame interval, {rows.sources[Role.INTERVAL]}")
    return Processor(name, Basis.ABSENT, rows[Role.INTERVAL])


def _refuse_waiting(loads: Loads, lock: Lock, intervals: Times, processors: tuple[Processor, ...]) -> None:
    shares = [(each, typical(each.slowest_ms) / typical(intervals)) for each in processors]
    if not lock.common and any(each.basis is Basis.TIMER and share >= _BOTTLENECK for each, share in shares):
        return  # A steady bottleneck explains the steady pace.
    locked = f"the frame rate is locked to {lock.rate_hz:.4g} fps by vsync or a cap"
    if waiting := [each for each, share in shares if share >= each.basis.value]:
        loads.problem = (
            f"{locked}, so the {_names(waiting, 'and')} time is mostly waiting, not work. Capture again "
            f"with vsync and every frame limiter off (game and driver), or give {_options(waiting)}."
        )
    else:
        loads.notes.append(f"It seems that {locked}, but the stage times leave that wait out.")


def is_unexplained(intervals_ms: Times, slowest_ms: Times) -> Mask:
    """By frame. With nothing to wait for, a frame takes as long as its slowest stage."""
    return intervals_ms > np.maximum(_UNEXPLAINED_RATIO * slowest_ms, slowest_ms + _UNEXPLAINED_MS)


def _check_explained(loads: Loads, intervals: Times, slowest_ms: Times) -> None:
    if is_unexplained(intervals, slowest_ms).mean() > 0.5:
        loads.bound_is_safe, loads.missing_measurement = False, _UNEXPLAINED_RECIPE
        loads.notes.append(
            f"The frame interval ({typical(intervals):.1f} ms) is far longer than every stage (at most "
            f"{typical(slowest_ms):.1f} ms), with no sign of vsync or a cap. Something that the file does "
            "not measure sets the pace, so these loads may be too light. Simulations count the missing time "
            f"as CPU work. To do better, you need {_UNEXPLAINED_RECIPE}."
        )


def _find_best_case(loads: Loads, intervals: Times, cpu: Processor, gpu: Processor) -> None:
    absent = [each for each in (cpu, gpu) if each.basis is Basis.ABSENT]
    cpu_full = cpu.slowest_ms >= Basis.WALL_TIME.value * intervals
    both_full = cpu_full & (gpu.slowest_ms >= _BOTTLENECK * intervals)
    can_mirror = cpu.basis in (Basis.WALL_TIME, Basis.ABSENT) and gpu.basis is Basis.TIMER
    if can_mirror and both_full.mean() >= _MIRRORED_FRAMES:
        loads.notes.append("The CPU figure mirrors the GPU: it includes waiting for it, and is only a bound.")
        loads.best_case_ms = {stage: times for stage, times in loads.stages_ms.items() if stage in GPU_STAGES}
        loads.missing_measurement = CPU_RECIPE
    elif absent:
        loads.notes.append(f"No {_names(absent, 'or')} time was recorded, so the frame interval bounds it.")
        # Something took the whole interval, so the best case is that the two processors overlap fully.
        best = dict(loads.stages_ms)
        best.pop(Role.KICKOFF, None)
        if Role.RENDER not in best:
            best[Role.RENDER] = best.pop(Role.UPDATE)
        loads.best_case_ms = best
        # With no GPU time to compare, wall time that fills the interval may be a wait for the GPU.
        cpu_in_doubt = cpu.basis is Basis.ABSENT or (
            cpu.basis is Basis.WALL_TIME and float(cpu_full.mean()) >= _MIRRORED_FRAMES
        )
        recipes = [CPU_RECIPE] * cpu_in_doubt + [_GPU_RECIPE] * (gpu.basis is Basis.ABSENT)
        loads.missing_measurement = "; and ".join(recipes)


def _read_kickoff(loads: Loads, rows: Rows) -> None:
    if not rows.has(Role.CPU_BUSY, Role.START_TO_GPU, Role.GPU_IDLE):
        return
    cpu, latency = rows[Role.CPU_BUSY], rows[Role.START_TO_GPU]
    # A GPU that mostly starts after Present was busy with earlier frames, which hides the kickoff.
    if np.mean(latency < cpu) <= 0.5:
        return
    # The model runs a frame's GPU work in one piece. Gaps in it go first, so that it ends when it really did.
    kickoff = np.fmin(np.maximum(latency + np.maximum(rows[Role.GPU_IDLE], 0), 0), cpu)
    loads.put(Role.RENDER, cpu, loads.sources[Role.UPDATE])
    loads.remove(Role.UPDATE)
    loads.put(
        Role.KICKOFF, kickoff, f"{rows.sources[Role.START_TO_GPU]} and the GPU's idle time within the frame"
    )


def _bound_kickoff(loads: Loads) -> None:
    loads.best_case_ms = loads.best_case_ms or dict(loads.stages_ms)
    loads.put(Role.KICKOFF, loads.stages_ms[Role.RENDER], "at most the render time")
    loads.missing_measurement = loads.missing_measurement or _KICKOFF_RECIPE
    loads.notes.append("The file does not show when the GPU starts, so it waits for all of rendering.")


def _leave_waits_out_of_best_case(loads: Loads, rows: Rows) -> None:
    work = rows[Role.RENDER_WORK]
    waits_ms = float(np.mean(rows[Role.RENDER] - work))
    if waits_ms < 0.001:
        return
    best = loads.best_case_ms = (loads.best_case_ms or loads.stages_ms) | {Role.RENDER: work}
    if Role.KICKOFF in best:
        best[Role.KICKOFF] = np.minimum(best[Role.KICKOFF], work)
    loads.notes.append(
        f"The render thread waits for {waits_ms:.2f} ms of its time, which the best case leaves out."
    )
    if waits_ms > 0.1 * rows[Role.RENDER].mean() or not loads.missing_measurement:
        loads.missing_measurement = "; and ".join(filter(None, (CPU_RECIPE, loads.missing_measurement)))


def _names(processors: list[Processor], conjunction: str) -> str:
    return f" {conjunction} ".join(each.name for each in processors)


def _options(processors: list[Processor]) -> str:
    return " and ".join(f"--{each.name.lower()}-ms" for each in processors)
