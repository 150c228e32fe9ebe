"""`framepace inspect`: what was read from a capture, and whether it can be used."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framepace.cli.capture_options import (
    ColumnOption,
    CpuFromOption,
    CpuMsOption,
    GpuMsOption,
    StreamOption,
    capture_options,
)
from framepace.sweeps.base.terminal import printable

if TYPE_CHECKING:
    from framepace.sweeps.captures.summary import CaptureSummary, TimeSummary

_HEADINGS = ("mean", "p50", "p90", "p99", "max", "lag 1")
_LISTED_STREAMS = 12


def inspect(
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE", help="A capture file, in any known format.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
    stream: StreamOption = None,
    column: ColumnOption = None,
    cpu_ms: CpuMsOption = None,
    gpu_ms: GpuMsOption = None,
    cpu_from: CpuFromOption = None,
) -> None:
    """Say what is read from a capture, and whether it can be used."""
    from framepace.sweeps.captures.summary import summarise

    summary = summarise(capture_options(stream, column, cpu_ms, gpu_ms, cpu_from).read(capture))
    if as_json:
        typer.echo(json.dumps(asdict(summary), indent=2))
        return
    for line in _describe(summary):
        typer.echo(printable(line))


def _describe(summary: "CaptureSummary") -> Iterator[str]:
    yield from _field("File", summary.path)
    yield from _field("Format", summary.format)
    yield from _field("Stream", summary.stream or summary.application)
    yield from _field("Frames", f"{summary.frames:,}")
    if paced := summary.schedule:
        yield from _field(
            "Paced",
            f"interval {paced.interval_us:,} us, period {paced.period}, offset {paced.offset_us:,} us",
        )
    doubt = "" if summary.bound_is_safe else ", but the loads may be too light: see the notes"
    yield from _field("Usable", f"yes{doubt}" if summary.usable else f"no: {summary.problem}")
    yield from _field("Missing", summary.missing_measurement)

    yield from _times("ms", {**summary.stages, "frame interval": summary.interval_ms})
    yield f"Correlation of CPU with GPU: {_correlation(summary.cpu_gpu_correlation)}"
    if summary.best_case and summary.usable:
        yield from _times("Best case, ms", {**summary.best_case})

    yield from _section("Columns", [f"{key}: {source}" for key, source in summary.sources.items()])
    yield from _section("Notes", [line for note in summary.notes for line in _wrapped(note, "", "  ")])
    streams = [f"{rows:>9,} rows  {name}" for name, rows in summary.streams.items()]
    if len(streams) > _LISTED_STREAMS:
        streams[_LISTED_STREAMS:] = [f"and {len(streams) - _LISTED_STREAMS} more, which --json lists"]
    yield from _section("Streams", streams if len(streams) > 1 else [])


def _times(title: str, summaries: "dict[str, TimeSummary | None]") -> Iterator[str]:
    yield ""
    yield f"{title:<16}" + "".join(f"{heading:>9}" for heading in _HEADINGS)
    for name, each in summaries.items():
        if each is not None:
            times = "".join(f"{ms:9.3f}" for ms in (each.mean, each.p50, each.p90, each.p99, each.max))
            yield f"{name:<16}{times}{_correlation(each.lag1_correlation):>9}"


def _field(label: str, text: str | None) -> list[str]:
    return _wrapped(text or "", f"{label:<9}", " " * 9)


def _wrapped(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        text,
        100,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", title, *(f"  {line}" for line in lines)] if lines else []


def _correlation(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
