"""Prints the tables of docs/speed.md. Name sections to run only those."""

import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import commands, features, fresh


def _table(header: tuple[str, ...], *parts: Iterable[tuple[str, ...]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}")
    for part in parts:
        for row in part:
            print(f"| {' | '.join(row)} |", flush=True)


def main(sections: list[str]) -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        if "baselines" in sections:
            from benchmarks.speed import baselines

            _table(("Way", "Device-frames", "framepace is faster by"), baselines.rows())
        if "fresh" in sections:
            _table(("The yardstick", "framepace", "JAX", "framepace is faster by"), fresh.rows(scratch))
        if "features" in sections:
            capture = commands.write_capture(scratch / "replayed.csv", 50_000)
            _table(("Sweep", "Device-frames", "Share of the yardstick"), features.rows(capture))
        if "commands" in sections:
            _table(("Job", "Command line", "Python call"), commands.rows(scratch))


main(sys.argv[1:] or ["baselines", "fresh", "features", "commands"])
