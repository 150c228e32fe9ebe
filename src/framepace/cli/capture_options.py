"""The options of every command that reads a capture."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framepace.cli.assignments import assignments

if TYPE_CHECKING:
    from framepace.sweeps.captures import CaptureOptions

_PANEL = "Reading a capture"

StreamOption = Annotated[
    str | None,
    typer.Option(
        "--stream",
        metavar="NAME",
        help="Application, process id or swap chain to read, or several joined by colons. Default: the game.",
        rich_help_panel=_PANEL,
    ),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="KEY=NAME",
        help="Read KEY (a stage key, interval_ms or time_ms) from column NAME of any CSV. "
        "End NAME with :s, :ms, :us or :ns to give its unit. Repeat for each column.",
        rich_help_panel=_PANEL,
    ),
]
CpuMsOption = Annotated[
    float | None,
    typer.Option("--cpu-ms", help="CPU work in every frame, in place of the file's.", rich_help_panel=_PANEL),
]
GpuMsOption = Annotated[
    float | None,
    typer.Option("--gpu-ms", help="GPU work in every frame, in place of the file's.", rich_help_panel=_PANEL),
]
CpuFromOption = Annotated[
    Path | None,
    typer.Option(
        "--cpu-from",
        metavar="OTHER",
        help="Take CPU times from a second capture of the same scene, at a low resolution.",
        rich_help_panel=_PANEL,
    ),
]


def capture_options(
    stream: str | None,
    column: list[str] | None,
    cpu_ms: float | None,
    gpu_ms: float | None,
    cpu_from: Path | None,
) -> "CaptureOptions":
    """The five options above as one object, which reads captures."""
    from framepace.sweeps.captures import CaptureOptions

    columns = assignments("--column", column, "gpu_graphics_ms=GpuTime:us")
    return CaptureOptions(stream, columns or None, cpu_ms, gpu_ms, cpu_from)
