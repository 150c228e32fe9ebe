"""The user's own column mapping, for a CSV that no table entry describes."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ..base.errors import InputError, suggest
from .formats import MAPPED, MS_PER_UNIT, Format
from .roles import STAGES, Role

MAPPABLE = tuple(role.value for role in (*STAGES, Role.INTERVAL, Role.TIME))

# What a mapped column makes redundant, since it would be combined with the column that it replaces.
_REPLACES = {
    Role.UPDATE: (Role.CPU_BUSY, Role.UPDATE_PATH),
    Role.RENDER: (Role.CPU_BUSY, Role.RHI, Role.RENDER_PATH, Role.RENDER_WAITS, Role.RENDER_IDLE),
    Role.INTERVAL: (Role.FPS,),
}
_UNIT_WORDS = {
    **{unit: unit for unit in MS_PER_UNIT},
    **dict.fromkeys(("sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("msec", "milliseconds"), "ms"),
    **dict.fromkeys(("\N{GREEK SMALL LETTER MU}s", "usec", "microseconds"), "us"),
    **dict.fromkeys(("nsec", "nanoseconds"), "ns"),
}


def unit_in_name(name: str) -> str | None:
    """The last word of a name such as "GPU (ns)", "gpu_us" or "gpuUs", if it is a unit."""
    return _UNIT_WORDS.get(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-z])", name.strip(" )]"))[-1].casefold())


def parse_mapping(columns: Mapping[str, str]) -> Format:
    """A format from `{key: "NAME"}` or `{key: "NAME:unit"}`."""
    names, units = {}, {}
    for key, text in columns.items():
        if key not in MAPPABLE:
            raise InputError(f"A column cannot be mapped to '{key}'. {suggest(key, MAPPABLE)}")
        name, colon, word = text.rpartition(":")
        unit = _UNIT_WORDS.get(word.strip().casefold()) if colon else None
        names[Role(key)] = ((name if unit else text).strip(),)
        units[Role(key)] = unit or unit_in_name(text) or "ms"
    return replace(MAPPED, signature=tuple(name for (name,) in names.values()), columns=names, units=units)


def overlay(known: Format, mapping: Format) -> Format:
    """A known format with the user's columns in place of its own."""
    kept = known.without(*(role for mapped in mapping.columns for role in _REPLACES.get(mapped, ())))
    return replace(
        kept,
        columns={**kept.columns, **mapping.columns},
        units={**kept.units, **mapping.units},
        render_thread=None if Role.RENDER in mapping.columns else known.render_thread,
    )
