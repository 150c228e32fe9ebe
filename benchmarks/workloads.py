"""Seeded synthetic loads that drift, step, spike and alternate: `synthetic(RECIPES["scenes"], frames)`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from framepace.sweeps.captures.recording import Recording

Series = NDArray[np.float64]

CPU_US, GPU_US = 2000, 10_000
LAG_FRAMES = 2  # at period 1, a frame's duration first bears on the origin of the frame after next


class Shapes:
    """Seeded factors around 1, a value a frame. A synthetic load is a product of them."""

    def __init__(self, frames: int, seed: int) -> None:
        self.frame, self.random = np.arange(frames), np.random.default_rng(seed)

    def noise(self, size: float, correlation: float = 0.0) -> Series:
        fresh = self.random.standard_normal(len(self.frame)) * np.sqrt(1 - correlation**2)
        return np.exp(size * lfilter([1], [1, -correlation], fresh))

    def wave(self, size: float, frames: float) -> Series:
        return 1 + size * np.sin(2 * np.pi * self.frame / frames + 1)

    def ramps(self, size: float, frames: int) -> Series:
        return 1 + size * (2 * (self.frame % frames) / frames - 1)

    def square(self, size: float, frames: int) -> Series:
        """Switches between light and heavy after each run of `frames`."""
        return 1 + size * (2.0 * (self.frame // frames % 2) - 1)

    def scenes(self, size: float, mean_frames: float) -> Series:
        scene = np.cumsum(self.random.random(len(self.frame)) < 1 / mean_frames)
        return self.random.uniform(1 - size, 1 + size, scene[-1] + 1)[scene]

    def spikes(self, size: float, rate: float, frames: int = 1) -> Series:
        return 1 + lfilter(np.ones(frames), [1], self.onsets(size, rate))

    def onsets(self, size: float, rate: float) -> Series:
        return self.random.exponential(size, len(self.frame)) * (self.random.random(len(self.frame)) < rate)


class Foresight(Shapes):
    """What an oracle expects of the same shapes, plus `deviations` of the noise that it cannot know.

    It knows every wave, ramp and step in advance, and every random draw that is LAG_FRAMES old.
    """

    def __init__(self, frames: int, seed: int, deviations: float) -> None:
        super().__init__(frames, seed)
        self.deviations = deviations

    def noise(self, size: float, correlation: float = 0.0) -> Series:
        kept = correlation**LAG_FRAMES
        known = np.roll(super().noise(size, correlation), LAG_FRAMES) ** kept
        return known * np.exp(self.deviations * size * np.sqrt(1 - kept**2))

    def spikes(self, size: float, rate: float, frames: int = 1) -> Series:
        return 1 + lfilter(1.0 * (np.arange(frames) >= LAG_FRAMES), [1], self.onsets(size, rate))


Recipe = Callable[[Shapes], Series]  # a factor on GPU_US

# The search for auto's constants saw TUNING, with other seeds, and not HELD_OUT.
TUNING: dict[str, Recipe] = {
    "independent 2 %": lambda s: s.noise(0.02),
    "independent 10 %": lambda s: s.noise(0.1),
    "independent, spiky": lambda s: s.noise(0.05) * s.spikes(0.3, 0.02),
    "correlated 0.6": lambda s: s.noise(0.12, 0.6),
    "correlated 0.85, light": lambda s: 0.3 * s.noise(0.12, 0.85),
    "correlated 0.95": lambda s: s.noise(0.15, 0.95),
    "correlated 0.995, noisy": lambda s: s.noise(0.2, 0.995) * s.noise(0.03),
    "slow wave": lambda s: s.wave(0.3, 1500) * s.noise(0.05),
    "square steps": lambda s: s.square(0.3, 500) * s.noise(0.04),
    "scenes": lambda s: s.scenes(0.5, 300) * s.noise(0.04, 0.5),
    "drift with spikes": lambda s: s.noise(0.15, 0.998) * s.noise(0.03) * s.spikes(0.25, 0.01),
    "drift with bursts": lambda s: s.noise(0.1, 0.99) * s.noise(0.03) * s.spikes(0.25, 0.003, 6),
    "alternating, drifting": lambda s: s.square(0.08, 1) * s.noise(0.1, 0.998) * s.noise(0.03),
    "three-frame cycle": lambda s: s.wave(0.1, 3) * s.noise(0.12, 0.995) * s.noise(0.03),
    "calm and rough spells": lambda s: s.noise(0.05) ** s.scenes(0.8, 400) * s.noise(0.1, 0.998),
}
HELD_OUT: dict[str, Recipe] = {
    "independent 3 %": lambda s: s.noise(0.03),
    "independent 20 %": lambda s: s.noise(0.2),
    "independent, rare spikes": lambda s: s.noise(0.08) * s.spikes(0.5, 0.006),
    "correlated 0.8": lambda s: s.noise(0.1, 0.8),
    "correlated 0.9": lambda s: s.noise(0.2, 0.9),
    "correlated 0.99": lambda s: s.noise(0.2, 0.99),
    "correlated 0.999, noisy": lambda s: s.noise(0.25, 0.999) * s.noise(0.06),
    "fast wave": lambda s: s.wave(0.25, 200) * s.noise(0.03),
    "ramps": lambda s: s.ramps(0.4, 900) * s.noise(0.03),
    "one step": lambda s: s.square(0.35, 3600) * s.noise(0.08),
    "short scenes": lambda s: s.scenes(0.3, 120) * s.noise(0.05),
    "long scenes with spikes": lambda s: s.scenes(0.6, 800) * s.noise(0.05, 0.8) * s.spikes(0.3, 0.004),
    "five-frame cycle": lambda s: s.wave(0.07, 5) * s.noise(0.15, 0.997) * s.noise(0.04),
    "alternating scenes": lambda s: s.square(0.15, 1) * s.scenes(0.3, 600) * s.noise(0.04),
}
RECIPES = {**TUNING, **HELD_OUT}


def synthetic(recipe: Recipe, frames: int, seed: int = 0, label: str = "synthetic") -> Recording:
    """Give the result as a workload's `capture`."""
    loads_us = np.zeros((frames, 5), np.int32)
    loads_us[:, 0], loads_us[:, 3] = CPU_US, np.rint(GPU_US * recipe(Shapes(frames, seed)))
    return Recording(label, loads_us)
