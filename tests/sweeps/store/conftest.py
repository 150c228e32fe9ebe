import sys
import time

import psutil
import pytest

import framepace
from framepace.sweeps.store import inputs, provenance

SMALL_STUDY = """
[workload]
cpu_update_ms = 2
gpu_graphics_ms = 7
jitter = [0.1, 0.2]

[policy.fixed]
offset_us = [0, 5000, 9000]

[policy.tracking]
estimator = ["mean", "max"]
margin_us = 2000

[run]
devices = 200
frames = 100
"""

# Long enough to be caught halfway. The devices of `fixed` are split over tasks, and those of `tracking` not.
LONG_STUDY = """
[workload]
cpu_update_ms = 2
gpu_graphics_ms = 7
jitter = [0.05, 0.1, 0.15, 0.2]

[policy.fixed]
offset_us = { start = 0, stop = 9900, step = 100 }

[policy.tracking]
margin_us = { start = 0, stop = 7500, step = 500 }

[run]
devices = 1000
frames = 1500
"""

OWN_POLICY = """
import math
from pathlib import Path

Path(__file__).with_name("imported").touch()
GAIN = 0.25


def blend(old, new):
    return old + GAIN * (new - old)


def smooth(frame, state, margin_us=1500):
    state.usual_us = blend(state.usual_us, frame.duration_us)
    return math.floor(state.usual_us) + margin_us
"""

OWN_STUDY = """
[workload]
capture = "loads.csv"

[policy.mine]
kind = "mine.py:smooth"
margin_us = [1000, 3000]

[run]
devices = 130
frames = 200
"""


@pytest.fixture(autouse=True)
def become_another_user(tmp_path_factory, monkeypatch):
    """Each test starts as a user who has swept nothing, and can call this to be a new one."""

    def become():
        cache = tmp_path_factory.mktemp("cache")
        monkeypatch.setattr(inputs, "user_cache_path", lambda *_, **__: cache)
        provenance.inputs_in_memory.clear()

    become()
    return become


@pytest.fixture
def small_study(tmp_path):
    (path := tmp_path / "small.toml").write_text(SMALL_STUDY)
    return path


@pytest.fixture
def own_study(tmp_path):
    """With a capture and a user's policy, whose file leaves a trace when it is run."""
    (home := tmp_path / "own").mkdir()
    rows = [f"{2 + frame % 7 / 10},{6 + frame * 37 % 101 / 40}" for frame in range(700)]
    (home / "loads.csv").write_text("\n".join(["cpu_update_ms,gpu_graphics_ms", *rows]))
    (home / "mine.py").write_text(OWN_POLICY)
    (home / "study.toml").write_text(OWN_STUDY)
    return home / "study.toml"


@pytest.fixture(scope="session")
def long_study(tmp_path_factory):
    (path := tmp_path_factory.mktemp("long") / "long.toml").write_text(LONG_STUDY)
    return path


@pytest.fixture(scope="session")
def long_result(long_study):
    return framepace.sweep(long_study)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def start():
    """Starts `python -m ...`, and ends whatever is left of it afterwards."""
    started = []

    def run(*arguments, **options):
        started.append(psutil.Popen([sys.executable, "-m", *map(str, arguments)], text=True, **options))
        return started[-1]

    yield run
    for process in started:
        if process.is_running():
            for each in (*process.children(recursive=True), process):
                each.kill()
            process.communicate()


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        give_up = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < give_up, "it never happened"
            time.sleep(0.02)

    return wait
