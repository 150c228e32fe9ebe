"""What a user asks of a fit, besides the game and its display."""

from typing import Annotated, Self

from pydantic import Field, ValidationError

from framepace.fitting.entries import JsonModel
from framepace.kernels.limits import MAX_PERIOD
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.study.axes import parse_rate

DEFAULT_TARGET = 0.001  # of a study; on a capture, over the baseline's miss rate
DEFAULT_MAX_PERIOD = 3
FPS_TOLERANCE = 0.02  # the share of its frame rate that a game may lose, and still hold it
MAX_SEARCHES = 300
# The options that replace a study's key.
CHANGED_KEYS = (
    "fps",
    "refresh_hz",
    "resolution",
    "vrr_min_hz",
    "flip_lead_us",
    "min_pixel_share",
    "cpu_scale",
    "gpu_scale",
)
_MIN_TARGET = 1e-6

Period = Annotated[int, Field(ge=1, le=MAX_PERIOD)]


def target_of(miss_rate: float | str) -> float:
    try:
        target = float(parse_rate(miss_rate))
    except (ValueError, TypeError):
        raise InputError(f"the miss rate '{miss_rate}' is not a rate; write it as 0.001 or 0.1%") from None
    if not _MIN_TARGET <= target < 1:
        raise InputError(
            f"the miss rate must be at least 0.0001 % and under 100 %, not {miss_rate}; "
            "write one frame in a hundred as 0.01 or 1%"
        )
    return target


class Options(JsonModel):
    """The options of `fit` that set its goal and bound its search. None stands for the default."""

    miss_rate: float | None = None
    period: list[Period] | None = None
    current_period: Period | None = None
    max_period: Period | None = None
    max_latency_ms: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    max_searches: Annotated[int, Field(ge=0)] = MAX_SEARCHES

    def changed(self, **changes: object) -> Self:
        """A checked copy, with those of `changes` that are not None."""
        try:
            return self.model_validate(dict(self) | {k: v for k, v in changes.items() if v is not None})
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            option = str(fault["loc"][0]).replace("_", "-")
            raise InputError(f"--{option} {fault['input']}: {fault['msg'].removeprefix('Input ')}") from None

    @property
    def capture_periods(self) -> list[int]:
        longest = self.max_period or max(DEFAULT_MAX_PERIOD, self.current_period or 1)
        return self.period or list(range(1, longest + 1))

    @property
    def longest_period(self) -> int | None:
        return max(self.period) if self.period else self.max_period
