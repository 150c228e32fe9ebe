"""Colours that readers with any colour vision can tell apart, from Okabe and Ito and from Paul Tol."""

from collections.abc import Iterable
from itertools import count
from typing import Literal, NamedTuple, TypedDict

from matplotlib.colors import to_hex, to_rgb

from framepace.kernels.policies.catalogue import ALL_KINDS

PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#44aa99", "#663300", "#777777"),
)
INK, FAINT, RULE, SHADE = "#1a1a1a", "#595959", "#e3e3e3", "#efefef"
LOAD, GAP = "#8c8c8c", "#9a9a9a"
_MARKERS = "osD^P<X>hpd"


class LineStyle(TypedDict, total=False):
    """The properties of a Matplotlib line that the figures set."""

    color: str
    linestyle: Literal["", "-", ":"]
    linewidth: float
    marker: str
    markersize: float
    markeredgecolor: str
    markeredgewidth: float
    markerfacecolor: str


def miss_markers(size: float = 7) -> LineStyle:
    return LineStyle(
        marker="X",
        markersize=size,
        color=INK,
        markeredgecolor="white",
        markeredgewidth=size / 20,
        linestyle="",
    )


class Look(NamedTuple):
    colour: str
    marker: str


BASELINE_LOOK = Look(FAINT, "s")


def policy_looks(names: Iterable[str]) -> dict[str, Look]:
    """A policy named for a built-in kind always looks the same. Others take what is left, by name."""
    given = set(names)
    places = {name: place for place, name in enumerate(ALL_KINDS) if name in given}
    free = (place for place in count() if place not in places.values())
    places |= dict(zip(sorted(given - set(places)), free, strict=False))
    return {
        name: Look(PALETTE[place % len(PALETTE)], _MARKERS[place % len(_MARKERS)])
        for name, place in places.items()
    }


def shades(colour: str, number: int) -> list[str]:
    """A policy's colour from light to dark, for a family of its curves."""
    if number == 1:
        return [colour]
    reach = min(0.2 * number, 1)
    amounts = (reach * (0.6 - 1.25 * step / (number - 1)) for step in range(number))
    return [tint(colour, amount) for amount in amounts]


def tint(colour: str, amount: float) -> str:
    """Towards white for a positive amount, and towards black for a negative one."""
    red, green, blue = (part + abs(amount) * ((amount > 0) - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))
