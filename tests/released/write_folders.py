"""Wrote the zip files beside it, run by framepace 0.1.0 (commit ba294d2). It needs that version.

Never write them again with a later one: they stand for the folders that users have. Each holds `result`, the
folder as that version left it, less report.html and figures/, and `source`, the files that it was made from.
"""

import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

import framepace
from framepace.sweeps.execution import run_on_threads
from framepace.sweeps.store.folder import claimed
from framepace.sweeps.sweeping import sweep_into

HOME = Path("/tmp/made-up-studio")

POLICIES = """
[policy.fixed]
offset_us = [0, 3000, 5000, 7000]

[policy.tracking]
margin_us = [1000, 2000, 3000, 4000]

[policy.auto]
target_miss_rate = [0.001, 0.003, 0.01, 0.03]

[policy.gdk_sample]
"""
WHOLE = f"""[workload]
capture = ["{HOME}/whole/source/forest.csv", "{HOME}/whole/source/city.csv"]
{POLICIES}
[run]
devices = 16
frames = 1000
"""
STOPPED = f"""[workload]
cpu_update_ms = 2
gpu_graphics_ms = 7
jitter = [0.1, 0.2]
{POLICIES}
[run]
devices = 4096
frames = 400
"""
OWN = f"""[workload]
cpu_update_ms = 2
jitter = 0.1

[gpu]
compute = [{{ op = "work", ms = 3 }}, {{ op = "signal", fence = "culled", value = 1, per_frame = 1 }}]
direct = [{{ op = "wait_x", fence = "culled", value = 1, per_frame = 1 }}, {{ op = "work", ms = 4 }}]

[policy.mine]
kind = "{HOME}/own-policy/source/mine.py:smooth"
margin_us = [1000, 3000]

[run]
devices = 16
frames = 500
"""
OWN_POLICY = """import math

GAIN = 0.25


def blend(old, new):
    return old + GAIN * (new - old)


def smooth(frame, state, margin_us=1500):
    state.usual_us = blend(state.usual_us, frame.duration_us)
    return math.floor(state.usual_us) + margin_us
"""


def capture(seed, gpu_ms, frames):
    draws = np.random.default_rng(seed).lognormal(0, 0.08, (frames, 2)) * (2.5, gpu_ms)
    return "cpu_update_ms,gpu_graphics_ms\n" + "".join(f"{cpu:.1f},{gpu:.1f}\n" for cpu, gpu in draws)


def source(name, files):
    (folder := HOME / name / "source").mkdir(parents=True)
    for file, text in files.items():
        (folder / file).write_text(text)
    return folder / next(iter(files)), HOME / name / "result"


def command(verb, given, result):
    subprocess.run(
        [sys.executable, "-m", "framepace", verb, given, "-o", result, "--miss-rate", "1%"], check=True
    )


def stop_early(tasks, on_outcome):
    """Leaves finished cells, a checkpoint and untouched cells, as Ctrl-C on a cluster would."""
    left, chosen = Counter(fixed=3, tracking=1, auto=3), []
    for task in tasks:
        left[task.grid.name] -= 1
        chosen += [task] * (left[task.grid.name] >= 0)
    run_on_threads(chosen, on_outcome)
    raise KeyboardInterrupt


if __name__ == "__main__":
    captures = {"forest.csv": capture(1, 7, 2000), "city.csv": capture(2, 9, 2000)}
    command("sweep", *source("whole", {"study.toml": WHOLE, **captures}))
    command("sweep", *source("own-policy", {"study.toml": OWN, "mine.py": OWN_POLICY}))
    command("fit", *source("fit", {"my-game.csv": capture(3, 8, 3000)}))
    study, result = source("stopped", {"study.toml": STOPPED})
    with suppress(KeyboardInterrupt), claimed(result):
        sweep_into(framepace.load_study(study), result, stop_early, overwrite=False, progress=False)
    framepace.sweep(study, folder=result.with_name("unstopped"))
    for home in HOME.iterdir():
        with zipfile.ZipFile(
            Path(__file__).with_name(f"{home.name}.zip"), "w", zipfile.ZIP_DEFLATED
        ) as archive:
            for path in sorted(home.rglob("*")):
                if path.is_file() and not {"report.html", "figures", "__pycache__"} & set(path.parts):
                    archive.write(path, path.relative_to(home))
    shutil.move(HOME, "written")
