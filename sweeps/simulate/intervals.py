"""95 % confidence limits from sums over batches of frames, which allow for misses coming in bursts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
_TAIL = 0.025


class Estimate(NamedTuple):
    """A mean over frames, and what its limits are made from."""

    mean: Floats
    variance: Floats  # of the mean, times the number of frames
    evidence_frames: Floats  # how many frames' worth of knowledge stand behind it
    student_t: Floats


def estimate(sums: dict[str, Floats], name: str, evidence_frames: Floats) -> Estimate:
    frames, batches = sums["frames"], sums["batches"]
    mean = sums[name] / frames
    residual = (
        sums[f"{name}_squared"] - 2 * mean * sums[f"{name}_by_frames"] + mean**2 * sums["frames_squared"]
    )
    variance = np.where(batches > 1, np.maximum(residual, 0) * batches / (batches - 1) / frames, np.nan)
    distinct, which = np.unique(batches, return_inverse=True)
    student_t = np.where(distinct > 1, special.stdtrit(distinct - 1, 1 - _TAIL), special.ndtri(1 - _TAIL))
    return Estimate(mean, variance, evidence_frames, student_t[which])


def rate_limits(rate: Estimate) -> tuple[Floats, Floats]:
    """Clopper-Pearson limits on the number of independent frames that would vary as much (Korn-Graubard)."""
    burstiness = np.fmax(np.nan_to_num(rate.variance / (rate.mean * (1 - rate.mean)), posinf=1), 1)
    trials = rate.evidence_frames / burstiness * (special.ndtri(1 - _TAIL) / rate.student_t) ** 2
    events = rate.mean * trials
    low = np.where(rate.mean == 0, 0, special.betaincinv(events, trials - events + 1, _TAIL))
    high = np.where(rate.mean == 1, 1, special.betaincinv(events + 1, trials - events, 1 - _TAIL))
    return low, high


def mean_limits(quantity: Estimate, frame_variance: Floats) -> tuple[Floats, Floats]:
    """With a single batch, frames are taken to be independent."""
    variance = np.where(np.isnan(quantity.variance), frame_variance, quantity.variance)
    half_width = quantity.student_t * np.sqrt(variance / quantity.evidence_frames)
    return quantity.mean - half_width, quantity.mean + half_width
