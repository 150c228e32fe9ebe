"""What `explain` returns."""

from html import escape
from typing import Literal, get_args

from pydantic import PrivateAttr

from framepace.explaining.playing import Played
from framepace.fitting.entries import JsonModel, Named
from framepace.sweeps.captures import Capture

Cause = Literal["cpu", "gpu", "pipeline", "late_start", "knock_on"]
CAUSES: tuple[Cause, ...] = get_args(Cause)


class Episode(JsonModel):
    """Misses that came close together. Rows and times are the capture's own, and frames count from 0.

    Attributes
    ----------
    cause
        The commonest of its `causes`, where `knock_on` counts only if there is no other.
    lost_us
        How much longer than an interval its pictures stayed up, in all.
    heaviest_row, heaviest_frame, heaviest_s, cpu_us, gpu_us
        The frame to look at first, and its work. It may come just before the first miss.
    """

    capture: str
    first_row: int
    last_row: int
    first_frame: int
    last_frame: int
    start_s: float | None
    end_s: float | None
    misses: int
    cause: Cause
    causes: dict[Cause, int]
    lost_us: int
    heaviest_row: int
    heaviest_frame: int
    heaviest_s: float | None
    cpu_us: int
    gpu_us: int


class NeededScale(JsonModel):
    """The largest multiplier of each load, up to 1, that meets a target. None if no cut in it is enough."""

    cpu: float | None
    gpu: float | None
    both: float | None


class Stage(JsonModel):
    """One stage's work, as it was played.

    Attributes
    ----------
    key, name
        Its study key without the unit, such as "gpu_graphics", and its name in words.
    mean_us, missed_mean_us, fitted_mean_us
        Its mean in all frames, in those behind the misses, and in the captures that the fit kept.
    latency_saved_us
        What a millisecond off it in every frame takes off the least latency of a fixed offset.
    is_bound
        A capture gives only an upper bound of it.
    """

    key: str
    name: str
    mean_us: float
    missed_mean_us: float | None = None
    fitted_mean_us: float | None = None
    latency_saved_us: float | None = None
    is_bound: bool = False


class ExplainedCapture(JsonModel):
    """One capture's part in an explanation."""

    name: str
    frames: int
    misses: int
    achieved_fps: float
    causes: dict[Cause, int]


class Explanation(JsonModel):
    """Why frames missed under one setting, and what to cut. It prints in words.

    Attributes
    ----------
    causes
        The missed frames, each under the first cause that applies. See docs/explain.md.
    needed_scale
        The largest multipliers of the CPU's loads, the GPU's and both at which offset 0 meets
        `target_miss_rate` on every capture.
    target_miss_rate
        The target of `needed_scale`.
    needed_scale_for_setting
        The same multipliers for the setting itself. None where that is the same question.
    setting_target_miss_rate
        The target of `needed_scale_for_setting`, which is its fit's.
    stages
        The figures of each stage that has any work.
    blamed_stages
        The keys of the stages to look at, likeliest first.
    episodes
        By capture and time. `worst_episodes` ranks them.
    setting
        What was played, in words.
    policy
        The name of its policy.
    settings
        Its frame and policy keys, as a fit lists them.
    scaling
        Its scaler's keys, or None without dynamic resolution.
    adapts
        Whether a policy moves the offset, so that a lighter load may buy latency and not fewer misses.
    behind_rate
        The share of frames that were late or, under variable refresh, the repeat rate.
    """

    setting: str
    policy: str
    settings: Named
    scaling: Named | None
    interval_us: int
    variable_refresh: bool
    adapts: bool
    frames: int
    misses: int
    miss_rate: float
    behind_rate: float
    latency_mean_us: float
    achieved_fps: float
    causes: dict[Cause, int]
    target_miss_rate: float
    needed_scale: NeededScale
    setting_target_miss_rate: float | None
    needed_scale_for_setting: NeededScale | None
    stages: list[Stage]
    blamed_stages: list[str]
    captures: list[ExplainedCapture]
    episodes: list[Episode]
    notes: list[str]

    _plays: dict[str, tuple[Capture, Played]] = PrivateAttr(default_factory=dict)

    @property
    def worst_episodes(self) -> list[Episode]:
        """The episodes, from the one that lost the most time."""
        return sorted(self.episodes, key=lambda each: (-each.lost_us, -each.misses))

    def play_of(self, name: str) -> tuple[Capture, Played]:
        """One capture, and what happened to each of its frames.

        Parameters
        ----------
        name
            The capture's name, as the explanation gives it.
        """
        return self._plays[name]

    def in_words(self, episodes: int = 5) -> str:
        """What `framepace explain` prints.

        Parameters
        ----------
        episodes
            How many of the worst episodes to list.
        """
        from framepace.explaining.wording import in_words

        return in_words(self, episodes)

    def __str__(self) -> str:
        return self.in_words()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.in_words())}</pre>"
