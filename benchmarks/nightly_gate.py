"""How often `check` fails an unchanged build, and how often it catches one with three times the misses.

    python -m benchmarks.nightly_gate [--pairs 200] [--policy fixed] [--kind scenes]

Each pair is a seeded game. It is fitted with the default target on one capture, and checked on fresh play.
The slower build has its GPU load raised until the setting misses three times the target over long play.
"""

from pathlib import Path

import numpy as np
from scipy import signal

import framepace

FRAMES, LONG_PLAY_FRAMES = 20_000, 200_000
KINDS = ("independent", "scenes")
SCENE_FRAMES, BURST_FRAMES, DRIFT = 600, 3, 0.9  # the first two are means


def play(kind, game, session, frames=FRAMES, gpu_scale=1.0):
    """A capture of a seeded game. Half of the games have hitches that no setting can hide."""
    traits, rng = np.random.default_rng([game, 0]), np.random.default_rng([game, 1, session])
    cpu_ms, gpu_ms, jitter = traits.uniform(2, 4), traits.uniform(5, 8), traits.uniform(0.04, 0.1)
    hitch_rate = traits.choice([0, 1]) * traits.uniform(0.0005, 0.005)
    logs = jitter * rng.standard_normal((2, frames))
    hitches = rng.random(frames) < hitch_rate
    if kind == "scenes":
        scene = np.cumsum(rng.random(frames) < 1 / SCENE_FRAMES)
        drift = signal.lfilter([(1 - DRIFT**2) ** 0.5], [1, -DRIFT], rng.standard_normal(frames))
        logs = (logs + jitter * drift) / 2**0.5 + 0.05 * rng.standard_normal(scene[-1] + 1)[scene]
        hitches[:] = False
        for first in np.flatnonzero(rng.random(frames) < hitch_rate / BURST_FRAMES):
            hitches[first : first + rng.geometric(1 / BURST_FRAMES)] = True
    loads_us = np.zeros((frames, 5), np.int32)
    loads_us[:, 0] = 1000 * (cpu_ms * np.exp(logs[0]) + 40 * hitches)
    loads_us[:, 3] = 1000 * gpu_ms * gpu_scale * np.exp(logs[1])
    sources = {"cpu_update_ms": "made", "gpu_graphics_ms": "made"}
    return framepace.Capture(Path(f"{kind}-{game}.csv"), "plain", loads_us, sources)
