import copy
import math

import pytest
import xarray as xr

import framepace
from framepace import InputError, State
from framepace.kernels.policies.policy import outline
from framepace.kernels.policies.rivals import kwin

STUDY = """
workload = { gpu_graphics_ms = 8, jitter = [0.05, 0.2] }
run = { devices = 8, frames = 300 }
[policy.mine]
kind = "mine.py:mine"
"""


def write_study(folder, source, more=""):
    (folder / "mine.py").write_text(source)
    (folder / "study.toml").write_text(STUDY + more)
    return folder / "study.toml"


def test_a_function_is_swept_like_the_built_in_that_it_copies(tmp_path):
    source = """
def blend(old, new, weight):
    return old + weight * (new - old)

def mine(frame, state, margin_us, weight=0.25):
    state.average = blend(state.average, frame.duration_us, 1.0 if frame.count == 1 else weight)
    return state.average + margin_us
"""
    margins = "margin_us = [500, 2000, 4000]\n"
    built_in = f'[policy.tracking]\nestimator = "ewma"\nwindow = 7\n{margins}'
    tree = framepace.sweep(write_study(tmp_path, source, f"{margins}weight = [0.25, 1]\n{built_in}"))
    mine = tree["mine"].to_dataset()
    xr.testing.assert_equal(mine.sel(weight=0.25, drop=True), tree["tracking"].to_dataset())
    assert (mine.latency_mean_us.sel(weight=1) != mine.latency_mean_us.sel(weight=0.25)).all()


def longest_us(seen):
    return seen.window_max_us


def cautious(frame, state, window=4):
    rule_us = kwin(frame, state, 0.0)
    return max(rule_us, longest_us(frame) + 3000)


def test_helpers_may_take_the_frame_and_the_state():
    study = framepace.Study(
        workload={"gpu_graphics_ms": 6, "jitter": 0.1},
        policy={"mine": {"kind": cautious}},
        run={"frames": 900},
    )
    assert outline(cautious).statistic == "window_max_us"
    xr.testing.assert_equal(framepace.trace(study), framepace.console.trace(study))


def test_outline_finds_every_way_to_use_an_attribute():
    def policy(f, s, gain, floor=2):
        x = f.duration_us
        s.a = s.b = x
        s.c, s.d = s.d, f.late
        s.e += gain if s.a else f.count
        f.period -= 1
        return math.sqrt(s.f)

    shape = outline(policy)
    assert shape.defaults == {"gain": None, "floor": 2}
    assert set(shape.frame_reads) == {"duration_us", "late", "count", "period"}
    assert (set(shape.state), set(shape.state_reads)) == (set("abcde"), set("adef"))
    assert shape.sets_period


def test_state_can_be_copied():
    state = State()
    state.level = 3
    assert (copy.deepcopy(state).level, state.other) == (3.0, 0.0)


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("return frame.duraton_us", 4, "Did you mean 'duration_us'"),
        ("frame.count = 0\n return 1", 4, "cannot be assigned"),
        ("state.level = 1\n return state.levle", 5, "state.levle is read but never assigned"),
        ("x = 1\n return x + margin", 5, "'margin' is not defined"),
        ("if frame.late: x = 1\n return x", 5, "variable 'x'"),
        ("if frame.late: return 1", 3, "returned None"),
        ("return 1, 2", 3, "returned (1, 2)"),
        ("return 'soon'", 3, "returned 'soon'"),
        ("state.history = []\n return 1", 4, "not 'list'"),
        ("return (1, 2)[int(frame.count)]", 4, "IndexError"),
        ("assert frame.count < 99\n return 1", 4, "cannot raise or assert"),
        ("return np.random.rand()", 4, "random"),
        ("return 1 +", 4, "SyntaxError"),
        ("return frame.window_max_us", 3, "needs a parameter 'window'"),
        ("frame.period = 2\n return 1", 3, "needs a parameter 'max_period'"),
        ("x = 1\n return np.zeros(3)[x]", 5, "cannot be compiled"),
        ("import os\n return 1", 4, "cannot be compiled"),
        ("return 1\nmargin = undefined", 5, "NameError"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, body, line, words):
    study = write_study(tmp_path, f"import numpy as np\n\ndef mine(frame, state):\n {body}\n")
    with pytest.raises(InputError) as caught:
        framepace.trace(study, jitter=0.05)
    message = str(caught.value)
    assert f"mine.py, line {line}:" in message and words in message
    assert len(message.splitlines()) <= 3


@pytest.mark.parametrize(
    ("source", "more", "words"),
    [
        ("def mien(frame, state): return 1", "", "Did you mean 'mien'"),
        ("def mine(frame): return 1", "", r"def mine\(frame, state"),
        ("def mine(frame, state, gain): return gain", "", "policy.mine.gain: missing"),
        ("def mine(frame, state, gain=1): return gain", "gian = 2", "Did you mean 'gain'"),
        ("def mine(frame, state, fps=1): return fps", "", "rename it"),
        ("def mine(frame, state): return frame.late / frame.missed", "", "NaN"),
    ],
)
def test_other_mistakes(tmp_path, source, more, words):
    with pytest.raises(InputError, match=words):
        framepace.sweep(write_study(tmp_path, source, more))
