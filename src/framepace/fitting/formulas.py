"""Fits the recommended offset or margin as a polynomial in a swept workload value."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.polynomial import Polynomial

from framepace.fitting.entries import Formula, Named, Recommendation
from framepace.sweeps.study.workload import Workload

_SAFER = {"margin_us": 1, "offset_us": -1}
_CLOSE_ENOUGH_US = 60
_MOST_DEGREE = 3
_FEWEST_POINTS = 3
_MOST_FORMULAS = 500


def setting_of(chosen: Recommendation) -> str | None:
    """The one number that a policy is tuned by, if it is a time."""
    key = "offset_us" if chosen.kind == "fixed" else "margin_us"
    return key if key in chosen.settings else None


def _without(values: Named, key: str) -> Named:
    return {other: value for other, value in values.items() if other != key}


def _formula(group: Sequence[Recommendation], setting: str, variable: str) -> Formula:
    """The lowest degree that comes close. A point is always left over, so that the error means something."""
    first = group[0]
    given = np.array([each.scenario[variable] for each in group], float)
    wanted_us = np.array([each.settings[setting] for each in group], float)
    for degree in range(1, min(_MOST_DEGREE, len(group) - 2) + 1):
        exact = Polynomial.fit(given, wanted_us, degree).convert().coef
        coefficients = [float(f"{factor:.6g}") for factor in exact]  # as printed
        shortfall_us = _SAFER[setting] * (wanted_us - Polynomial(coefficients)(given))
        if np.abs(shortfall_us).max() <= _CLOSE_ENOUGH_US:
            break
    return Formula(
        policy=first.policy,
        setting=setting,
        variable=variable,
        scenario=_without(first.scenario, variable),
        settings=_without(first.settings, setting),
        coefficients=coefficients,
        domain=(given.min(), given.max()),
        worst_error_us=np.abs(shortfall_us).max(),
        safe_shift_us=_SAFER[setting] * max(shortfall_us.max(), 0),
    )


def _formulas(recommendations: Sequence[Recommendation]) -> Iterator[Formula]:
    scenario = recommendations[0].scenario
    variables = [
        key for key, value in scenario.items() if key in Workload.model_fields and not isinstance(value, str)
    ]
    for variable in sorted(variables, key=lambda key: not key.endswith("jitter")):
        # The offset jumps where the period or the estimator changes, so each gets a formula of its own.
        groups: dict[tuple[str, str], list[Recommendation]] = {}
        for each in recommendations:
            if each.feasible and (setting := setting_of(each)):
                rest = (each.policy, _without(each.scenario, variable), _without(each.settings, setting))
                groups.setdefault((setting, repr(rest)), []).append(each)
        for (setting, _), group in sorted(groups.items(), key=lambda item: item[0][0] != "offset_us"):
            if len(group) >= _FEWEST_POINTS:
                yield _formula(group, setting, variable)


def formulas_of(recommendations: Sequence[Recommendation]) -> list[Formula]:
    return list(islice(_formulas(recommendations), _MOST_FORMULAS))
