import warnings
from itertools import combinations

import pytest
from matplotlib.text import Text


def _drawn_texts(figure):
    """Each text with its box, as Matplotlib draws it; ticks outside the axes are never drawn."""
    drawn, draw = [], Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text():
            drawn.append((text.get_text(), text.get_window_extent(renderer), text.get_rotation() % 90))
        draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="error"):
        patch.setattr(Text, "draw", record)
        figure.canvas.draw()
    return drawn


@pytest.fixture
def legible():
    """Checks that no words are cut off or cover others, and gives them all."""

    def check(figure):
        texts = _drawn_texts(figure)
        for text, box, _ in texts:
            assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), f"{text!r} is cut off"
        upright = [(text, box) for text, box, slant in texts if not slant]
        for (first, one), (second, other) in combinations(upright, 2):
            assert not one.padded(-1).overlaps(other), f"{first!r} covers {second!r}"
        return " ".join(text for text, _, _ in texts).replace("\n", " ")

    return check
