"""How far a workload's frames depend on each other, and so how much a run of it can tell.

A run cannot show what it has not met: a slower device than any it drew, or a longer heavy spell. The study
says how likely those are. A frame's load is taken as a normal variable, of which one share stays with the
device and the rest fades by `correlation` each frame, and a miss as that variable passing a threshold.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..base.variables import Floats
from ..study.axes import values_of
from ..study.grid import Grid
from ..study.parameters import Parameters
from ..study.tables import STAGES, Run

_ENOUGH_DEVICES, _BATCHES, _SHORTEST_BATCH_FRAMES = 8, 32, 50
_LAGS = 40  # at which correlations are summed
_EVENTS_IF_NONE_SEEN = 3.7  # the upper 95 % limit of a Poisson mean
_BURST_ROUNDS = 3
_LITTLE_GAIN = 1.4  # of the 2 that twice as many independent frames would give


@dataclass(frozen=True)
class EffectiveSample:
    """What each cell's frames are worth, given how they depend on each other. Arrays are by cell."""

    frames: Floats  # the number that the batches' variance may be divided by
    degrees_of_freedom: Floats
    burst_share: Floats  # of all frames, in one burst of misses that the run may happen to lack
    slow_variation: Floats  # the coefficient of variation of what changes more slowly than frames


@dataclass(frozen=True)
class _Dependence:
    """Each array broadcasts against its grid."""

    device_share: Floats  # of the load's variance
    fading: Floats
    variation: Floats

    @property
    def _is_none(self) -> NDArray[np.bool_]:
        """Such a cell gets exactly what it would in a grid of its own."""
        return np.asarray((self.device_share == 0) & (self.fading == 0))

    def _times_independent(self, frames: int, rate: Floats | None = None) -> Floats:
        """The variance of a mean over one device's frames, as a multiple of that of independent ones.

        It is the load's mean, or with `rate` that of misses so frequent.
        """
        edges = np.unique(np.rint(np.geomspace(1, frames, _LAGS)))
        lags = (edges[:-1] + edges[1:] - 1) / 2
        kept = self.device_share[..., None]
        correlation = kept + (1 - kept) * self.fading[..., None] ** lags
        if rate is not None:
            rate, slope = rate[..., None], np.sqrt(np.maximum(1 - correlation, 0) / (1 + correlation))
            correlation = 1 - 2 * special.owens_t(special.ndtri(rate), slope) / (rate * (1 - rate))
        return np.asarray(1 + 2 * np.sum(correlation * np.diff(edges) * (1 - lags / frames), axis=-1))

    def burst_frames(self, devices: int, frames: int) -> Floats:
        """The size of a burst, at the miss rate where a run might just fail to meet one."""
        burst = np.array(float(frames))
        for _ in range(_BURST_ROUNDS):
            rate = np.minimum(_EVENTS_IF_NONE_SEEN * burst / (devices * frames), 0.5)
            burst = np.clip(self._times_independent(frames, np.asarray(rate)), 1, frames)
        return np.where(self._is_none, 1, burst)

    def understatement(self, run: Run, batch: int) -> Floats:
        """How many times too small the variance comes out where a device's batches are alike."""
        if batch == run.frames:
            return np.ones(())
        batches = run.devices * run.frames / batch
        of_mean = self._times_independent(run.frames) / (run.frames * run.devices)
        between_batches = np.maximum(self._times_independent(batch) / batch - of_mean, 1e-300)
        return np.where(self._is_none, 1, np.clip(of_mean * (batches - 1) / between_batches, 1, batches))


def _stage_jitter(load_ms: float | None, own: float | None, common: float, capture: object) -> float:
    """NaN for a stage with no load."""
    is_idle = load_ms == 0 or (load_ms is None and capture is None)
    return math.nan if is_idle else common if own is None else own


def _dependence(grid: Grid) -> _Dependence | None:
    """None where every frame is drawn afresh."""
    if not any(any(values_of(grid.parameters[key])) for key in ("device_spread", "correlation")):
        return None
    jitters, bounded = [], np.zeros(())
    for stage in STAGES:
        jitters.append(grid.along(_stage_jitter, f"{stage}_ms", f"{stage}_jitter", "jitter", "capture"))
        shape_keys = (f"{stage}_distribution", "distribution")
        bounded = bounded + grid.along(lambda own, common: (own or common) == "uniform", *shape_keys)
    for work in program.timed_work if (program := grid.parameters.get("gpu_program")) else ():
        jitters.append(grid.along(float, "jitter") if work.jitter is None else np.array(work.jitter))
    by_stage = np.stack(np.broadcast_arrays(*jitters))
    least, most = np.nan_to_num(np.fmin.reduce(by_stage)), np.nan_to_num(np.fmax.reduce(by_stage))
    # Any stages may decide a miss, so take the least that a sum of them can vary. Bounded jitter cannot
    # stand in for a slow device at all.
    fresh = np.where(bounded, 0, least**2 / np.maximum(np.isfinite(by_stage).sum(axis=0), 1))
    spread, fading = grid.along(float, "device_spread"), grid.along(abs, "correlation") * (most > 0)
    device_share = np.asarray(spread**2 / np.maximum(spread**2 + fresh, 1e-300))
    return _Dependence(device_share, np.asarray(fading), np.hypot(spread, most * fading))


def independent_unit(grid: Grid) -> Literal["devices", "frames", "capture"]:
    """What narrows a grid's confidence limits.

    "devices" where longer runs would do little, since a device keeps its slowness or its load drifts too
    slowly; "capture" where only a longer capture would; else "frames", on any number of devices.
    """
    if dependence := _dependence(grid):
        now, doubled = (dependence.burst_frames(grid.run.devices, grid.run.frames * each) for each in (1, 2))
        if np.any(2 * now / doubled < _LITTLE_GAIN):
            return "devices"
    return "capture" if grid.parameters["capture"] else "frames"


def _batch_frames(replays_in_order: bool, run: Run) -> int:
    independent = 1 if replays_in_order else run.devices
    if independent >= _ENOUGH_DEVICES:
        return run.frames
    return math.ceil(run.frames / max(min(_BATCHES // independent, run.frames // _SHORTEST_BATCH_FRAMES), 1))


def batch_frames(values: Parameters, run: Run) -> int:
    """Confidence limits compare devices. Where those are few or all alike, they compare runs of frames."""
    return _batch_frames(values["capture"] is not None and values["replay"] == "in_order", run)


def effective_sample(grid: Grid, frames: Floats, batches: Floats) -> EffectiveSample:
    """`frames` and `batches` are those counted in each cell."""
    run, capture = grid.run, grid.parameters["capture"]
    in_order = grid.along(lambda replay: bool(capture) and replay == "in_order", "replay")
    understatement, burst_frames, variation = np.ones(()), np.ones(()), np.zeros(())
    if dependence := _dependence(grid):
        ordered, drawn = (dependence.understatement(run, _batch_frames(each, run)) for each in (True, False))
        understatement = np.where(in_order, ordered, drawn)
        burst_frames, variation = dependence.burst_frames(run.devices, run.frames), dependence.variation
    understatement = grid.by_cell(understatement)
    worth = frames / understatement
    if capture:  # replaying it again and again adds nothing to what its own frames tell
        recorded = grid.by_cell(grid.along(lambda each: len(each.loads_us), "capture"))
        played_once = np.minimum(worth, np.minimum(frames / run.devices, recorded))
        worth = np.where(grid.by_cell(in_order), played_once, 1 / (1 / worth + 1 / recorded))
    return EffectiveSample(
        frames=worth,
        degrees_of_freedom=np.where(batches > 1, np.maximum(np.rint((batches - 1) / understatement), 1), 0),
        burst_share=np.minimum(grid.by_cell(burst_frames) / frames, 1),
        slow_variation=grid.by_cell(variation),
    )
