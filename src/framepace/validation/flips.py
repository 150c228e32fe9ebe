"""The flip rule on a fixed-refresh display, and the flip lead and tear threshold that it is fitted with."""

from dataclasses import dataclass

import numpy as np

from framepace.validation.scores import (
    BUSY_RUN,
    Flags,
    Floats,
    Ints,
    Rule,
    RuleScore,
    earlier_or_later,
    score,
)
from framepace.validation.timeline import Timeline, previous

LEAD_ACCURACY_US = 100
_FRAMES_TO_FIT = 3

FLIP = Rule(
    "flip",
    "A frame flips at the first vblank after it is done and due",
    "every frame flips at its deadline",
    BUSY_RUN,
)
FLIP_NOT_EARLY = Rule(
    "flip_not_early",
    "A frame that is done a refresh early still waits for its deadline",
    "it flips as soon as it is done",
    "a light scene at period 2 and offset 0",
    frames_to_refute=1,  # a hiccup can only delay a flip
)


@dataclass(frozen=True)
class FlipLead:
    """The range of flip leads that explains the most frames. `high_us` is None if no frame bounds it."""

    low_us: int = 0
    high_us: int | None = None

    @property
    def fitted_us(self) -> int | None:
        """The lead, or None unless the range fixes it to 100 us."""
        if self.high_us is None or self.high_us - self.low_us > 2 * LEAD_ACCURACY_US:
            return None
        return (
            0 if self.low_us == 0 and self.high_us <= LEAD_ACCURACY_US else (self.low_us + self.high_us) // 2
        )

    @property
    def working_us(self) -> int:
        """The lead to predict with: the fitted one, or else as much as the frames prove."""
        return self.low_us if self.fitted_us is None else self.fitted_us


def lead_from_waits(waits_us: Floats, tolerance_us: float) -> FlipLead | None:
    """The lead where frames flip as soon as they can, if most took the same time from done to flip."""
    if len(waits_us) < _FRAMES_TO_FIT:
        return None
    lead_us = float(np.median(waits_us))
    alike_us = waits_us[np.abs(waits_us - lead_us) <= tolerance_us]
    if len(alike_us) <= len(waits_us) / 2 or lead_us < -tolerance_us:
        return None
    error_us = 3 * float(alike_us.std()) / len(alike_us) ** 0.5
    return FlipLead(max(round(lead_us - error_us), 0), max(round(lead_us + error_us), 0))


def lead_from_vblanks(
    done_us: Ints, flip_us: Ints, earliest_us: Ints, refresh_us: int, noise_us: float
) -> FlipLead:
    """Bracket the lead. It is at most each frame's slack, and over the slack that a frame lost a vblank with.

    `earliest_us` is the first vblank that each frame was allowed to take.
    """
    made_us = np.sort(flip_us - done_us)
    lost_us = np.sort((flip_us - refresh_us - done_us)[flip_us > earliest_us])
    lost_us = lost_us[lost_us >= 0]
    # One or two frames that lost a vblank with plenty to spare show a hiccup, not a lead.
    if len(lost_us) < _FRAMES_TO_FIT:
        lost_us = lost_us[lost_us < refresh_us / 4]
    if not len(made_us):
        return FlipLead()
    leads_us = np.concatenate([[0], lost_us + 1])
    errors = np.searchsorted(made_us, leads_us) + len(lost_us) - np.searchsorted(lost_us, leads_us)
    best_us = leads_us[errors == errors.min()]
    low_us, last_us = int(best_us[0]), int(best_us[-1])
    above_us = made_us[made_us >= last_us]
    margin_us = round(1.5 * noise_us)
    return FlipLead(max(low_us - margin_us, 0), int(above_us[0]) + margin_us if len(above_us) else None)


def flip_time(ready_us: Ints, earliest_us: Ints, refresh_us: int, tear_us: int = 0) -> Ints:
    time_us = np.maximum(ready_us, earliest_us)
    return np.where(time_us % refresh_us <= tear_us, time_us, -(-time_us // refresh_us) * refresh_us)


class Flips:
    """The flips of a log from a fixed-refresh display, each taken from the measured flip before it."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        refresh_us, done_us, flip_us = timeline.refresh_us, timeline.done_us, timeline.flip_us
        self._next_vblank_us = (previous(flip_us) // refresh_us + 1) * refresh_us
        self._earliest_us = np.maximum(timeline.deadline_us, self._next_vblank_us)

        torn, known = flip_us % refresh_us != 0, timeline.follows
        lead = lead_from_waits((flip_us - done_us)[torn].astype(float), timeline.tolerance_us)
        self.lead = lead or lead_from_vblanks(
            done_us[known & ~torn],
            flip_us[known & ~torn],
            self._earliest_us[known & ~torn],
            refresh_us,
            timeline.noise_us,
        )
        # Torn flips keep their noise, and those just after a vblank have been moved onto it.
        self.blurred: Flags = (lead is not None) & (
            np.abs(flip_us - done_us - self.lead.working_us) <= 2 * timeline.tolerance_us
        )
        self.tear_us = int((flip_us % refresh_us)[self.blurred].max(initial=0))

    def _predicted(self, earliest_us: Ints, shift_us: int) -> Ints:
        timeline = self._timeline
        ready_us = timeline.done_us + self.lead.working_us + shift_us
        return flip_time(ready_us, earliest_us, timeline.refresh_us, self.tear_us)

    def scores(self) -> list[RuleScore]:
        timeline, flip_us = self._timeline, self._timeline.flip_us
        tolerance_us, deadline_us = timeline.tolerance_us, timeline.deadline_us
        # The lead was fitted to these frames, so those whose flip turns on its exact value do not count.
        guard_us = timeline.guard_us + (0 if self.lead.fitted_us is None else LEAD_ACCURACY_US // 2)
        soon_us, predicted_us, late_us = (
            self._predicted(self._earliest_us, shift_us) for shift_us in (-guard_us, 0, guard_us)
        )
        unhindered_us = self._predicted(self._next_vblank_us, guard_us)
        # A flip ahead of its deadline shows without the row before, wherever the frame lies on the grid.
        on_grid = (flip_us % timeline.refresh_us == 0) & timeline.follows.any()
        on_grid &= np.abs(timeline.origin_us - timeline.slot_start_us - timeline.offset_us) <= tolerance_us
        could_be_early = timeline.follows & (unhindered_us < deadline_us - tolerance_us)
        return [
            score(
                FLIP,
                timeline.labels,
                tested=timeline.follows & (late_us - soon_us <= 2 * guard_us),
                agrees=np.abs(flip_us - predicted_us) <= 2 * tolerance_us,
                guess_agrees=np.abs(flip_us - deadline_us) <= 2 * tolerance_us,
                describe=lambda n: f"flipped {earlier_or_later(flip_us[n] - predicted_us[n])} than predicted",
            ),
            score(
                FLIP_NOT_EARLY,
                timeline.labels,
                tested=could_be_early | (on_grid & (flip_us < deadline_us)),
                agrees=flip_us >= deadline_us - tolerance_us,
                guess_agrees=flip_us <= unhindered_us + tolerance_us,
                describe=lambda n: (
                    f"flipped {earlier_or_later(flip_us[n] - deadline_us[n])} than its deadline"
                ),
            ),
        ]
