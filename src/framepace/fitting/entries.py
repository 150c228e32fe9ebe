"""The parts of a fit's result. A figure that could not be measured is NaN here and null in JSON."""

import json
import math
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict

Figure = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]
Named = dict[str, bool | int | float | str]  # study keys and their values
Change = Literal["throttle", "fixed_display", "load", "timing"]
Verdict = Literal["met", "unproven", "unreachable", "hangs", "unfinished"]


class JsonModel(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="null", defer_build=True)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that are strict JSON."""
        plain: dict[str, Any] = json.loads(self.model_dump_json())
        return plain


class Score(JsonModel):
    """How one setting did. `settings` holds its frame and policy keys, and `scaling` its scaler's."""

    settings: Named
    scaling: Named | None = None
    miss_rate: Figure = math.nan
    miss_rate_interval: tuple[Figure, Figure] = (math.nan, math.nan)  # 95 %
    late_rate: Figure = math.nan
    hang_rate: Figure = math.nan
    latency_mean_us: Figure = math.nan
    latency_p99_us: Figure = math.nan
    long_play_latency_us: Figure = math.nan  # of a policy that steers by its own misses, on a capture
    animation_error_us: Figure = math.nan
    achieved_fps: Figure = math.nan
    pixel_share_mean: Figure = math.nan
    pixel_share_step: Figure = math.nan


class Alternative(Score):
    """Another setting that was tried, of any policy."""

    policy: str


class CaptureScore(Score):
    """A setting on one of several captures, beside that capture's own baseline and target."""

    name: str
    frames: int
    target_miss_rate: float
    holds_target: bool
    baseline: Score


class Sensitivity(Score):
    """The recommended setting, with one thing other than assumed."""

    change: Change
    description: str


class Holdout(JsonModel):
    """Each part of the play, under the setting that the other parts chose."""

    miss_rate: Figure
    latency_mean_us: Figure
    parts: list[Score]
    unit: Literal["stretch", "capture"] = "stretch"
    frames: int = 0  # in all the parts
    target_miss_rate: Figure = math.nan  # over those parts
    clearly_misses: bool = False  # by more than chance would explain


class Margin(JsonModel):
    """The documented rule's terms: offset = period * interval - measured duration - margin_for_variance."""

    margin_for_variance_us: int
    duration_mean_us: Figure
    duration_std_us: Figure


class Recommendation(Score):
    """One policy's best setting in one scenario. With the verdict "hangs" or "unfinished" it has none.

    docs/fit.md describes each field. Over several captures, the figures are those of all their frames.
    """

    scenario: Named
    policy: str
    kind: str  # a built-in kind, or the user's function as "file.py:name"
    feasible: bool
    verdict: Verdict
    interval_us: int
    buffers: int | None = None
    changes_period: bool | None = None
    variable_refresh: bool = False
    holds_frame_rate: bool = True
    max_latency_us: float | None = None  # the limit that was asked for
    confirmed_frames: int = 0  # behind the figures; 0 where they are a cell of the sweep, unsearched
    baseline: Score | None = None
    captures: list[CaptureScore] = []  # where there are several
    decided_by: str | None = None  # the capture that fails first at a later start
    faster: Alternative | None = None  # these two for a scenario's best policy only
    safer: Alternative | None = None
    as_listed: Score | None = None  # the study's own offset or margin, where it lists just one
    unavoidable_share: float | None = None  # of the misses: those that the baseline has too
    sensitivity: list[Sensitivity] = []
    margin: Margin | None = None
    holdout: Holdout | None = None
    best_case: Score | None = None  # the best setting for the lightest loads that fit the capture
    frontier: list[Score] = []  # by rising latency and falling miss rate
    pixel_frontier: list[Score] = []  # on target, by rising pixel share and latency
    notes: list[str] = []

    @property
    def is_too_slow(self) -> bool:
        """Whether its latency is over the limit that was asked for."""
        limit_us = self.max_latency_us or math.inf
        return self.latency_mean_us > limit_us or self.long_play_latency_us > limit_us


class Formula(JsonModel):
    """A recommended setting as a polynomial in one scenario value. Call it to evaluate it."""

    policy: str
    setting: str  # offset_us or margin_us
    variable: str  # such as jitter
    scenario: Named  # the other scenario values
    settings: Named  # the other settings, such as the period
    coefficients: list[float]  # the constant first
    domain: tuple[float, float]
    worst_error_us: float
    safe_shift_us: float  # adding this keeps the formula on the safe side of every recommendation

    def __call__(self, values: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.polyval(self.coefficients[::-1], np.asarray(values, float)), float)


class CaptureSummary(JsonModel):
    """What a capture can and cannot tell."""

    name: str
    frames: int
    frames_needed: int  # to show the target at all, with no miss among them
    supports_target: bool
    missing_measurement: str | None = None  # what would close the gap to the best case
