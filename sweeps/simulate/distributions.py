"""Load factors with mean 1 and a given coefficient of variation, tabulated against a standard normal."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from framepace.kernels.limits import TABLE_POINTS, TABLE_REACH

_NORMALS = np.linspace(-TABLE_REACH, TABLE_REACH, TABLE_POINTS)


def _clipped_normal(jitter: float) -> NDArray[np.float64]:
    """A normal with its negative values set to 0, placed so that it still has the right mean and spread."""
    from scipy.optimize import brentq

    def moments(centre: float) -> tuple[float, float]:
        positive, density = special.ndtr(centre), math.exp(-(centre**2) / 2) / math.sqrt(2 * math.pi)
        return centre * positive + density, (centre**2 + 1) * positive + centre * density

    def excess_spread(centre: float) -> float:
        mean, square = moments(centre)
        return square / mean**2 - 1 - jitter**2

    centre = 1 / jitter if jitter * TABLE_REACH < 1 else brentq(excess_spread, 0, 2 / jitter)
    return np.maximum(centre + _NORMALS, 0) / moments(centre)[0]


@lru_cache(maxsize=4096)
def factor_table(distribution: str, jitter: float) -> NDArray[np.float64]:
    if jitter < 1e-6:
        return np.ones(TABLE_POINTS)
    if distribution == "normal":
        return _clipped_normal(jitter)
    if distribution == "uniform":
        return np.asarray(1 + math.sqrt(3) * jitter * (2 * special.ndtr(_NORMALS) - 1))
    return np.asarray(special.gammainccinv(jitter**-2, special.ndtr(-_NORMALS)) * jitter**2)
