"""The built-in policies and scalers by kind. `fixed` has no function; `tracking` has one an estimator."""

from . import rivals, scalers
from .auto import auto, auto_at_one_period
from .auto_scaler import auto_scaler
from .policy import PolicyFunction

KINDS: dict[str, PolicyFunction] = {
    "auto": auto,
    "gdk_sample": rivals.gdk_sample,
    "gamescope": rivals.gamescope,
    "kwin": rivals.kwin,
    "mutter": rivals.mutter,
    "dxvk": rivals.dxvk,
    "chromium": rivals.chromium,
}
ALL_KINDS = ("fixed", "tracking", *KINDS)

# What runs in a policy's place where `max_period` leaves it no choice. It takes the same parameters.
AT_ONE_PERIOD: dict[PolicyFunction, PolicyFunction] = {auto: auto_at_one_period}

SCALERS: dict[str, PolicyFunction] = {
    "steps": scalers.steps,
    "unity": scalers.unity,
    "valve": scalers.valve,
    "auto": auto_scaler,
}
ALL_SCALERS = ("fixed", *SCALERS)

# Raise a kind's version with any change to its rule or its defaults, so that a stored result is never mixed
# with another rule's cells. A kind that is not listed is at version 1. test_rule_versions.py pins each rule.
POLICY_VERSIONS: dict[str, int] = {"auto": 2, "gdk_sample": 2}
SCALER_VERSIONS: dict[str, int] = {}
