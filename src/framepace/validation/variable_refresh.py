"""The rules of a variable-refresh display: a late frame flips when it is done, and the slots slip with it."""

import numpy as np

from framepace.validation.flips import FlipLead, lead_from_waits
from framepace.validation.scores import Rule, RuleScore, earlier_or_later, score
from framepace.validation.timeline import Timeline, previous

_SURE_WAIT_US = 20_833  # 48 Hz; a panel that has waited longer may be scanning the old picture again
_LATE_FRAMES = "a scene heavy enough that some frames are late"

FLIP = Rule(
    "flip", "A frame flips once it is done and due", "every frame flips at its deadline", _LATE_FRAMES
)
SLOT = Rule(
    "slot", "A slot waits for the flip of the frame a period before", "slots never slip", _LATE_FRAMES
)


class VariableFlips:
    """The flips and slots of a log from a variable-refresh display."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        shown_us, flip_us = previous(timeline.flip_us), timeline.flip_us
        self._earliest_us = np.maximum(timeline.deadline_us, shown_us + timeline.interval_us)
        # The log does not give the panel's range, so a flip that may have met a rescan proves nothing.
        self._clear = timeline.follows & (
            flip_us - shown_us <= np.maximum(_SURE_WAIT_US, timeline.interval_us + _SURE_WAIT_US // 5)
        )
        late = self._clear & (flip_us > self._earliest_us + timeline.tolerance_us)
        waits_us = (flip_us - timeline.done_us)[late].astype(float)
        self.lead = lead_from_waits(waits_us, timeline.tolerance_us) or FlipLead()
        self.blurred = np.zeros(len(flip_us), bool)  # no flip has been moved onto a vblank

    def scores(self) -> list[RuleScore]:
        timeline, tolerance_us = self._timeline, self._timeline.tolerance_us
        flip_error_us = timeline.flip_us - np.maximum(
            timeline.done_us + self.lead.working_us, self._earliest_us
        )
        unslipped_us = previous(timeline.slot_start_us) + timeline.interval_us
        awaited_us = timeline.flip_us[np.maximum(np.arange(len(unslipped_us)) - timeline.period, 0)]
        slot_error_us = timeline.slot_start_us - np.maximum(unslipped_us, awaited_us)
        return [
            score(
                FLIP,
                timeline.labels,
                tested=self._clear,
                agrees=np.abs(flip_error_us) <= tolerance_us,
                guess_agrees=np.abs(timeline.flip_us - timeline.deadline_us) <= tolerance_us,
                describe=lambda n: f"flipped {earlier_or_later(flip_error_us[n])} than predicted",
            ),
            score(
                SLOT,
                timeline.labels,
                tested=(timeline.rows_before >= timeline.period)
                & (timeline.period == previous(timeline.period)),
                agrees=np.abs(slot_error_us) <= tolerance_us,
                guess_agrees=np.abs(timeline.slot_start_us - unslipped_us) <= tolerance_us,
                describe=lambda n: f"began its slot {earlier_or_later(slot_error_us[n])} than predicted",
            ),
        ]
