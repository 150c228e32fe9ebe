"""Ties each built-in rule's version to its source, so that a stored result is never mixed with a new rule."""

from hashlib import sha256

import pytest

from framepace.kernels.policies import catalogue
from framepace.kernels.policies.tracking import ESTIMATORS
from framepace.sweeps.policies.source import PolicySource

# If a change alters any figure, raise the kind's version in the catalogue. Then put the new pair here.
PINNED = {
    "tracking policy": (1, "557d7f46d674"),
    "auto policy": (2, "b031c447bb26"),
    "gdk_sample policy": (2, "a4d489bbcfa9"),
    "gamescope policy": (1, "9a0556350171"),
    "kwin policy": (1, "bdb9427f0c2a"),
    "mutter policy": (1, "af9cd999e9c4"),
    "dxvk policy": (1, "a90a0a3ae5f0"),
    "chromium policy": (1, "aa221568af3d"),
    "steps scaler": (1, "ffa57d9fd9a1"),
    "unity scaler": (1, "7cb751b5bee6"),
    "valve scaler": (1, "4a9e03160ce9"),
    "auto scaler": (1, "4932be02e558"),
}


def functions_by_rule():
    at_one_period = catalogue.AT_ONE_PERIOD
    policies = {kind: [each, at_one_period.get(each, each)] for kind, each in catalogue.KINDS.items()}
    for kind, functions in {"tracking": ESTIMATORS.values(), **policies}.items():
        yield f"{kind} policy", (catalogue.POLICY_VERSIONS.get(kind, 1), functions)
    for kind, function in catalogue.SCALERS.items():
        yield f"{kind} scaler", (catalogue.SCALER_VERSIONS.get(kind, 1), [function])


RULES = dict(functions_by_rule())


def pair_of(rule):
    """The source is without comments, annotations or layout, and includes helpers, constants and defaults."""
    version, functions = RULES[rule]
    return version, sha256("".join(PolicySource(each).text for each in functions).encode()).hexdigest()[:12]


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_changes_only_with_its_version(rule):
    assert pair_of(rule) == PINNED.get(rule), f"{rule} is now {pair_of(rule)}; see the comment on PINNED"


def test_versions_are_of_kinds_that_exist():
    assert set(catalogue.POLICY_VERSIONS) <= set(catalogue.ALL_KINDS)
    assert set(catalogue.SCALER_VERSIONS) <= set(catalogue.ALL_SCALERS)
