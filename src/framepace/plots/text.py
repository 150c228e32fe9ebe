"""Text that stays text, measured without drawing it."""

import re
import textwrap
from functools import cache

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, get_font

TITLE_PT, LABEL_PT, SMALL_PT = 10.5, 8.5, 7.5
_LINE_SPACING = 1.3
_FACE_UNITS = 65536  # FreeType gives unhinted advances in these parts of a pixel


def _fonts() -> tuple[str, ...]:
    """The files of the user's font families, in the order that Matplotlib tries them."""
    return _files_of(tuple(rcParams["font.family"]), tuple(rcParams["font.sans-serif"]))


@cache
def _files_of(families: tuple[str, ...], _sans_serif: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(findfont(FontProperties(family=[family])) for family in families)


@cache
def _glyph(char: str, fonts: tuple[str, ...]) -> tuple[str, float]:
    """What to print, and its width in ems. A letter that no font has would be an empty box: it is escaped."""
    for font in map(get_font, fonts):
        if font.get_char_index(ord(char)):
            font.set_size(100, 72)
            return char, font.load_char(ord(char)).linearHoriAdvance / _FACE_UNITS / 100
    escaped = ascii(char)[1:-1]
    return escaped, 0.65 * len(escaped)


def literal(text: str) -> str:
    """Matplotlib reads what lies between two dollar signs as mathematics."""
    fonts = _fonts()
    return "".join(char if char.isascii() else _glyph(char, fonts)[0] for char in text).replace("$", r"\$")


def width_in(text: str, size_pt: float) -> float:
    fonts = _fonts()
    widest = max(sum(_glyph(char, fonts)[1] for char in line) for line in text.split("\n"))
    return 1.03 * widest * size_pt / 72


def height_in(text: str, size_pt: float) -> float:
    return len(text.splitlines()) * size_pt * _LINE_SPACING / 72


def wrapped(text: str, room_in: float, size_pt: float) -> str:
    """Plain text in lines that fit, safe to hand to Matplotlib."""
    if "\n" in text:
        return "\n".join(wrapped(line, room_in, size_pt) for line in text.split("\n"))
    columns = max(int(1.1 * len(text) * room_in / max(width_in(text, size_pt), 1e-9)), 1)
    joined = re.sub(r"(?<=\d) (?=%|µs|ms|fps)", "\N{NO-BREAK SPACE}", text)
    while True:
        lines = [line.replace("\N{NO-BREAK SPACE}", " ") for line in textwrap.wrap(joined, columns)]
        if columns == 1 or all(width_in(line, size_pt) <= room_in for line in lines):
            return literal("\n".join(lines))
        columns -= 1
