"""How long each command, and the Python call behind it, takes on small and large inputs."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

import framepace
from benchmarks.speed.timing import seconds

ROOT = Path(__file__).parents[2]
_TRACED = "[workload]\ngpu_graphics_ms = 9\njitter = 0.1\n[policy.tracking]\n[run]\nframes = {}\n"


def write_capture(path: Path, frames: int) -> Path:
    """A PresentMon capture of a game whose load drifts and sometimes spikes."""
    random = np.random.default_rng(frames)
    drift = 1 + 0.2 * np.sin(np.arange(frames) / 900)
    cpu_ms, gpu_ms = (mean_ms * drift * random.lognormal(0, 0.08, frames) for mean_ms in (4, 8))
    gpu_ms += 5 * (random.random(frames) < 0.0005)
    columns = {"Application": "game.exe", "ProcessID": 1, "SwapChainAddress": "0x1", "SyncInterval": 0}
    frame_ms = np.maximum(cpu_ms, gpu_ms) + 0.1
    times = {"FrameTime": frame_ms, "CPUBusy": cpu_ms, "CPUWait": frame_ms - cpu_ms, "GPUBusy": gpu_ms}
    pd.DataFrame({**columns, **times}).to_csv(path, index=False, float_format="%.4f")
    return path


def write_frame_log(path: Path, frames: int) -> None:
    """The log of a game at a fixed offset that misses now and then."""
    study = framepace.Study(
        frame={"render_thread": False},
        workload={"cpu_update_ms": 3, "gpu_graphics_ms": 8, "jitter": 0.15},
        policy={"fixed": {"offset_us": 3000}},
        run={"frames": frames},
    )
    traced = framepace.trace(study).to_dataframe()
    schedule = pd.DataFrame({"interval_us": 16_667, "period": 1, "offset_us": 3000}, traced.index)
    times = traced[["request_us", "origin_us", "start_us", "present_us", "done_us", "flip_us"]]
    busy_us = traced["graphics_end_us"] - traced["graphics_start_us"]
    schedule.join(times).assign(gpu_busy_us=busy_us).to_csv(path)


def run_python(*arguments: object, **environment: object) -> str:
    variables = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    command = [sys.executable, *map(str, arguments)]
    ended = subprocess.run(command, env=variables, cwd=ROOT, capture_output=True, text=True)
    if ended.returncode and not (ended.returncode == 1 and "check" in command):  # a gate may fail a build
        raise RuntimeError(ended.stderr)
    return ended.stdout


def rows(scratch: Path) -> Iterator[tuple[str, str, str]]:
    folders = (scratch / f"folder-{number}" for number in count())

    def row(
        name: str, arguments: str, call: Callable[[], object] | None = None, cold: bool = False
    ) -> tuple[str, str, str]:
        """In `arguments`, NEW stands for an empty folder and @name for a scratch file."""

        def run() -> None:
            words = [
                next(folders) if word == "NEW" else scratch / word[1:] if word[0] == "@" else word
                for word in arguments.split()
            ]
            run_python("-m", "framepace", *words, **({"NUMBA_CACHE_DIR": next(folders)} if cold else {}))

        return name, f"{seconds(run, 1 if cold else 2):.2f} s", f"{seconds(call, 2):.3f} s" if call else ""

    yardstick, demo = ROOT / "examples" / "yardstick.toml", ROOT / "src/framepace/cli/demo.toml"
    yield row("`--help`", "--help")
    for frames in (600, 1_000_000):
        study = scratch / "traced.toml"
        study.write_text(_TRACED.format(frames))
        name = f"`trace`, {frames:,} frames"
        yield row(name, "trace @traced.toml --csv @frames.csv", lambda study=study: framepace.trace(study))
        if frames == 600:
            yield row(f"{name}, cold", "trace @traced.toml", cold=True)
    yield row("`demo`", "demo -o NEW", lambda: framepace.sweep(demo))
    yield row("`demo`, cold", "demo -o NEW", cold=True)
    yield row(
        "`sweep`, the yardstick", "sweep examples/yardstick.toml -o NEW", lambda: framepace.sweep(yardstick)
    )
    run_python("-m", "framepace", "demo", "-o", scratch / "demo")
    yield row("`fit`, the demo's result", "fit @demo", lambda: framepace.fit(scratch / "demo"))
    yield row("`plot`, the demo's result", "plot @demo")
    game, log, fitted = scratch / "game.csv", scratch / "log.csv", scratch / "fit"
    for frames in (10_000, 1_000_000):
        write_capture(game, frames)
        write_frame_log(log, frames)
        size = f"{frames:,} frames"
        yield row(f"`inspect`, {size}", "inspect @game.csv", lambda: framepace.read_capture(game))
        yield row(f"`fit`, {size}", "fit @game.csv", lambda: framepace.fit(game))
        if frames == 10_000:
            yield row(f"`fit`, {size}, cold", "fit @game.csv", cold=True)
            yield row(f"`fit -o`, {size}", "fit @game.csv -o NEW")
            for flag, key, value in (
                ("--vrr-min-hz", "vrr_min_hz", 48),
                ("--min-pixel-share", "min_pixel_share", 0.5),
            ):
                call = partial(framepace.fit, game, **{key: value})
                yield row(f"`fit {flag}`, {size}", f"fit @game.csv {flag} {value}", call)
            run_python("-m", "framepace", "fit", game, "-o", fitted)
            yield row("`export --gdk`", "export @fit --gdk")
        for command in ("check", "explain"):
            call = partial(getattr(framepace, command), game, setting=fitted)
            yield row(f"`{command}`, {size}", f"{command} @game.csv --setting @fit", call)
        yield row(f"`validate`, {size}", "validate @log.csv", lambda: framepace.validate(log))
