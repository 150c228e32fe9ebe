"""The work, time and memory of a default fit: `python -m benchmarks.fit_work --captures 50 --frames 20000`.

With one capture it runs on any version of framepace. Run it twice, since the first run compiles.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import framepace


def write_level(path: Path, frames: int, seed: int) -> Path:
    """Scenes of 500 frames, with noise and a few hitches."""
    random = np.random.default_rng(seed)
    scenes = np.repeat(random.uniform(5, 10, frames // 500 + 1), 500)[:frames]
    gpu_ms = scenes * np.exp(0.05 * random.normal(size=frames)) + 15 * (random.random(frames) < 0.001)
    columns = np.column_stack([np.full(frames, 2.0), gpu_ms])
    np.savetxt(path, columns, "%.3f", ",", header="cpu_update_ms,gpu_graphics_ms", comments="")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captures", type=int, default=1)
    parser.add_argument("--frames", type=int, default=10_000)
    given = parser.parse_args()
    run_on_threads, work = framepace.fit.__kwdefaults__["executor"], []

    def counting(tasks, on_result):
        tasks = list(tasks)
        work.extend(task.device_frames for task in tasks)
        run_on_threads(tasks, on_result)

    with tempfile.TemporaryDirectory() as folder:
        paths = [
            write_level(Path(folder, f"{seed}.csv"), given.frames, seed) for seed in range(given.captures)
        ]
        start = time.perf_counter()
        best = framepace.fit(paths if given.captures > 1 else paths[0], executor=counting).best
    print(f"{best.policy} {best.settings}: {best.latency_mean_us / 1000:.2f} ms, {best.verdict}")
    print(
        f"{sum(work) / 1e6:,.0f} M device-frames in {len(work):,} tasks, {time.perf_counter() - start:.1f} s"
    )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main()
