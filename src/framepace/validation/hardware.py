"""What a frame log says about the console that wrote it. `validate` reports this, and `fit` simulates it."""

from dataclasses import dataclass

from framepace.sweeps.captures.logged import FrameLog
from framepace.validation.flips import FlipLead, Flips
from framepace.validation.offsets import latch_scores
from framepace.validation.scores import Verdict
from framepace.validation.ticks import Throttle, Ticks
from framepace.validation.timeline import commonest, timeline_of
from framepace.validation.variable_refresh import VariableFlips


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """The display and throttle that a log shows. None stands for what it does not test.

    Attributes
    ----------
    refresh_hz, fps
        The true rates, such as 59.94 for a nominal 60. Where the log has several, `fps` is the commonest.
    refresh_seen
        Whether late frames show how many refreshes an interval holds. If not, `refresh_hz` is that of the
        likeliest television.
    period
        The log's commonest period.
    lead
        The range in which the flip lead lies.
    throttle
        "deadline" or "in_flight".
    throttle_frames
        How many frames tell the two throttles apart.
    tear_percent
        How far into a refresh the latest torn flip came; 0 if none tore.
    variable_refresh
        Whether slots slip behind late frames.
    """

    refresh_hz: float
    fps: float
    refresh_seen: bool
    period: int
    lead: FlipLead
    throttle: Throttle | None
    throttle_frames: int
    tear_percent: float
    variable_refresh: bool

    @property
    def flip_lead_us(self) -> int | None:
        """The lead to simulate: the fitted one, or else as much as the log proves, or else None."""
        return self.lead.working_us or self.lead.fitted_us

    @property
    def summary(self) -> str:
        """One sentence on what was taken from the log."""
        found = [f"a refresh rate of {self.refresh_hz:.2f} Hz"]
        if self.flip_lead_us is not None:
            least = "at least " if self.lead.fitted_us is None else ""
            found.append(f"a flip lead of {least}{self.flip_lead_us:,} us")
        if self.throttle:
            found.append(f"the {self.throttle} throttle")
        open_ = [
            name
            for name, value in (("flip lead", self.flip_lead_us), ("throttle", self.throttle))
            if value is None
        ]
        sentence = f"The log gives {', '.join(found[:-1])}{' and ' * (len(found) > 1)}{found[-1]}"
        if self.variable_refresh:
            return f"{sentence}, on a variable-refresh display: give its range with --vrr-min-hz."
        return f"{sentence}; it does not settle the {' or the '.join(open_)}." if open_ else f"{sentence}."


class FittedLog:
    """A log on the model's clock, with the rules' free values fitted to it."""

    def __init__(self, log: FrameLog) -> None:
        self.timeline = timeline = timeline_of(log)
        self.flips = VariableFlips(timeline) if timeline.variable_refresh else Flips(timeline)
        self.latch_scores = latch_scores(timeline, self.flips.blurred)
        latch_holds = all(each.verdict is Verdict.HOLDS for each in self.latch_scores)
        self.ticks, tear_us = None, 0
        if isinstance(self.flips, Flips):
            self.ticks = Ticks(timeline, self.flips.blurred, latch_holds=latch_holds)
            tear_us = self.flips.tear_us
        throttle, throttle_frames = self.ticks.throttle() if self.ticks else (None, 0)
        refresh_hz = round(1e6 / timeline.beat.period_us, 3)
        self.hardware = Hardware(
            refresh_hz=refresh_hz,
            fps=round(refresh_hz / timeline.refreshes, 4),
            refresh_seen=timeline.refreshes_seen and not timeline.variable_refresh,
            period=commonest(log.period),
            lead=self.flips.lead,
            throttle=throttle,
            throttle_frames=throttle_frames,
            tear_percent=round(100 * tear_us / timeline.refresh_us, 1),
            variable_refresh=timeline.variable_refresh,
        )


def fit_hardware(log: FrameLog) -> Hardware:
    """Fit the true refresh rate, the flip lead and the throttle to a frame log."""
    return FittedLog(log).hardware
