"""The time of `check` on one capture, beside `inspect` and a warm `trace` of it.

python -m benchmarks.check_cost
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.nightly_gate import FITTED, UNCHANGED, play

RUNS = 3  # the first compiles


def seconds(*arguments):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "framepace", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main():
    with tempfile.TemporaryDirectory() as folder:
        old, new, fit = (Path(folder, name) for name in ("old.csv", "new.csv", "fit"))
        for path, session in ((old, FITTED), (new, UNCHANGED)):
            play("independent", 0, session).to_dataframe().to_csv(path, index=False)
        seconds("fit", old, "-o", fit)
        for command, *options in (
            ["inspect"],
            ["trace"],
            *([each, "--setting", fit] for each in ("check", "explain")),
        ):
            print(f"{command}: {min(seconds(command, new, *options) for _ in range(RUNS)):.2f} s", flush=True)


if __name__ == "__main__":
    main()
