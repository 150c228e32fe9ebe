"""Holds the rules that apply to a PC against a PresentMon capture. A PC has no origin and no deadline."""

from typing import NamedTuple

import numpy as np

from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures.presents import Presents
from framepace.validation.flips import FlipLead, flip_time, lead_from_vblanks, lead_from_waits
from framepace.validation.replay import Replay, replay_uncapped
from framepace.validation.results import Fitted, Validation
from framepace.validation.scores import Floats, FrameLabels, Rule, RuleScore, earlier_or_later, score
from framepace.validation.timeline import commonest, previous
from framepace.validation.vblanks import Beat, Vblanks, find_beat, find_vblanks

_TOLERANCE_US = 500  # Windows stamps a flip in an interrupt handler, which is sometimes this late
_SHARE_ON_VBLANKS = 0.9
_SLOWEST_REFRESH_US = 21_000
_FEWEST_FRAMES = 10

FLIP_AT_VBLANK = Rule(
    "flip",
    "A frame flips at the first vblank after it is done",
    "every interval is the commonest one",
    "a scene heavy enough that some frames are late",
)
FLIP_AT_ONCE = Rule(
    "flip",
    "With tearing allowed, a frame flips as soon as it is done",
    "every interval is as long as the one before",
    "a scene whose frame time varies",
)


class _Shown(NamedTuple):
    """The frames that reached the display, in order."""

    labels: FrameLabels
    done_us: Floats
    flip_us: Floats
    sync_interval: Floats


def _vblanks_of(shown: _Shown) -> Vblanks | None:
    """The grid of a fixed-refresh display, if the flips wait for one."""
    gaps_us, waits_us = np.diff(shown.flip_us), shown.flip_us - shown.done_us
    if np.mean(waits_us <= _TOLERANCE_US) > 0.5:  # a steady frame rate is not a refresh rate
        return None
    shortest_us = float(np.quantile(gaps_us, 0.05))
    for refreshes in range(int(shortest_us // _SLOWEST_REFRESH_US) + 1, 5):
        if shortest_us > 0 and (beat := find_beat(gaps_us, shortest_us / refreshes)):
            loose = Beat(beat.period_us, max(beat.noise_us, _TOLERANCE_US / 8))
            if np.mean(loose.fits(gaps_us)) >= _SHARE_ON_VBLANKS:
                return find_vblanks(shown.flip_us, loose)
    return None


def _flips_at_vblanks(shown: _Shown, vblanks: Vblanks) -> tuple[RuleScore, FlipLead]:
    refresh_us, done_us = vblanks.refresh_us, vblanks.on_model_clock(shown.done_us)
    flip_us = (vblanks.on_model_clock(shown.flip_us) + refresh_us // 2) // refresh_us * refresh_us
    held = np.maximum(np.nan_to_num(shown.sync_interval), 1).astype(np.int64)
    earliest_us = previous(flip_us) + held * refresh_us
    lead = lead_from_vblanks(done_us[1:], flip_us[1:], earliest_us[1:], refresh_us, 0)
    error_us = flip_us - flip_time(done_us + lead.working_us, earliest_us, refresh_us)
    gaps_us = flip_us - previous(flip_us)
    scored = score(
        FLIP_AT_VBLANK,
        shown.labels,
        tested=np.arange(len(flip_us)) > 0,
        agrees=error_us == 0,
        guess_agrees=gaps_us == commonest(gaps_us[1:]),
        describe=lambda n: f"flipped {earlier_or_later(error_us[n])} than predicted",
    )
    return scored, lead


def _flips_at_once(shown: _Shown) -> tuple[RuleScore, FlipLead]:
    waits_us = shown.flip_us - shown.done_us
    lead = lead_from_waits(waits_us, _TOLERANCE_US) or FlipLead()
    error_us = waits_us - lead.working_us
    scored = score(
        FLIP_AT_ONCE,
        shown.labels,
        tested=np.arange(len(waits_us)) > 1,
        agrees=np.abs(error_us) <= _TOLERANCE_US,
        guess_agrees=np.abs(np.diff(shown.flip_us, 2, prepend=[np.nan, np.nan])) <= _TOLERANCE_US,
        describe=lambda n: f"flipped {earlier_or_later(error_us[n])} than predicted",
    )
    return scored, lead


def _replay(presents: Presents) -> Replay | None:
    cpu_us = 1000 * (presents.present_ms - presents.cpu_start_ms)
    known = ~np.isnan(cpu_us + presents.gpu_busy_ms)
    flip_us = 1000 * presents.display_ms[known]
    if np.sum(~np.isnan(np.diff(flip_us))) < _FEWEST_FRAMES or not np.any(presents.gpu_busy_ms > 0):
        return None
    return replay_uncapped(
        cpu_us[known], 1000 * presents.gpu_busy_ms[known], 1000 * presents.cpu_start_ms[known], flip_us
    )


def validate_presents(presents: Presents) -> Validation:
    rows = np.flatnonzero(~np.isnan(presents.display_ms + presents.gpu_done_ms))
    if len(rows) < _FEWEST_FRAMES:
        raise InputError(
            f"{presents.path}: {len(rows)} frames have both a display time and a time at which the GPU "
            f"finished, and validate needs {_FEWEST_FRAMES}. Record with PresentMon's display and GPU "
            "tracking on, or choose another --stream."
        )
    shown = _Shown(
        FrameLabels(rows, presents.row_numbers[rows]),
        done_us=1000 * np.fmax(presents.gpu_done_ms, presents.present_ms)[rows],
        flip_us=1000 * presents.display_ms[rows],
        sync_interval=presents.sync_interval[rows],
    )
    vblanks = _vblanks_of(shown)
    scored, lead = _flips_at_vblanks(shown, vblanks) if vblanks else _flips_at_once(shown)
    notes = ["A PC has no origin, so this says nothing of a console's throttle, offsets or deadlines."]
    if np.mean(np.char.startswith(presents.present_mode[rows].astype(str), "Composed")) > 0.5:
        notes.append(
            "These frames go through the desktop compositor, which the model does not have, so the lead "
            "includes its delay. Its own flips are those of --stream dwm.exe, if the capture has them."
        )
    return Validation(
        file=presents.path.name,
        format=presents.format,
        stream=presents.stream,
        frames=len(rows),
        absent_frames=len(presents.display_ms) - len(rows),
        fitted=Fitted(
            refresh_hz=round(1e6 / vblanks.beat.period_us, 3) if vblanks else None,
            flip_lead_us=lead.fitted_us,
            flip_lead_range_us=(lead.low_us, lead.high_us),
        ),
        rules={scored.name: scored},
        # Under vsync one wrong flip shifts all that follow, so only an uncapped run can be replayed.
        replay=None if vblanks else _replay(presents),
        notes=tuple(notes),
    )
