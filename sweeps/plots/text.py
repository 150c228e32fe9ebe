"""Text that stays text, measured without drawing it."""

import textwrap
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import FT2Font

TITLE_PT, LABEL_PT, SMALL_PT = 10.5, 8.5, 7.5
_LINE_SPACING = 1.3
_FACE_UNITS = 65536  # FreeType gives unhinted advances in these parts of a pixel


def _font() -> FT2Font:
    return get_font(findfont(FontProperties()))


@cache
def _drawable(char: str) -> str:
    """A letter that the font lacks would be an empty box, the same for every name."""
    return char if char.isascii() or _font().get_char_index(ord(char)) else ascii(char)[1:-1]


def literal(text: str) -> str:
    """Matplotlib reads what lies between two dollar signs as mathematics."""
    return "".join(map(_drawable, text)).replace("$", r"\$")


@cache
def _advance_em(char: str) -> float:
    font = _font()
    font.set_size(100, 72)
    pixels = sum(font.load_char(ord(each)).linearHoriAdvance for each in _drawable(char)) / _FACE_UNITS
    return pixels / 100


def width_in(text: str, size_pt: float) -> float:
    widest = max(sum(map(_advance_em, line)) for line in text.split("\n"))
    return 1.03 * widest * size_pt / 72


def height_in(text: str, size_pt: float) -> float:
    return len(text.splitlines()) * size_pt * _LINE_SPACING / 72


def wrapped(text: str, room_in: float, size_pt: float) -> str:
    """Plain text in lines that fit, safe to hand to Matplotlib."""
    columns = max(int(1.1 * len(text) * room_in / max(width_in(text, size_pt), 1e-9)), 1)
    while True:
        lines = textwrap.wrap(text, columns)
        if columns == 1 or all(width_in(line, size_pt) <= room_in for line in lines):
            return literal("\n".join(lines))
        columns -= 1
