"""Names, units and values as figures and the report print them."""

from collections.abc import Iterable, Mapping

import numpy as np

from framepace.sweeps.base.variables import SWEEP_VARIABLES, parameter_variable

_NAMES = {
    "offset_us": "Origin offset",
    "offset_fraction": "Origin offset",
    "animation_error_us": "Animation error",
}
_UNITS = {"us": "µs", "1": ""}
_RATIOS = {
    "jitter": "coefficient of variation",
    "spread": "coefficient of variation",
    "fraction": "share of the interval",
    "scale": "factor",
    "rate": "share of frames",
    "correlation": "frame to frame",
}


def name_of(key: str) -> str:
    return _NAMES.get(key) or (SWEEP_VARIABLES.get(key) or parameter_variable(key)).label


def in_sentence(key: str) -> str:
    name = name_of(key)
    return name if name[:2].isupper() else name[:1].lower() + name[1:]


def _unit_of(key: str) -> str:
    units = "fps" if key.endswith("fps") else (SWEEP_VARIABLES.get(key) or parameter_variable(key)).units
    return _UNITS.get(units, units)


def is_rate(key: str) -> bool:
    """Whether it is a share of frames or intervals, which spans decades."""
    return key in SWEEP_VARIABLES and "_rate" in key and key != "hang_rate"


def display_scale(key: str) -> float:
    """Latencies are shown in ms, and hangs in percent. Parameters keep the unit in which they are set."""
    if key == "hang_rate":
        return 100.0
    return 1e-3 if key in SWEEP_VARIABLES and key.endswith("_us") else 1.0


def axis_label(key: str) -> str:
    if is_rate(key) or key == "hang_rate":
        unit = "% of " + {"hang_rate": "devices", "repeat_rate": "intervals"}.get(key, "frames")
    else:
        unit = "ms" if display_scale(key) != 1 else _unit_of(key) or _RATIOS.get(key.split("_")[-1], "")
    return f"{name_of(key)} ({unit})" if unit else name_of(key)


def shorten(text: str, length: int = 40) -> str:
    """Keeps both ends, since long names tend to differ at one of them."""
    text = "".join(char if char.isprintable() else " " for char in text)
    half = (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"


def value_text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float):
        return np.format_float_positional(value, precision=6, fractional=False, trim="-")
    return shorten(str(value))


def tick_text(value: float, _place: float) -> str:
    """Never with an exponent or a shared offset, which would need room above the axis."""
    return f"{round(value, 10) + 0.0:.10f}".rstrip("0").rstrip(".")[:12].replace("-", "\N{MINUS SIGN}")


def describe(values: Mapping[str, object]) -> str:
    """Such as "jitter 0.1, period 2, margin 500 µs"."""
    return ", ".join(
        f"{in_sentence(key)} {value_text(value)} {'' if key.endswith('period') else _unit_of(key)}".strip()
        for key, value in values.items()
    )


def listed(words: Iterable[str]) -> str:
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
