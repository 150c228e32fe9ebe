"""Which version of each built-in policy's and scaler's rule made a result, and whether it is today's."""

import json
from collections.abc import Mapping
from itertools import chain

from framepace.kernels.policies.catalogue import POLICY_VERSIONS, SCALER_VERSIONS

from ..study.axes import values_of
from ..study.scaling import Scaling
from .layout import Attributes

_FIRST_VERSION = 1


def _todays_versions(study_json: str) -> dict[str, dict[str, int]]:
    """For each policy, the rules that bear on its cells. A user's function is known by its digest instead."""
    tables = json.loads(study_json)

    def versions(noun: str, kinds: object, table: Mapping[str, int]) -> dict[str, int]:
        built_in = [kind for kind in values_of(kinds) if isinstance(kind, str)]
        return {f"{kind} {noun}": table.get(kind, _FIRST_VERSION) for kind in built_in}

    scaling = tables.get("scaling")
    kinds = None if scaling is None else scaling.get("kind", Scaling.model_fields["kind"].default)
    scalers = versions("scaler", kinds, SCALER_VERSIONS)
    return {
        name: versions("policy", policy["kind"], POLICY_VERSIONS) | scalers
        for name, policy in tables["policy"].items()
    }


def rule_versions(study_json: str) -> str:
    """The provenance's `rule_versions` for a recorded study that is simulated today."""
    return json.dumps(dict(chain(*(rules.items() for rules in _todays_versions(study_json).values()))))


def changed_rules(provenance: Attributes) -> dict[str, str]:
    """The policies whose stored figures came from another rule than today's.

    Parameters
    ----------
    provenance
        A result's root attributes (`tree.root.attrs`), or a fit's `provenance`.

    Returns
    -------
    dict
        For each such policy's name, a clause such as
        "the auto policy's rule has changed (version 1 then, 2 now)". Empty if nothing has changed.
    """
    if "study" not in provenance:
        return {}
    stored = json.loads(str(provenance.get("rule_versions", "{}")))
    changes = {
        name: " and ".join(
            f"the {rule}'s rule has changed (version {then} then, {now} now)"
            for rule, now in rules.items()
            if (then := stored.get(rule, _FIRST_VERSION)) != now
        )
        for name, rules in _todays_versions(str(provenance["study"])).items()
    }
    return {name: clause for name, clause in changes.items() if clause}
