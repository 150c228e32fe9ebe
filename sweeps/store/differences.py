"""Says, for a message, where two recorded studies differ."""

import json
from collections.abc import Iterator
from typing import Any


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and "digest" in value:
        yield key, (value["digest"], value.get("render_thread"))
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(each, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        yield key, [list(_leaves(each)) if isinstance(each, dict) else each for each in value]
    else:
        yield key, value


def difference(stored_study: str, wanted_study: str) -> str:
    stored, wanted = (dict(_leaves(json.loads(study))) for study in (stored_study, wanted_study))
    keys = [key for key in {**wanted, **stored} if stored.get(key) != wanted.get(key)]
    return f"{', '.join(keys[:3])} changed" if keys else "its dimensions differ in order or labels"
