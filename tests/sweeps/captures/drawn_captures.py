"""Seeded captures of known kinds. Run this file for the confusion table: [captures of each kind] [seed]."""

import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from framepace.sweeps.captures import read_capture

RIGHT = {
    "capped": "locked",
    "vsynced": "locked",
    "steady": "usable",
    "noisy": "usable",
    "alternating": "usable",
    "generated": "merged",
}
PRESENT_FORMATS = ("presentmon-1", "presentmon-1.9", "presentmon-2.0", "presentmon-2.3", "frameview", "json")
FORMATS = (*PRESENT_FORMATS, "mangohud", "fraps")


@dataclass
class Play:
    """What happened in each frame, in ms."""

    interval: np.ndarray
    gpu: np.ndarray
    in_present: np.ndarray
    displayed: np.ndarray
    sync_interval: int = 0
    mode: str = "Hardware: Independent Flip"


def load(rng, frames, mean_ms, spread):
    """A scene's cost: part drift and part noise."""
    memory, drifting = rng.uniform(0.9, 0.995), rng.uniform(0, 0.9)
    drift = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=frames))
    return mean_ms * np.exp(
        spread * (np.sqrt(drifting) * drift + np.sqrt(1 - drifting) * rng.normal(size=frames))
    )


def hitches(rng, frames):
    return rng.uniform(20, 200, frames) * (rng.random(frames) < rng.choice([0, 0.001, 0.005]))


def jitter(rng, frames, ms):
    """Presents that are early or late, and then back on time."""
    return np.diff(rng.normal(0, ms, frames + 1))


def without_vsync(rng, interval, gpu):
    """Shown at once, or by the compositor at its next refresh."""
    in_present = rng.uniform(0.05, 0.2, len(interval))
    if rng.random() < 0.5:
        return Play(interval, gpu, in_present, np.abs(interval + jitter(rng, len(interval), 0.05)))
    refresh_ms = 1000 / rng.choice([59.94, 60, 120, 144])
    displayed = np.diff(np.ceil(interval.cumsum() / refresh_ms), prepend=0) * refresh_ms
    return Play(interval, gpu, in_present, displayed, mode="Composed: Flip")


def uncapped(rng, frames, spread):
    work = load(rng, frames, 1000 / np.exp(rng.uniform(np.log(25), np.log(240))), spread)
    gpu = work * (0.99 if rng.random() < 0.75 else rng.uniform(0.4, 0.8))
    interval = work + jitter(rng, frames, rng.uniform(0, 0.02) * work.mean()) + hitches(rng, frames)
    return without_vsync(rng, interval, gpu)


def capped(rng, frames):
    odd = rng.random() < 0.3
    cap_ms = 1000 / (rng.integers(28, 200) if odd else rng.choice([30, 40, 59.94, 60, 72, 90, 120, 144, 240]))
    error = [
        jitter(rng, frames, rng.uniform(0.002, 0.04) * cap_ms),  # a limiter that catches up
        rng.normal(0, rng.uniform(0.0005, 0.005) * cap_ms, frames),  # one that spins
        np.abs(rng.normal(0, rng.uniform(0.001, 0.01) * cap_ms, frames)),  # one that oversleeps
    ][rng.integers(3)]
    gpu = np.minimum(load(rng, frames, cap_ms * rng.uniform(0.2, 0.93), 0.04), 0.99 * cap_ms)
    return without_vsync(rng, cap_ms + error + hitches(rng, frames), gpu)


def vsynced(rng, frames, shows_display):
    refresh_ms = 1000 / rng.choice([50, 59.94, 60, 75, 119.88, 120, 144, 165])
    every = rng.choice([1, 1, 1, 2])
    missed = rng.random(frames) < rng.choice([0, 0.01, 0.05, 0.15])
    shown = refresh_ms * (every + missed)
    # Only display times can reveal vsync behind presents that are both uneven and often late.
    unevenness = rng.uniform(0, 0.15 if shows_display else 0.012)
    interval = np.abs(shown + jitter(rng, frames, unevenness * refresh_ms))
    gpu = load(rng, frames, refresh_ms * every * rng.uniform(0.3, 0.8), 0.08)
    asked = int(rng.random() < 0.8)  # or else the driver forces it
    return Play(interval, gpu, rng.uniform(0.05, 0.2, frames), shown + jitter(rng, frames, 0.015), asked)


def alternating(rng, frames):
    """A game that does some of its work every other frame."""
    play = uncapped(rng, frames, rng.uniform(0.03, 0.15))
    swing = 1 + rng.uniform(0.1, 0.6) * (-1) ** np.arange(frames)
    return without_vsync(rng, play.interval * swing, play.gpu * swing)


def generated(rng, frames):
    each = rng.choice([2, 2, 3, 4])
    rendered = load(rng, frames // each, 1000 / rng.uniform(30, 110), rng.uniform(0.03, 0.2))
    interval = rng.uniform(0.15, 0.6, (len(rendered), each))
    gpu = rng.uniform(0.1, 0.6, interval.shape)
    interval[:, 0], gpu[:, 0] = rendered + hitches(rng, len(rendered)), 0.95 * rendered
    first = rng.integers(each)
    return without_vsync(rng, interval.ravel()[first:], gpu.ravel()[first:])


def written(play, format, application="game.exe"):
    """The text that a tool would write."""
    clock = play.interval.cumsum()
    busy = np.maximum(play.interval - np.roll(play.in_present, 1), 0.01)
    percent = min(round(100 * np.median(play.gpu) / np.median(play.interval)), 99)
    stream = {"Application": application, "ProcessID": 7, "SwapChainAddress": "0x1"}
    stream |= {"SyncInterval": play.sync_interval, "PresentMode": play.mode}
    first = {"TimeInSeconds": clock / 1000, "MsBetweenPresents": play.interval}
    first |= {"MsInPresentAPI": play.in_present, "MsBetweenDisplayChange": play.displayed}
    if format == "json":
        arrays = first | {"GpuActive": play.gpu, "SyncInterval": np.full(len(clock), play.sync_interval)}
        run = {"CaptureData": {name: values.round(6).tolist() for name, values in arrays.items()}}
        return json.dumps({"Info": {"ProcessName": application}, "Runs": [run]}, ensure_ascii=False)
    columns = {
        "presentmon-1": stream | first,
        "presentmon-1.9": stream | first | {"msGPUActive": play.gpu},
        "presentmon-2.0": stream
        | {"CPUStartTime": clock - busy, "FrameTime": play.interval, "CPUBusy": busy}
        | {"CPUWait": play.in_present, "GPUBusy": play.gpu, "DisplayedTime": play.displayed},
        "presentmon-2.3": stream | first | {"MsCPUBusy": busy, "MsGPUBusy": play.gpu},
        "frameview": stream | first | {"GPU": "A", "CPU": "B", "Resolution": "C", "GPU0Util(%)": percent},
        "mangohud": {"fps": 1000 / play.interval, "frametime": play.interval, "gpu_load": percent}
        | {"elapsed": (clock * 1e6).astype(np.int64)},
        "fraps": {"Frame": np.arange(len(clock)) + 1, " Time (ms)": clock},
    }[format]
    return pd.DataFrame(columns).round(4).to_csv(index=False, lineterminator="\n")


def draw(kind, rng):
    format, frames = rng.choice(FORMATS), int(rng.integers(500, 2500))
    play = {
        "capped": lambda: capped(rng, frames),
        "vsynced": lambda: vsynced(rng, frames, format in PRESENT_FORMATS),
        "steady": lambda: uncapped(rng, frames, rng.uniform(0.015, 0.05)),
        "noisy": lambda: uncapped(rng, frames, rng.uniform(0.05, 0.35)),
        "alternating": lambda: alternating(rng, frames),
        "generated": lambda: generated(rng, frames),
    }[kind]()
    return format, play


def verdict(capture):
    if capture.problem:
        return "locked" if "locked" in capture.problem else "refused"
    return "merged" if any("generated" in reason for reason in capture.left_out) else "usable"


def confusion(folder, each, seed):
    """How many captures of each kind got each verdict."""
    counts = Counter()
    for number, kind in enumerate(RIGHT):
        for index in range(each):
            format, play = draw(kind, np.random.default_rng([seed, number, index]))
            (path := folder / "drawn.txt").write_text(written(play, format), encoding="utf-8")
            counts[kind, verdict(read_capture(path))] += 1
    return counts


def share_right(counts):
    return sum(counts[pair] for pair in RIGHT.items()) / counts.total()


if __name__ == "__main__":
    each, seed = (int(word) for word in (*sys.argv[1:], *("300", "1")[len(sys.argv) - 1 :]))
    with tempfile.TemporaryDirectory() as folder:
        counts = confusion(Path(folder), each, seed)
    print(pd.Series(counts).unstack(fill_value=0).loc[list(RIGHT)])
    print(f"Right: {share_right(counts):.2%}")
