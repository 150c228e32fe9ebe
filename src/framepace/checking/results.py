"""What `check` returns."""

from html import escape
from typing import Literal

from framepace.explaining.results import Cause, Stage
from framepace.fitting.entries import Figure, JsonModel, Named

Verdict = Literal["passed", "within_chance", "too_short", "failed"]
Rate = Literal["miss_rate", "late_rate", "repeat_rate"]


class CheckedCapture(JsonModel):
    """The setting on one capture, or on all of them together.

    Attributes
    ----------
    verdict
        "within_chance" is over the target, but by no more than luck explains. Only "failed" fails.
    deciding_rate, limit
        The figure that the verdict rests on, and the most that it may be.
    miss_rate_interval
        At 95 %, allowing for bursts.
    frames_needed
        The fewest that could show the target.
    fitted_latency_mean_us
        What the fit found on this level, or else on its slowest. It has no part in the verdict.
    causes, blamed_stages
        For a capture that failed, as `explain` gives them.
    """

    name: str
    passed: bool
    verdict: Verdict
    too_short: bool
    deciding_rate: Rate
    limit: float
    frames: int
    frames_needed: int
    misses: int
    episodes: int
    miss_rate: float
    miss_rate_interval: tuple[float, float]
    late_rate: float
    repeat_rate: float
    achieved_fps: float
    latency_mean_us: float
    fitted_latency_mean_us: float | None = None
    pixel_share_mean: float | None
    causes: dict[Cause, int] | None = None
    blamed_stages: list[Stage] | None = None


class Change(JsonModel):
    """One figure in two builds. `interval` is that of `change`, at 95 %."""

    name: str
    old: float
    new: float
    change: float
    interval: tuple[Figure, Figure]
    direction: Literal["up", "down", "unclear"]


class Comparison(JsonModel):
    """Two builds under the same setting.

    `changes` holds `miss_rate`, `latency_mean_us`, each stage's mean (as `gpu_graphics_us`) and, with
    scaling, `pixel_share_mean`. Stage times are at full resolution.
    """

    old: str
    new: str
    changes: dict[str, Change]


class Check(JsonModel):
    """Whether a build holds a shipped setting's target. It is true if it passed, and prints in words.

    Attributes
    ----------
    passed
        False if any capture failed, or all of them together did.
    captures
        Each capture's figures.
    together
        The figures of all their frames, where there are several captures.
    against
        A comparison for each capture that the older build has too, and then one of them all.
    setting
        What was played, in words.
    policy
        The name of its policy.
    settings
        Its frame and policy keys, as a fit lists them.
    scaling
        Its scaler's keys, or None without dynamic resolution.
    """

    passed: bool
    target_miss_rate: float
    setting: str
    policy: str
    settings: Named
    scaling: Named | None
    interval_us: int
    captures: list[CheckedCapture]
    together: CheckedCapture | None
    against: list[Comparison]
    notes: list[str]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        from framepace.checking.wording import in_words

        return in_words(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"
