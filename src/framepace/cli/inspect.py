"""`framepace inspect`: what was read from a capture, and whether it can be used."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from framepace.cli.capture_options import ColumnOption, CpuMsOption, GpuMsOption, StreamOption, load_capture

_FIGURES = ("mean", "p50", "p90", "p99", "max")
_LISTED_STREAMS = 12


def inspect(
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE", help="A capture file, in any known format.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
    stream: StreamOption = None,
    column: ColumnOption = None,
    cpu_ms: CpuMsOption = None,
    gpu_ms: GpuMsOption = None,
) -> None:
    """Say what is read from a capture, and whether it can be used."""
    from framepace.sweeps.captures.summary import summarise

    summary = summarise(load_capture(capture, stream, column, cpu_ms, gpu_ms))
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
        return
    for line in _describe(summary):
        # Names come from the file, and must not steer the terminal.
        typer.echo("".join(char if char.isprintable() else "?" for char in line))


def _describe(summary: dict[str, Any]) -> Iterator[str]:
    yield from _field("File", summary["path"])
    yield from _field("Format", summary["format"])
    yield from _field("Stream", summary["stream"] or summary["application"])
    yield from _field("Frames", f"{summary['frames']:,}")
    yield from _field("Usable", "yes" if summary["usable"] else f"no: {summary['problem']}")
    yield from _field("Missing", summary["missing_measurement"])

    yield ""
    yield f"{'ms':<16}" + "".join(f"{name:>9}" for name in (*_FIGURES, "lag 1"))
    for name, figures in {**summary["stages"], "frame interval": summary["interval_ms"]}.items():
        if figures is not None:
            times = "".join(f"{figures[figure]:9.3f}" for figure in _FIGURES)
            yield f"{name:<16}{times}{_correlation(figures['lag1_correlation']):>9}"
    yield f"Correlation of CPU with GPU: {_correlation(summary['cpu_gpu_correlation'])}"

    yield from _section("Columns", [f"{key}: {source}" for key, source in summary["sources"].items()])
    yield from _section("Notes", summary["notes"])
    streams = [f"{rows:>9,} rows  {name}" for name, rows in summary["streams"].items()]
    if len(streams) > _LISTED_STREAMS:
        streams[_LISTED_STREAMS:] = [f"and {len(streams) - _LISTED_STREAMS} more, which --json lists"]
    yield from _section("Streams", streams if len(streams) > 1 else [])


def _field(label: str, text: str | None) -> list[str]:
    return textwrap.wrap(
        text or "",
        width=100,
        initial_indent=f"{label:<9}",
        subsequent_indent=" " * 9,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", title, *(f"  {line}" for line in lines)] if lines else []


def _correlation(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
