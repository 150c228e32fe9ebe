"""Writes the made-up captures and frame log that docs/tutorial-game.md uses, into the current folder.

Nothing was recorded: the times are seeded random numbers, and the log comes from the virtual console.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from framepace.console import Display, run_standard_game

STAGES = ["cpu_update_ms", "cpu_render_ms", "kickoff_ms", "gpu_graphics_ms", "gpu_compute_ms"]
random = np.random.default_rng(1)


def scene(frames: int, gpu_ms: float) -> pd.DataFrame:
    """A row of stage times for each frame. Each time varies by about 6 %."""
    means_ms = np.array([2.5, 2, 0.5, gpu_ms, 0.5])
    return pd.DataFrame(means_ms * random.lognormal(0, 0.06, (frames, len(STAGES))), columns=STAGES)


def save(capture: pd.DataFrame, path: str) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    capture.to_csv(path, index=False, float_format="%.3f")
    print(path)


save(scene(4000, gpu_ms=6), "levels/forest.csv")
save(scene(4000, gpu_ms=7), "levels/city.csv")

# A later build of the city, in which a new effect costs the GPU 4 ms in every 150th frame.
nightly = scene(4000, gpu_ms=7)
nightly.loc[100::150, "gpu_graphics_ms"] += 4
save(nightly, "nightly/city.csv")

# A devkit that differs from framepace's defaults in the three ways that `validate` looks for.
# The game asks for random offsets in a heavy scene, so that some frames are late.
run_standard_game(
    (scene(1500, gpu_ms=14).to_numpy() * 1000).astype(int),
    display=Display(refresh_hz=59.94, flip_lead_us=400, throttle="in_flight"),
    interval_us=16_683,
    period=2,
    pacer=lambda _: (int(random.integers(16_600)), 2),
    frame_log="frames.csv",
)
print("frames.csv")
