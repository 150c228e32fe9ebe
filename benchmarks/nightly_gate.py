"""How often `check` fails an unchanged build, and how often it catches one with three times the misses.

    python -m benchmarks.nightly_gate [--pairs 200] [--policy fixed] [--kind scenes]

Each pair is a seeded game. It is fitted with the default target on one capture, and checked on fresh play.
The slower build has its GPU load raised until the setting misses three times the target over long play.
"""

import argparse
from bisect import bisect_left
from pathlib import Path

import numpy as np
from scipy import signal

import framepace
from framepace.explaining.playing import Played
from framepace.explaining.setting import setting_of
from framepace.sweeps.captures.recording import Recording

FRAMES, LONG_PLAY_FRAMES = 20_000, 200_000
FITTED, UNCHANGED, SLOWER, LONG_PLAY = range(4)  # sessions of play
SCALES = np.geomspace(1, 2.5, 511).tolist()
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


def slower_by(kind, game, fitted, miss_rate, frames):
    """The GPU scale at which the fit's setting misses that share of long play."""
    setting = setting_of(fitted, fitted.best).grid
    recording = Recording.of(play(kind, game, LONG_PLAY, frames))

    def is_enough(scale):
        return Played.of(setting.with_values(gpu_scale=scale), recording).missed.mean() >= miss_rate

    return SCALES[bisect_left(SCALES, True, key=is_enough)]


def pair(kind, game, policies, long_play_frames=LONG_PLAY_FRAMES):
    """The checks of a game's unchanged build and of its slower one."""
    fitted = framepace.fit(play(kind, game, FITTED), policies=policies)
    scale = slower_by(kind, game, fitted, 3 * fitted.target_miss_rate, long_play_frames)
    builds = play(kind, game, UNCHANGED), play(kind, game, SLOWER, gpu_scale=scale)
    return [framepace.check(each, setting=fitted) for each in builds]


def interval_coverage(kind, games):
    """The share of `--against`'s 95 % intervals that hold 0, by figure, where the build is the same."""
    changes = [
        framepace.check(
            play(kind, game, UNCHANGED), against=play(kind, game, FITTED), set={"offset_us": 3000}
        )
        .against[0]
        .changes
        for game in games
    ]
    return {key: np.mean([each[key].direction == "unclear" for each in changes]) for key in changes[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument(
        "--first", type=int, default=1000, help="the first seed; those under 200 shaped the rule"
    )
    parser.add_argument("--policy", action="append", help="fit only this policy, which is quicker")
    parser.add_argument("--kind", action="append", choices=KINDS)
    arguments = parser.parse_args()
    games = range(arguments.first, arguments.first + arguments.pairs)
    for kind in arguments.kind or KINDS:
        pairs = [pair(kind, game, arguments.policy) for game in games]
        unchanged, slower = np.sum([[not each.passed for each in both] for both in pairs], axis=0)
        shown = [each for _, each in pairs if each.captures[0].miss_rate >= 3 * each.target_miss_rate]
        print(
            f"{kind}: of {len(pairs)} builds, {unchanged} unchanged and {slower} slower ones failed. "
            f"Of the {len(shown)} captures that themselves missed three times the target, "
            f"{sum(not each.passed for each in shown)} failed."
        )
        covered = ", ".join(f"{key} {share:.1%}" for key, share in interval_coverage(kind, games).items())
        print(f"  Intervals that held 0 for an unchanged build: {covered}", flush=True)


if __name__ == "__main__":
    main()
