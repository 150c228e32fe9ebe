"""The notes of a fit: why an answer is what it is, and what would improve it."""

import math
from collections.abc import Sequence

import numpy as np

from framepace.fitting.contests import Contest
from framepace.fitting.evidence import drift_of, finest_rate, frames_needed
from framepace.fitting.records import CaptureEvidence, Holdout, Recommendation
from framepace.fitting.sources import Source
from framepace.fitting.wording import ms_text, named_text, rate_text, score_text
from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.axes import values_of

_FEW_MISSES = 20
_NOTABLE_US, _NOTABLE_SHARE = 50, 0.85
_STAGE_NAMES = {
    "cpu_update_ms": "CPU update",
    "cpu_render_ms": "CPU render",
    "gpu_graphics_ms": "GPU",
    "gpu_compute_ms": "GPU compute",
}


def _length_note(name: str, frames: int, target: float, fps: float) -> str:
    """Says where a capture is too short for the target, or only just long enough. Otherwise it is ""."""
    needed, ample = frames_needed(target), math.ceil(_FEW_MISSES / target)
    length = f"{ample:,} frames ({ample / fps / 60:.1f} minutes at {fps:g} fps)"
    if frames < needed:
        return (
            f"{name} is too short for a target of {rate_text(target)}: its {frames:,} frames support "
            f"{rate_text(finest_rate(frames))} at the finest. The target needs at least {needed:,} "
            f"frames, with no miss among them. Capture {length} or more, or raise --miss-rate."
        )
    if frames < ample:
        return (
            f"The target allows only {frames * target:.0f} misses in the {frames:,} frames of {name}, so the "
            f"recommendation is cautious. A capture of {length} or more would allow less latency."
        )
    return ""


def _overload_note(contest: Contest) -> str:
    """Names the stage that most often takes longer than an interval, which no offset can make up for."""
    values, interval_us = contest.grid.parameters, contest.winner.branch.machine.interval_us
    shares = {}
    for key, name in _STAGE_NAMES.items():
        scale = values["gpu_scale" if key.startswith("gpu") else "cpu_scale"]
        if values[key] is None:
            shares[name] = np.mean(values["capture"].loads_us[:, STAGE_KEYS.index(key)] * scale > interval_us)
    name = max(shares, key=lambda name: shares[name], default="")
    if not name or shares[name] <= contest.target:
        return ""
    return (
        f"{rate_text(shares[name])} of the capture's frames need more {name} time than the whole "
        f"{ms_text(interval_us)} interval. Lower the frame rate with --fps, or cut that load."
    )


def _drift_note(recording: Recording) -> str:
    if not (drift := drift_of(recording.loads_us)).is_capped or drift.doubt_us < _NOTABLE_US:
        return ""
    return (
        f"The load in {recording} swings so slowly that it amounts to about {drift.scenes:.0f} independent "
        f"scenes. The fixed offset allows for frames {ms_text(drift.doubt_us)} slower than these, and no "
        "more: capture the heaviest scene, or use a policy that adapts."
    )


def advice(contest: Contest, holdout: Holdout | None) -> list[str]:
    """The notes of one recommendation."""
    notes = []
    if contest.winner.verdict(contest.target) == "unreachable":
        notes.append(_overload_note(contest) if contest.grid.parameters["capture"] else "")
        if not notes[0] and max(each.machine.period for each in contest.branches) == 1:
            notes.append("Only period 1 was tried. A longer one gives each frame more time: try --period 2.")
    elif holdout and holdout.miss_rate > contest.target:
        notes.append(
            "The held-out parts miss more than the target, so other play may too. Capture more play, or "
            "leave more margin."
        )
    if any(point.outcome.hang_rate for point in contest.points()):
        notes.append("Other settings hung the GPU, so this one may too, more rarely. Mend the GPU program.")
    return [note for note in notes if note]


def price_of_proof(ranked: Sequence[Recommendation], target: float) -> list[str]:
    """A note of the setting that one scenario's estimates would pick, where proof costs much latency."""
    likely = [
        (each.policy, point) for each in ranked for point in each.frontier if point.targeted_rate <= target
    ]
    if not likely or not ranked[0].feasible or ranked[0].scenario:
        return []
    policy, point = min(likely, key=lambda pair: pair[1].latency_mean_us)
    if point.latency_mean_us > _NOTABLE_SHARE * ranked[0].latency_mean_us:
        return []
    return [
        f"On this capture alone, {policy} with {named_text(point.settings)} gives {score_text(point)}. It is "
        f"not recommended, because its true rate may be up to {rate_text(point.miss_rate_interval[1])}. A "
        "longer capture or a higher --miss-rate would settle it."
    ]


def about_captures(source: Source, target: float) -> tuple[CaptureEvidence | None, list[str]]:
    fps = values_of(source.study.frame.fps)[0]
    recordings = [each for each in values_of(source.study.workload.capture) if each]
    notes = [_length_note(str(each), len(each.loads_us), target, fps) for each in recordings]
    notes += (
        map(_drift_note, recordings)
        if "fixed" in (each.kind for each in source.study.policy.values())
        else ()
    )
    gap = source.capture.missing_measurement if source.capture else None
    if source.capture:
        notes += [*source.capture.notes, f"To close the gap to the best case: {gap}" if gap else ""]
    evidence = None
    if len(recordings) == 1:
        frames, needed = len(recordings[0].loads_us), frames_needed(target)
        evidence = CaptureEvidence(
            name=str(recordings[0]),
            frames=frames,
            frames_needed=needed,
            supports_target=frames >= needed,
            missing_measurement=gap,
        )
    return evidence, [note for note in notes if note]
