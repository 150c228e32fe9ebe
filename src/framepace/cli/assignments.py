"""Options that are written KEY=VALUE, and repeated for each key."""

import tomllib
from collections.abc import Iterable

from framepace.sweeps.base.errors import InputError


def assignments(option: str, given: Iterable[str] | None, example: str) -> dict[str, str]:
    """Each key's value, as typed. `option` and `example`, such as "jitter=0.1", are for messages."""
    values: dict[str, str] = {}
    for text in given or ():
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            form = "KEY=NAME" if option == "--column" else "KEY=VALUE"
            raise InputError(f"{option} '{text}' is not {form}. Write it as {example}.")
        if key in values:
            raise InputError(f"{option} gives {key} twice. Remove one.")
        values[key] = value
    return values


def study_values(given: Iterable[str] | None) -> dict[str, object]:
    """The values of `--set`, read as a study file's are, except that text needs no quotes."""
    values: dict[str, object] = {}
    for key, text in assignments("--set", given, "jitter=0.1").items():
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = text
    return values
