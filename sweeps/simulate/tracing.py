"""One setting on one device, frame by frame."""

from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from framepace.kernels import launch
from framepace.kernels.limits import FULL_SHARE

from ..base.errors import InputError
from ..base.variables import trace_dataset
from ..policies.custom import running
from ..study.gpu.commands import QUEUES, Program
from ..study.gpu.planning import command_marks
from ..study.grid import Grid, grids_of
from ..study.study import Study, load_study
from .jobs import jobs_of

if TYPE_CHECKING:
    import xarray as xr

MAX_TRACE_FRAMES = 20_000_000


def one_setting(study: Study | str | PathLike[str], policy: str | None, choices: dict[str, object]) -> Grid:
    """The single cell that a policy's name and a value for each swept key pick out."""
    loaded = load_study(study)
    if policy is None and len(loaded.policy) > 1:
        raise InputError(f"a trace is of one policy; choose with --policy from: {', '.join(loaded.policy)}")
    name = policy or next(iter(loaded.policy))
    grid = grids_of(loaded.narrowed(name, choices))[name]
    if swept := [key for key, values in grid.axes.items() if len(values) > 1]:
        example = " ".join(f"--set {key}={grid.axes[key][0]}" for key in swept)
        raise InputError(
            f"a trace is of one setting, but {' and '.join(swept)} take several values; add {example}"
        )
    return grid.with_values(**{key: values[0] for key, values in grid.axes.items()})


def trace_columns(grid: Grid, device: int = 0) -> dict[str, NDArray[np.int64]]:
    """The trace variables and `loads_us` of a one-cell grid, for every frame from the start of warm-up."""
    if (frames := grid.run.warmup + grid.run.frames) > MAX_TRACE_FRAMES:
        raise InputError(f"run.frames: a trace holds at most {MAX_TRACE_FRAMES:,} frames, not {frames:,}")
    if not 0 <= device < 2**31:
        raise InputError(f"device {device}: devices are numbered from 0")
    [job] = jobs_of(grid)
    with running(job, grid.name, lambda _: {}):
        return launch.trace(job, device)


def _command_times(program: Program, marks_us: NDArray[np.int64]) -> "xr.Dataset":
    import xarray as xr

    marks = command_marks(program)
    times = {
        name: (
            ("frame", "command"),
            marks_us[:, [marks[queue, place + step] for queue, place, _ in program]],
            {"units": "us"},
        )
        for step, name in enumerate(("command_start_us", "command_end_us"))
    }
    labels = zip(*((QUEUES[queue], command.op, str(command)) for queue, _, command in program), strict=True)
    names = ("command_queue", "command_op", "command_label")
    return xr.Dataset(
        times, {name: ("command", list(values)) for name, values in zip(names, labels, strict=True)}
    )


def trace_grid(grid: Grid, device: int = 0, commands: bool = False) -> "xr.Dataset":
    """With `commands`, a GPU program's commands get their start and end times too."""
    columns = trace_columns(grid, device)
    [job] = jobs_of(grid)
    attrs = {
        "policy": grid.name,
        "interval_us": job.machine.interval_us,
        "refresh_us": job.machine.refresh_us,
        "hung": int(len(columns["slot"]) < job.warmup + job.frames),
    }
    if job.machine.longest_wait_us:
        attrs["variable_refresh"] = 1
    traced = trace_dataset(columns, attrs, columns["pixel_share"] / FULL_SHARE if job.scaling else None)
    if commands and (program := grid.parameters.get("gpu_program")):
        traced = traced.merge(_command_times(program, columns["marks_us"]), combine_attrs="override")
    return traced.isel(frame=slice(job.warmup, None))


def trace(
    study: Study | str | PathLike[str], policy: str | None = None, device: int = 0, **choices: object
) -> "xr.Dataset":
    """The measured frames of one setting on one device.

    Parameters
    ----------
    study
        A study, or the path of its file.
    policy
        The policy's name, where the study has several.
    device
        The virtual device, whose draws are those that it has in a sweep.
    **choices
        A value for each swept key, and any key to change, as in `Study.changed`.

    Returns
    -------
    xarray.Dataset
        Each frame's times and flags along `frame`, and its `pixel_share` where the study has scaling.
    """
    return trace_grid(one_setting(study, policy, choices), device)
