"""Says whether two results are of one study and, for a message, where they differ."""

import json
from collections.abc import Iterator

from pydantic import JsonValue

from .layout import Attributes


def _leaves(value: JsonValue, key: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and "digest" in value:
        yield key, (value["digest"], value.get("render_thread"))
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(each, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        yield key, [list(_leaves(each)) if isinstance(each, dict) else each for each in value]
    else:
        yield key, value


def same_study(first: Attributes, second: Attributes) -> bool:
    """Whether two provenances are of one study.

    The digest sees through ways of writing a study, but another version may work it out differently. Equal
    records settle it then.
    """
    if "study" not in first or "study" not in second:
        return False
    return first.get("study_digest") == second.get("study_digest") or (
        json.loads(str(first["study"])) == json.loads(str(second["study"]))
    )


def difference(stored: Attributes, wanted: Attributes) -> str:
    before, now = (dict(_leaves(json.loads(str(each["study"])))) for each in (stored, wanted))
    keys = [key for key in {**now, **before} if before.get(key) != now.get(key)]
    return f"{', '.join(keys[:3])} changed" if keys else "its dimensions differ in order or labels"
