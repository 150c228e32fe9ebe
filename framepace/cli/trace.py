"""framepace trace"""

from pathlib import Path
from typing import Annotated

import typer

from framepace.sweeps.errors import InputError

_SHOWN = ["slot", "origin_us", "start_us", "done_us", "deadline_us", "flip_us", "latency_us", "request_us"]


def _choices(assignments: list[str]) -> dict[str, object]:
    import tomllib

    choices: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as jitter=0.1")
        try:
            choices[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            choices[key] = text
    return choices


def trace(
    study: Annotated[Path, typer.Argument(help="A study file.")],
    csv: Annotated[Path | None, typer.Option(help="Write every frame to this CSV file.")] = None,
    policy: Annotated[str | None, typer.Option(help="The policy, where the study has several.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Pick or change a parameter.")
    ] = None,
    device: Annotated[int, typer.Option(help="Which virtual device.")] = 0,
) -> None:
    """Run one setting on one device, frame by frame."""
    from framepace.sweeps.tracing import one_setting, trace_grid
    from framepace.sweeps.variables import TRACE_FLAGS

    grid = one_setting(study, policy, _choices(assignments or []))
    traced = trace_grid(grid, device)
    frames = traced.to_dataframe().astype("int64")
    if csv:
        frames.to_csv(csv, lineterminator="\n")
    print(frames[[*_SHOWN, *TRACE_FLAGS]].reset_index().to_string(index=False, max_rows=20))
    if len(frames):
        print(
            f"{len(frames):,} frames: {frames['missed'].sum():,} missed, {frames['late'].sum():,} late, "
            f"mean latency {frames['latency_us'].mean() / 1000:.2f} ms."
        )
    if traced.attrs["hung"]:
        print("The GPU hung: a wait in the next frame is never satisfied.")
