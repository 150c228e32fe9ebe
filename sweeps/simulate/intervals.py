"""95 % confidence limits from sums over batches of frames (docs/results.md).

The batches show how much a figure varies. Each limit also allows for one burst more than the run met, of
the size that its workload makes, as Fay and Feuer's limits do for a weighted sum of counts.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from ..base.variables import ConfidenceLimits, Floats
from .independence import EffectiveSample

_TAIL = 0.025
_NORMAL_QUANTILE = float(special.ndtri(1 - _TAIL))


class BatchMean(NamedTuple):
    mean: Floats  # over frames
    variance: Floats  # of the mean, times the number of frames; NaN with a single batch


def batch_mean(sums: Mapping[str, Floats], name: str) -> BatchMean:
    frames, batches = sums["frames"], sums["batches"]
    mean = sums[name] / frames
    residual = (
        sums[f"{name}_squared"] - 2 * mean * sums[f"{name}_by_frames"] + mean**2 * sums["frames_squared"]
    )
    variance = np.where(batches > 1, np.maximum(residual, 0) * batches / (batches - 1) / frames, np.nan)
    return BatchMean(mean, variance)


def _student_t(sample: EffectiveSample) -> Floats:
    distinct, which = np.unique(sample.degrees_of_freedom, return_inverse=True)
    return np.where(distinct > 0, special.stdtrit(distinct, 1 - _TAIL), _NORMAL_QUANTILE)[which]


def _with_a_burst(events: Floats, others: Floats, burst: Floats) -> tuple[Floats, Floats]:
    """The beta distribution of the rate after one more burst. With a burst of 1, it is Clopper-Pearson's."""
    weight = (events + burst**2) / (events + burst)
    return (events + burst) / weight, others / weight


def rate_limits(rate: BatchMean, sample: EffectiveSample) -> ConfidenceLimits:
    """Limits on the number of independent frames that would vary as much (Korn and Graubard)."""
    clustering = np.fmax(np.nan_to_num(rate.variance / (rate.mean * (1 - rate.mean)), posinf=1), 1)
    trials = sample.frames / clustering * (_NORMAL_QUANTILE / _student_t(sample)) ** 2
    events, others = rate.mean * trials, (1 - rate.mean) * trials
    burst = np.maximum(sample.burst_share * trials, 1)
    more_others, fewer_events = _with_a_burst(others, events, burst)
    low = special.betaincinv(fewer_events, more_others, _TAIL)
    high = special.betaincinv(*_with_a_burst(events, others, burst), 1 - _TAIL)
    return ConfidenceLimits(np.where(rate.mean == 0, 0, low), np.where(rate.mean == 1, 1, high))


def latency_limits(
    latency: BatchMean,
    sample: EffectiveSample,
    frame_variance: Floats,
    miss_rate: Floats,
    miss_cost_us: Floats,
) -> ConfidenceLimits:
    """`miss_cost_us` is about what a miss adds to its frame. A single batch's frames count as independent."""
    variance = np.where(np.isnan(latency.variance), frame_variance, latency.variance) / sample.frames
    seen_us = _student_t(sample) * np.sqrt(variance)
    rise_us = sample.burst_share * miss_cost_us
    # Only misses that cease, or a lighter load, can bring latency down.
    fall_us = sample.burst_share * np.maximum(miss_cost_us * miss_rate, latency.mean * sample.slow_variation)
    down_us, up_us = (each + np.hypot(seen_us, _NORMAL_QUANTILE * each) for each in (fall_us, rise_us))
    return ConfidenceLimits(np.maximum(latency.mean - down_us, 0), latency.mean + up_us)
