"""Words pydantic's errors as the key at fault and how to mend it."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..base.errors import InputError, suggest
from .axes import Range, Table
from .gpu.commands import COMMANDS, QUEUES
from .parameters import TABLES

_MOST_ERRORS = 5


def _explain(error: ErrorDetails, within: tuple[str, ...]) -> str:
    location = (*within, *error["loc"])
    place = [str(part) for part in location if not isinstance(part, int)]
    key = ".".join(place)
    known: type[Table] = TABLES.get(place[0], Range) if len(place) == 2 else Range
    if len(location) > 2 and location[0] == "gpu" and location[1] in QUEUES:
        key = " ".join([f"gpu.{location[1]} command {int(location[2]) + 1}", *place[2:]])
        known = COMMANDS[place[2]] if len(place) > 2 else known
    if cause := error.get("ctx", {}).get("error"):
        names_its_key = not place or str(cause).startswith((f"{key}.", f"{key}:"))
        return str(cause) if names_its_key else f"{key}: {cause}"
    if error["type"] == "extra_forbidden":
        home = next((name for name, table in TABLES.items() if place[-1] in table.model_fields), None)
        if home and len(place) <= 2:
            return f"{key}: unknown key here. It belongs in [{home}]."
        keys = [*TABLES, "policy"] if len(place) == 1 else known.model_fields
        return f"{key}: unknown key. {suggest(place[-1], keys)}"
    if error["type"] == "missing":
        return f"{key}: missing; add it"
    if error["type"] == "model_type" and place[0] == "policy":
        return f"{key}: a policy's keys go in a table of its own, such as [policy.fixed]"
    return f"{key}: {error['msg'].replace('Input should', 'should')}, not {error['input']!r:.60}"


def explained(invalid: ValidationError, table: str = "study") -> InputError:
    """`table` is the one that was being built."""
    within = () if table == "study" else (table,)
    # A misspelt key is also a missing one, and the misspelling is the cause.
    errors = sorted(invalid.errors(), key=lambda error: error["type"] == "missing")
    return InputError("\n  ".join(dict.fromkeys(_explain(error, within) for error in errors[:_MOST_ERRORS])))
