"""The first release labelled a study's captures with their paths. These are read as today's labels."""

import json
import re
from collections.abc import Mapping

from pydantic import JsonValue

from ..captures.recording import CaptureLabels
from ..study.axes import values_of
from .provenance import Provenance


def new_labels(provenance: Mapping[str, object]) -> dict[str, str]:
    """Today's label for each recorded one that differs."""
    recorded = json.loads(str(provenance["study"]))["workload"].get("capture") or []
    labels = CaptureLabels()
    pairs = [(each["label"], labels.of(each["label"])) for each in values_of(recorded)]
    return {old: new for old, new in pairs if old != new}


def relabelled_provenance(provenance: Provenance) -> Provenance:
    if not (labels := new_labels(provenance)):
        return provenance
    tables = json.loads(str(provenance["study"]))
    for each in values_of(tables["workload"]["capture"]):
        each["label"] = labels.get(each["label"], each["label"])
    return {**provenance, "study": json.dumps(tables)}


def relabelled_fit(fit_json: str) -> str:
    """A saved fit's JSON, whose scenarios and notes may name a capture too. Raises ValueError if damaged."""
    fit = json.loads(fit_json)
    try:
        labels = new_labels(fit["provenance"])
    except (KeyError, TypeError, AttributeError):
        return fit_json  # it records no study
    if not labels:
        return fit_json
    old = re.compile("|".join(map(re.escape, sorted(labels, key=len, reverse=True))))

    def relabelled(value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            return {key: relabelled(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(relabelled, value))
        return old.sub(lambda found: labels[found[0]], value) if isinstance(value, str) else value

    provenance = relabelled_provenance(fit.pop("provenance"))
    return json.dumps({key: relabelled(value) for key, value in fit.items()} | {"provenance": provenance})
