"""What `validate` returns."""

from dataclasses import asdict, dataclass

from framepace.validation.replay import Replay
from framepace.validation.scores import RuleScore, Verdict
from framepace.validation.ticks import THROTTLES, Throttle


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """The model's free values as the file shows them. None stands for what it does not settle.

    Attributes
    ----------
    refresh_hz
        The true refresh rate. None where the display flips as soon as a frame is done.
    flip_lead_us
        Given only where `flip_lead_range_us` fixes it to 100 us.
    flip_lead_range_us
        The least and the most that the lead can be. The most is None if no frame bounds it.
    throttle, throttle_frames
        "deadline" or "in_flight", and how many frames tell the two apart.
    fps, period
        The log's true frame rate and its period: the commonest, where it has several.
    lines
        Scanlines in a refresh, blanking included.
    tear_percent
        How far into a refresh the latest torn flip came.
    variable_refresh
        Whether slots slip behind late frames.
    clock_noise_us
        The standard deviation of a time stamp.
    """

    refresh_hz: float | None
    flip_lead_us: int | None
    throttle: Throttle | None = None
    flip_lead_range_us: tuple[int, int | None]
    throttle_frames: int = 0
    fps: float | None = None
    period: int | None = None
    lines: int | None = None
    tear_percent: float | None = None
    variable_refresh: bool | None = None
    clock_noise_us: float | None = None


@dataclass(frozen=True, kw_only=True)
class Validation:
    """The model's rules, held against a frame log or a PresentMon capture. `print` gives the command's text.

    Attributes
    ----------
    file
        The file's name.
    format
        Its format, as `inspect` names it.
    stream
        For PresentMon, the stream that was read.
    frames
        How many rows were read.
    absent_frames
        How many frames between them have no row, or were never displayed.
    fitted
        The refresh rate, flip lead, throttle and other values that the file shows.
    rules
        Each rule's score, by its name.
    replay
        The loads played through the model, where the file allows it.
    notes
        What else limits the result.
    """

    file: str
    format: str
    stream: str | None = None
    frames: int
    absent_frames: int
    fitted: Fitted
    rules: dict[str, RuleScore]
    replay: Replay | None
    notes: tuple[str, ...] = ()

    @property
    def broken_rules(self) -> list[RuleScore]:
        """The rules that the file disagrees with. One reading of the throttle is enough for the model."""
        readings = [self.rules[rule.name] for rule in THROTTLES.values() if rule.name in self.rules]
        excused = readings if any(each.verdict is not Verdict.DISAGREES for each in readings) else []
        return [
            each for each in self.rules.values() if each.verdict is Verdict.DISAGREES and each not in excused
        ]

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        return {**asdict(self), "broken_rules": [each.name for each in self.broken_rules]}

    def __str__(self) -> str:
        from framepace.validation.wording import describe

        return "\n".join(describe(self))
