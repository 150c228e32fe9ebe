"""The user's own column mapping, for a CSV that no table entry describes."""

import re
from collections.abc import Mapping
from dataclasses import replace

from framepace.kernels.limits import STAGE_KEYS

from ..base.errors import InputError, suggest
from .formats import MAPPED, MS_PER_UNIT, Format

MAPPABLE = (*STAGE_KEYS, "interval_ms", "time_ms")

_UNIT_WORDS = {
    **{unit: unit for unit in MS_PER_UNIT},
    **dict.fromkeys(("sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("msec", "milliseconds"), "ms"),
    **dict.fromkeys(("\N{GREEK SMALL LETTER MU}s", "usec", "microseconds"), "us"),
    **dict.fromkeys(("nsec", "nanoseconds"), "ns"),
}


def parse_mapping(columns: Mapping[str, str]) -> Format:
    """A format from `{key: "NAME"}` or `{key: "NAME:unit"}`."""
    names, units = {}, {}
    for key, text in columns.items():
        if key not in MAPPABLE:
            raise InputError(f"A column cannot be mapped to '{key}'. {suggest(key, MAPPABLE)}")
        name, colon, unit = text.rpartition(":")
        if not colon or unit.strip().casefold() not in _UNIT_WORDS:
            # The last word of a name such as "GPU (ns)", "gpu_us" or "gpuUs" may be its unit.
            name, unit = text, re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-z])", text.strip(" )]"))[-1]
        names[key] = (name.strip(),)
        units[key] = _UNIT_WORDS.get(unit.strip().casefold(), "ms")
    return replace(MAPPED, signature=tuple(name for (name,) in names.values()), columns=names, units=units)


def overlay(known: Format, mapping: Format) -> Format:
    """A known format with the user's columns in place of its own."""
    replaced = set()
    if {"cpu_update_ms", "cpu_render_ms"} & set(mapping.columns):
        replaced |= {"cpu_busy_ms"}
    if "interval_ms" in mapping.columns:
        replaced |= {"fps"}
    columns = {role: names for role, names in known.columns.items() if role not in replaced}
    return replace(
        known,
        columns={**columns, **mapping.columns},
        units={**known.units, **mapping.units},
        render_thread=None if "cpu_render_ms" in mapping.columns else known.render_thread,
    )
