"""Time and peak memory of reading a long capture, in this version and another.

python benchmarks/read_captures.py --against PATH    # PATH holds the other version's `framepace` package
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

BLOCK = 20_000
# Each reading has a process of its own, so that its peak memory is its own. `resource` needs Unix.
READ = """
import resource, sys, time, pandas
from framepace import read_capture
start = time.process_time()
frames = read_capture(sys.argv[1]).frames
print(frames, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def tables() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    gpu, cpu = rng.uniform(7, 13, BLOCK), rng.uniform(2, 5, BLOCK)
    interval = gpu + 0.3
    stream = {"Application": "game.exe", "ProcessID": 4242, "SwapChainAddress": "0x0000019D7EF5E390"}
    stream |= {"SyncInterval": 0, "AllowsTearing": 1, "PresentMode": "Hardware: Independent Flip"}
    presents = {"TimeInSeconds": interval.cumsum() / 1000, "MsBetweenPresents": interval}
    presents |= {
        "MsInPresentAPI": interval - cpu,
        "MsBetweenDisplayChange": interval,
        "MsUntilDisplayed": gpu,
    }
    busy = {"MsBetweenAppStart": interval, "MsCPUBusy": cpu, "MsCPUWait": interval - cpu}
    busy |= {
        "MsGPULatency": gpu,
        "MsGPUTime": gpu,
        "MsGPUBusy": gpu,
        "MsGPUWait": 0.0,
        "FrameType": "Application",
    }
    hardware = {"GPU": "A GPU", "CPU": "A CPU", "Resolution": "3840x2160", "GPU0Util(%)": 99}
    threads = {"FrameTime": interval, "GameThreadTime": cpu, "RenderThreadTime": cpu, "GPUTime": gpu}
    columns = {
        "plain": {"cpu_update_ms": cpu, "gpu_graphics_ms": gpu},
        "presentmon": stream | presents | busy,
        "unreal": {"EVENTS": ""} | threads | {"RHIThreadTime": cpu} | {f"Stat{n}": n for n in range(40)},
        "frameview": stream | presents | hardware | {f"Core{n}": n for n in range(20)},
        "frameview, wide": stream | presents | hardware | {f"Core{n}": n for n in range(100)},
    }
    return {name: pd.DataFrame(each).round(4) for name, each in columns.items()}


def measure(path: Path, package_path: str | None, repeats: int) -> str:
    environment = os.environ | ({"PYTHONPATH": package_path} if package_path else {})
    command = [sys.executable, "-c", READ, str(path)]
    outputs = (subprocess.check_output(command, env=environment, cwd=path.parent) for _ in range(repeats))
    frames, seconds, megabytes = np.min([list(map(float, each.split())) for each in outputs], axis=0)
    return f"{frames:,.0f} frames, {seconds:5.2f} CPU s, {megabytes:4.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PATH", help="the folder that holds another version's package")
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "capture.csv"
        for name, table in tables().items():
            header, rows = table.to_csv(index=False).split("\n", 1)
            with path.open("w", encoding="utf-8") as file:
                file.writelines([header + "\n", *[rows] * (options.frames // BLOCK)])
            line = f"{name:<16}{table.shape[1]:>4} columns: {measure(path, None, options.repeats)}"
            other = f" | other: {measure(path, options.against, options.repeats)}" if options.against else ""
            print(line + other, flush=True)


if __name__ == "__main__":
    main()
