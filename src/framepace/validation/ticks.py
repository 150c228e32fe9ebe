"""Which tick a frame takes on a fixed-refresh display: the two readings of the throttle, and lapsed signals.

The log does not say when the game began to wait, or what offset a skipped slot had. Both are bounded, and a
frame counts only where every value within the bounds gives the same answer.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from framepace.kernels.limits import MAX_PERIOD
from framepace.validation.scores import BUSY_RUN, Flags, Ints, Rule, RuleScore, Verdict, score
from framepace.validation.timeline import Timeline, previous

Throttle = Literal["deadline", "in_flight"]

_WAKE_US = 200  # a thread that was waiting starts within this of its signal
_MOST_SLOTS = 32  # from one frame to the next; a longer stall says no more than a short one
_NO_THROTTLE = "no origin is ever withheld"

THROTTLES: dict[Throttle, Rule] = {
    "deadline": Rule(
        "throttle_deadline", "Origins are withheld while a frame is overdue", _NO_THROTTLE, BUSY_RUN
    ),
    "in_flight": Rule(
        "throttle_in_flight",
        "Origins are withheld while a period's worth of frames are in flight",
        _NO_THROTTLE,
        BUSY_RUN,
    ),
}
LAPSE = Rule(
    "lapse",
    "An origin that the game has not taken lapses at the next tick",
    "origins wait until they are taken",
    "a run at period 3 in which the CPU sometimes stalls for two intervals",
)


@dataclass(frozen=True)
class _Reading:
    """What one reading of the throttle says about each frame."""

    known: Flags
    withholds_taken_tick: Flags
    leaves_skipped_tick: Flags  # a tick that it does not withhold, and that cannot have lapsed, was skipped
    had_to_lapse: Flags  # a tick that it does not withhold was skipped

    @property
    def agrees(self) -> Flags:
        return ~self.withholds_taken_tick & ~self.leaves_skipped_tick

    def describe(self, row: int) -> str:
        if self.withholds_taken_tick[row]:
            return "got an origin that this reading withholds"
        return "waited through a tick that this reading does not withhold"


class Ticks:
    """Every tick from the one after each frame's predecessor's to the frame's own."""

    def __init__(self, timeline: Timeline, blurred_flips: Flags, *, latch_holds: bool) -> None:
        self._timeline = timeline
        slots, remainder_us = np.divmod(
            timeline.slot_start_us - previous(timeline.slot_start_us), timeline.interval_us
        )
        self._usable = timeline.follows & (remainder_us == 0) & (slots >= 1) & (slots <= _MOST_SLOTS)
        slots = np.where(self._usable, slots, 0)
        self._rows = rows = np.repeat(np.arange(len(slots)), slots)
        slots_back = np.cumsum(slots)[rows] - 1 - np.arange(len(rows))
        self._taken = slots_back == 0
        slot_start_us = timeline.slot_start_us[rows] - slots_back * timeline.interval_us[rows]

        unflipped, self._latch_known = timeline.unflipped(rows, slot_start_us)
        own_us = timeline.offset_us[rows]
        offsets_us = [timeline.request_us[np.maximum(rows - 1 - unflipped, 0)]]
        if not latch_holds:  # a skipped slot may then have had the offset of a frame on either side
            offsets_us += [own_us, timeline.offset_us[rows - 1], timeline.request_us[rows - 1]]
        last_us = timeline.interval_us[rows] - 1
        self._soonest_us, self._latest_us = (
            slot_start_us + np.minimum(np.where(self._taken, own_us, extreme(offsets_us, axis=0)), last_us)
            for extreme in (np.min, np.max)
        )
        blur_us = np.where(blurred_flips, timeline.tolerance_us, 0)
        self._soonest_flips_us = np.maximum.accumulate(timeline.flip_us - blur_us)
        self._latest_flips_us = np.maximum.accumulate(timeline.flip_us + blur_us)

        # A frame that starts after its origin was not waiting, so its start is when the game came free.
        self._came_late = timeline.start_us > timeline.origin_us + timeline.tolerance_us + _WAKE_US
        free_by_us = np.where(
            self._came_late, timeline.start_us, np.minimum(previous(timeline.present_us), timeline.start_us)
        )
        following_tick_us = np.roll(self._soonest_us, -1)
        slack_us = timeline.tolerance_us + _WAKE_US
        self._passed_over = ~self._taken & (free_by_us[rows] + slack_us < following_tick_us)
        self._readings = {throttle: self._reading(throttle) for throttle in THROTTLES}

    def _any_tick(self, flags: Flags) -> Flags:
        return np.bincount(self._rows[flags], minlength=len(self._usable)) > 0

    def _withheld(self, throttle: Throttle, times_us: Ints, flips_us: Ints) -> tuple[Flags, Flags]:
        """Whether each tick is withheld, and whether the log can tell."""
        timeline, rows = self._timeline, self._rows
        unflipped, known = timeline.unflipped(rows, times_us, flips_us)
        if throttle == "in_flight":
            one_period = self._taken | (timeline.period[rows] == timeline.period[rows - 1])
            return unflipped >= timeline.period[rows], known & one_period
        overdue = np.zeros(len(rows), bool)
        for back in range(1, min(int(unflipped.max(initial=0)), MAX_PERIOD) + 1):
            overdue |= (back <= unflipped) & (timeline.deadline_us[rows - back] <= times_us)
        return overdue, known

    def _reading(self, throttle: Throttle) -> _Reading:
        withheld, known = self._withheld(throttle, self._soonest_us, self._latest_flips_us)
        withheld_later, _ = self._withheld(throttle, self._latest_us, self._soonest_flips_us)
        certain = known & self._latch_known & (withheld == withheld_later)
        return _Reading(
            known=self._usable & ~self._any_tick(~certain),
            withholds_taken_tick=self._any_tick(self._taken & withheld),
            leaves_skipped_tick=self._any_tick(self._passed_over & ~withheld),
            had_to_lapse=self._any_tick(~self._taken & ~withheld),
        )

    def throttle(self) -> tuple[Throttle | None, int]:
        """The reading that the log shows, if it shows one, and how many frames tell the two apart."""
        deadline, in_flight = self._readings["deadline"], self._readings["in_flight"]
        known = deadline.known & in_flight.known
        wins: dict[Throttle, int] = {
            "deadline": int(np.sum(known & deadline.agrees & ~in_flight.agrees)),
            "in_flight": int(np.sum(known & in_flight.agrees & ~deadline.agrees)),
        }
        both_wrong = int(np.sum(known & ~deadline.agrees & ~in_flight.agrees))
        winner = max(wins, key=wins.__getitem__)
        clear = wins[winner] > max(4 * min(wins.values()), both_wrong)
        return winner if clear else None, sum(wins.values())

    def scores(self) -> list[RuleScore]:
        winner, _ = self.throttle()
        scores = []
        for throttle, reading in self._readings.items():
            scored = score(
                THROTTLES[throttle],
                self._timeline.labels,
                tested=reading.known,
                agrees=reading.agrees,
                guess_agrees=~self._any_tick(self._passed_over),
                describe=reading.describe,
            )
            if winner not in (None, throttle):
                scored = replace(scored, verdict=Verdict.DISAGREES, to_test=None)
            scores.append(scored)
        return [*scores, self._lapse_score(winner)]

    def _lapse_score(self, throttle: Throttle | None) -> RuleScore:
        timeline = self._timeline
        readings = [reading for name, reading in self._readings.items() if throttle in (None, name)]
        # The next tick has this frame's offset, the next frame's, or one that was requested in between.
        offsets_us = [timeline.offset_us, np.roll(timeline.offset_us, -1), timeline.request_us]
        offsets_us += [
            np.roll(timeline.request_us, back) for back in range(1, int(timeline.period.max()) + 1)
        ]
        next_tick_us = timeline.slot_start_us + timeline.interval_us + np.max(offsets_us, axis=0)
        stale_us = timeline.start_us - next_tick_us
        return score(
            LAPSE,
            timeline.labels,
            tested=self._came_late & np.all([reading.known for reading in readings], axis=0),
            agrees=stale_us <= timeline.tolerance_us + _WAKE_US,
            guess_agrees=~np.all([reading.had_to_lapse for reading in readings], axis=0),
            describe=lambda n: f"took its origin {stale_us[n] / 1000:.2f} ms after the next tick was due",
        )
