import warnings
from itertools import combinations
from types import SimpleNamespace

import pytest
from matplotlib.text import Text

import framepace

AWKWARD_NAME = "_$a^$ <img src=x> & %{x}"
LOADS = {"cpu_update_ms": 3, "gpu_graphics_ms": 7}
RUN = {"devices": 4, "frames": 300, "warmup": 20}


def fitted(**tables):
    tree = framepace.sweep(framepace.Study(**{"run": RUN, **tables}))
    return SimpleNamespace(tree=tree, fit=framepace.fit(tree, miss_rate=0.02))


@pytest.fixture(scope="session")
def line():
    return fitted(
        workload={**LOADS, "jitter": 0.1}, policy={"fixed": {"offset_us": list(range(0, 16001, 1000))}}
    )


@pytest.fixture(scope="session")
def wide():
    """Five dimensions, of numbers, names and truth values, and a policy with an awkward name."""
    return fitted(
        frame={"period": [1, 2], "throttle": ["deadline", "in_flight"], "render_thread": [True, False]},
        workload={**LOADS, "jitter": [0.05, 0.1, 0.15, 0.2]},
        policy={
            "fixed": {"offset_fraction": [step / 10 for step in range(10)]},
            AWKWARD_NAME: {"kind": "tracking", "margin_us": [0, 1000, 2000, 4000, 6000]},
        },
    )


@pytest.fixture(scope="session")
def overloaded():
    return fitted(
        workload={**LOADS, "gpu_graphics_ms": 19, "jitter": [0.1, 0.2]},
        policy={"fixed": {"offset_us": [0, 4000, 8000, 12000]}},
    )


@pytest.fixture(scope="session")
def hanging():
    """Frame 3 waits for (4 & 3) >= 4."""
    word = {"address": 0, "value": 1, "per_frame": 1}
    return fitted(
        workload={"cpu_update_ms": 1},
        gpu={
            "pfp_refill_us": [0, 100, 200, 400],
            "compute": [{"op": "work", "ms": 3}, {"op": "write32", **word}],
            "direct": [
                {"op": "wait32", "mask": 3, "compare": "greater_equal", **word},
                {"op": "work", "ms": 4},
            ],
        },
        run={"devices": 1, "frames": 8, "warmup": 0},
    )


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
