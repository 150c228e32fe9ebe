"""The notes of a fit: why an answer is what it is, and what would improve it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from framepace.fitting.entries import CaptureSummary
from framepace.fitting.search import Search
from framepace.fitting.sources import Source
from framepace.fitting.wording import ms_text, rate_text
from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.study.axes import values_of

_MISSES_IF_NONE_SEEN, _AMPLE_MISSES = 3, 20  # the first is the one-sided 95 % limit
_MOST_NAMED = 3
_USUAL_FPS, _RARE, _STALL_US = (60, 40, 30), 0.01, 100_000
_STAGE_NAMES = {
    "cpu_update_ms": "CPU update",
    "cpu_render_ms": "CPU render",
    "gpu_graphics_ms": "GPU",
    "gpu_compute_ms": "GPU compute",
}


def frames_needed(rate: float) -> int:
    """To tell a rate from none."""
    return math.ceil(round(_MISSES_IF_NONE_SEEN / rate, 6))


def _overload_note(search: Search, capture: int) -> str:
    """Names the stage that most often takes longer than an interval, which no offset can make up for."""
    values, interval_us = search.grid.parameters, search.families[0].machine.interval_us
    recording = search.replays[capture].recording if search.replays else values["capture"]
    stages_us = {
        name: recording.loads_us[:, STAGE_KEYS.index(key)] * values[f"{key[:3]}_scale"]
        for key, name in _STAGE_NAMES.items()
        if recording and values[key] is None and not (key == "gpu_graphics_ms" and search.grid.scalers)
    }
    name = max(stages_us, key=lambda name: np.mean(stages_us[name] > interval_us), default="")
    if not name or (share := np.mean(stages_us[name] > interval_us)) <= search.baseline.limits.miss_rate[0]:
        return ""
    stage_us = stages_us[name]
    fault = f"{rate_text(share)} of the frames of {recording}"
    typical_us = float(np.median(stage_us[stage_us > interval_us]))
    if typical_us > _STALL_US and share < 0.5:
        return (
            f"{fault} stall in the {name} stage, for about {typical_us / 1000:.0f} ms each. No setting hides "
            "that. Mend the stalls or, if they are loading screens, cut them from the capture."
        )
    rates = [
        fps for fps in _USUAL_FPS if 1e6 / fps > 1.01 * interval_us and np.mean(stage_us > 1e6 / fps) < _RARE
    ]
    mends = [f"--fps {fps}" for fps in rates[:1]] + ["--min-pixel-share 0.5"] * (name == "GPU")
    return (
        f"{fault} need more {name} time than the whole {ms_text(interval_us)} interval. Cut that load"
        + f", or try {' or '.join(mends)}" * bool(mends)
        + "."
    )


def notes_on(search: Search, is_unreachable: bool, capture: int) -> list[str]:
    """The notes of one recommendation. `capture` is the one that decided it."""
    notes, longest = [], max(each.machine.max_period for each in search.families)
    if is_unreachable and not search.winner.too_slow[0]:
        overload = "" if longest < search.baseline.period else _overload_note(search, capture)
        if overload:
            notes.append(overload)
        elif longest < (wanted := max(search.baseline.period, 2)):
            notes.append(f"No period over {longest} was tried. For more time a frame, try --period {wanted}.")
    if (search.trials.hang_rate > 0).any():
        notes.append("Other settings hung the GPU, so this one may too, more rarely. Mend the GPU program.")
    return notes


def each_once(notes_by_capture: Mapping[str, Sequence[str]]) -> list[str]:
    """The notes of several captures. One that only some of them have says which."""
    named_by_note: dict[str, list[str]] = {}
    for name, notes in notes_by_capture.items():
        for note in notes:
            named_by_note.setdefault(note, []).append(name)
    merged = []
    for note, own in named_by_note.items():
        others = f" and {len(own) - 1} more" * (len(own) > 1)
        merged.append(note if len(own) == len(notes_by_capture) else f"{own[0]}{others}: {note}")
    return merged


def about_captures(
    source: Source, rate: float, holds_frame_rate: bool
) -> tuple[CaptureSummary | None, list[str]]:
    """`rate` is the target, or what the default one allows over the baseline."""
    recordings = [each for each in values_of(source.study.workload.capture) if each]
    needed, fps = frames_needed(rate), values_of(source.study.frame.fps)[0]
    notes = list(source.notes)
    short = [f"{each} ({len(each.loads_us):,} frames)" for each in recordings if len(each.loads_us) < needed]
    if short and holds_frame_rate:
        names = ", ".join(short[:_MOST_NAMED]) + f" and {len(short) - _MOST_NAMED} more" * (
            len(short) > _MOST_NAMED
        )
        ample = math.ceil(_AMPLE_MISSES / rate)
        notes.append(
            f"{names}: too short to show a rate as fine as {rate_text(rate)}, which takes {needed:,} frames. "
            f"Capture {ample:,} or more ({ample / fps / 60:.1f} minutes at {fps:g} fps)."
        )
    notes += each_once(
        {str(name): each.notes for name, each in zip(recordings, source.captures, strict=False)}
    )
    if len(recordings) != 1:
        return None, notes
    frames = len(recordings[0].loads_us)
    return CaptureSummary(
        name=str(recordings[0]),
        frames=frames,
        frames_needed=needed,
        supports_target=frames >= needed,
        missing_measurement=source.captures[0].missing_measurement if source.captures else None,
    ), notes
