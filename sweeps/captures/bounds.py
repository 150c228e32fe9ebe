"""From screened figures to stage loads: the safe bound, the best case, and when neither means anything."""

from dataclasses import dataclass, field

import numpy as np

from framepace.kernels.limits import STAGE_KEYS

from .capture import Times
from .locks import find_lock
from .table import Table

_STAGES = {"CPU": ("cpu_update_ms", "cpu_render_ms"), "GPU": ("gpu_graphics_ms", "gpu_compute_ms")}
# For each kind of figure, the share of a locked interval from which it is taken to be waiting.
_WAITING_SHARE = {"absent": 0.0, "wall time": 0.8, "timer": 0.97, "supplied": np.inf}
_BOTTLENECK = 0.9
_MIRRORED_FRAMES = 0.25

_MEASUREMENTS = {
    "CPU": "CPU time without waits, from the engine's own timers or a run at low resolution (--cpu-ms)",
    "GPU": "GPU busy time, from PresentMon 2 or the engine's GPU timestamps (--gpu-ms)",
}


@dataclass
class Loads:
    stages_ms: dict[str, Times]
    sources: dict[str, str]
    best_case_ms: dict[str, Times] | None = None
    missing_measurement: str | None = None
    problem: str | None = None
    notes: list[str] = field(default_factory=list)

    def put(self, key: str, times_ms: Times, source: str) -> None:
        self.stages_ms[key], self.sources[key] = times_ms, source

    def supply(self, frames: int, cpu_ms: float | None, gpu_ms: float | None) -> None:
        """Put the user's figures in place of whatever was read for that processor."""
        for time_ms, keys, option in (
            (cpu_ms, (*_STAGES["CPU"], "kickoff_ms"), "--cpu-ms"),
            (gpu_ms, _STAGES["GPU"], "--gpu-ms"),
        ):
            if time_ms is not None:
                for key in set(keys) & set(self.sources):
                    del self.stages_ms[key], self.sources[key]
                self.put(keys[0], np.full(frames, time_ms), f"supplied by {option}")
                self.notes.append(
                    f"{option} puts {time_ms:g} ms in every frame, so give a slow frame's time."
                )

    def slowest(self, processor: str) -> Times:
        stages_ms: Times = np.array(
            [self.stages_ms[key] for key in _STAGES[processor] if key in self.sources]
        )
        times_ms: Times = stages_ms.max(axis=0)
        return times_ms


def bound_loads(table: Table, cpu_ms: float | None, gpu_ms: float | None) -> Loads:
    figures: dict[str, Times] = {
        role: table.rows[role].to_numpy() for role in table.sources if role in table.rows
    }
    read = [key for key in STAGE_KEYS if key in figures]
    loads = Loads({key: figures[key] for key in read}, {key: table.sources[key] for key in read})
    if "cpu_busy_ms" in figures:
        loads.put("cpu_update_ms", figures["cpu_busy_ms"], table.sources["cpu_busy_ms"])
    loads.supply(len(table.rows), cpu_ms, gpu_ms)
    if table.rows.empty:
        return loads

    absent = [name for name, keys in _STAGES.items() if loads.sources.keys().isdisjoint(keys)]
    if (intervals := figures.get("interval_ms")) is not None:
        bound = f"at most the frame interval, {table.sources['interval_ms']}"
        kinds = {"CPU": "wall time" if "cpu_busy_ms" in figures else "timer", "GPU": "timer"}
        kinds |= {name: "supplied" for name, ms in (("CPU", cpu_ms), ("GPU", gpu_ms)) if ms is not None}
        for name in absent:
            kinds[name] = "absent"
            loads.put(_STAGES[name][0], intervals, bound)
        _refuse_waiting(loads, intervals, kinds)
        _find_best_case(loads, intervals, kinds)
    elif absent:
        loads.problem = (
            f"nothing measures or bounds the {' or '.join(absent)} time. Map its column or the frame "
            f"interval with --column, or give {_options(absent)} (0 if there is none)."
        )

    if cpu_ms is None and gpu_ms is None and loads.best_case_ms is None:
        _read_kickoff(loads, figures, table.sources)
    if "cpu_render_ms" in loads.sources and "kickoff_ms" not in loads.sources:
        loads.put("kickoff_ms", loads.stages_ms["cpu_render_ms"], "at most the render time")
        loads.best_case_ms = loads.best_case_ms or {
            **loads.stages_ms,
            "kickoff_ms": np.zeros(len(table.rows)),
        }
        loads.missing_measurement = loads.missing_measurement or (
            "the time from the start of rendering to the first GPU submission (--column kickoff_ms=NAME)"
        )
        loads.notes.append("The file does not show when the GPU starts, so it waits for all of rendering.")
    return loads


def _refuse_waiting(loads: Loads, intervals: Times, kinds: dict[str, str]) -> None:
    lock = find_lock(intervals)
    if lock is None:
        return
    share = {name: np.median(loads.slowest(name)) / np.median(intervals) for name in _STAGES}
    if not lock.common and any(kinds[name] == "timer" and share[name] >= _BOTTLENECK for name in _STAGES):
        return  # A steady bottleneck explains the steady pace.
    locked = f"the frame rate is locked to {lock.rate_hz:.4g} fps by vsync or a cap"
    if waiting := [name for name in _STAGES if share[name] >= _WAITING_SHARE[kinds[name]]]:
        loads.problem = (
            f"{locked}, so the {' and '.join(waiting)} time is mostly waiting, not work. Capture again "
            f"with vsync and every frame limiter off (game and driver), or give {_options(waiting)}."
        )
    else:
        loads.notes.append(f"It seems that {locked}, but the stage times leave that wait out.")


def _find_best_case(loads: Loads, intervals: Times, kinds: dict[str, str]) -> None:
    absent = [name for name in _STAGES if kinds[name] == "absent"]
    cpu_full = loads.slowest("CPU") >= _WAITING_SHARE["wall time"] * intervals
    both_full = cpu_full & (loads.slowest("GPU") >= _BOTTLENECK * intervals)
    can_mirror = kinds["CPU"] in ("wall time", "absent") and kinds["GPU"] == "timer"
    if can_mirror and both_full.mean() >= _MIRRORED_FRAMES:
        loads.notes.append("The CPU figure mirrors the GPU: it includes waiting for it, and is only a bound.")
        loads.best_case_ms = {key: times for key, times in loads.stages_ms.items() if key in _STAGES["GPU"]}
    elif absent:
        loads.notes.append(f"No {' or '.join(absent)} time was recorded, so the frame interval bounds it.")
        # Something took the whole interval, so the best case is that the two processors overlap fully.
        loads.best_case_ms = {key: times for key, times in loads.stages_ms.items() if key != "kickoff_ms"}
        if "cpu_render_ms" not in loads.best_case_ms:
            loads.best_case_ms["cpu_render_ms"] = loads.best_case_ms.pop("cpu_update_ms")
    if loads.best_case_ms is not None:
        loads.missing_measurement = "; and ".join(_MEASUREMENTS[name] for name in absent or ["CPU"])


def _read_kickoff(loads: Loads, figures: dict[str, Times], sources: dict[str, str]) -> None:
    if not {"cpu_busy_ms", "gpu_latency_ms", "gpu_wait_ms"} <= set(figures):
        return
    cpu, latency = figures["cpu_busy_ms"], figures["gpu_latency_ms"]
    # A GPU that mostly starts after Present was busy with earlier frames, which hides the kickoff.
    if np.mean(latency < cpu) <= 0.5:
        return
    # The model runs a frame's GPU work in one piece. Gaps in it go first, so that it ends when it really did.
    kickoff = np.fmin(np.maximum(latency + np.maximum(figures["gpu_wait_ms"], 0), 0), cpu)
    loads.put("cpu_render_ms", loads.stages_ms.pop("cpu_update_ms"), loads.sources.pop("cpu_update_ms"))
    loads.put("kickoff_ms", kickoff, f"{sources['gpu_latency_ms']} and the GPU's idle time within the frame")


def _options(processors: list[str]) -> str:
    return " and ".join(f"--{name.lower()}-ms" for name in processors)
