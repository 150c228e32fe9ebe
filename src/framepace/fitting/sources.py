"""Turns whatever `fit` is given into a study."""

import math
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from framepace.fitting.effort import MOST_FRAMES_IN_ORDER
from framepace.fitting.knobs import label_of
from framepace.kernels.limits import MAX_PERIOD
from framepace.kernels.policies.catalogue import ALL_KINDS
from framepace.kernels.policies.tracking import ESTIMATORS
from framepace.sweeps.base.errors import InputError, suggest
from framepace.sweeps.captures import Capture, read_capture
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.store import open_result, study_of
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid, grids_of
from framepace.sweeps.study.study import Study, load_study, validate_study
from framepace.sweeps.study.tables import Display, Frame, Run

Given: TypeAlias = Study | Capture | xr.DataTree | str | PathLike[str]

_WINDOWS = [2, 8, 32, 128]
_PATTERN_MISSES, _MOST_PATTERN_FRAMES = 20, 10_000_000


class Source(NamedTuple):
    study: Study
    tree: xr.DataTree | None = None  # the study's sweep, where there is one
    capture: Capture | None = None

    def grids(self) -> dict[str, Grid]:
        """The study's grids, less whatever has been selected out of its tree."""
        grids = grids_of(self.study)
        if self.tree is None:
            return grids
        nodes = self.tree.root.children if self.tree.is_root else {self.tree.name: self.tree}
        kept = {name: _selected(grid, nodes[name]) for name, grid in grids.items() if name in nodes}
        if not kept or not all(grid.cells for grid in kept.values()):
            raise InputError("this tree holds none of its study's cells; give one that framepace.sweep made")
        return kept


def _selected(grid: Grid, node: xr.DataTree) -> Grid:
    held = {key: set(np.ravel(node[key]).tolist()) for key in grid.axes if key in node.coords}
    if dropped := [key for key in grid.axes if key not in held]:
        raise InputError(
            f"the tree has lost its coordinate {dropped[0]}; select from it without dropping any"
        )
    return grid.with_values(
        **{key: [each for each in grid.axes[key] if label_of(each) in held[key]] for key in held}
    )


def is_capture_path(path: Path) -> bool:
    return path.exists() and not path.is_dir() and path.suffix.lower() != ".toml"


def _changed(tables: dict[str, Any], changes: Mapping[str, Any], policies: list[str] | None) -> Study:
    for key, value in changes.items():
        home = (
            "display" if key in Display.model_fields else "frame" if key in Frame.model_fields else "workload"
        )
        tables[home] = {**tables.get(home, {}), key: value}
    if "resolution" in changes:
        tables["display"].pop("lines", None)
    if unknown := [name for name in policies or () if name not in tables["policy"]]:
        raise InputError(f"there is no policy '{unknown[0]}' to fit. {suggest(unknown[0], tables['policy'])}")
    tables["policy"] = {
        name: each for name, each in tables["policy"].items() if not policies or name in policies
    }
    return validate_study(tables)


def _tables_of_capture(capture: Capture, target: float) -> dict[str, Any]:
    """Every built-in policy at every period."""
    recording = Recording.of(capture)
    if capture.format == "framepacing":  # a pattern that repeats exactly, and not a sample of play
        repeats = math.ceil(min(_PATTERN_MISSES / target, _MOST_PATTERN_FRAMES) / capture.frames)
        recording = replace(recording, loads_us=np.tile(capture.loads_us, (repeats, 1)))
    frames = len(recording.loads_us)
    workload: dict[str, Any] = {"capture": recording, "replay": "in_order"}
    run = Run(devices=1, frames=frames)
    if frames > MOST_FRAMES_IN_ORDER:  # each device plays one unbroken stretch
        run = Run()
        workload |= {"replay": "blocks", "block_frames": run.warmup + run.frames}
    policies: dict[str, Any] = {kind: {} for kind in ALL_KINDS}
    policies["tracking"] = {"estimator": list(ESTIMATORS), "window": _WINDOWS}
    return {
        "frame": {"period": list(range(1, MAX_PERIOD + 1))},
        "workload": workload,
        "policy": policies,
        "run": run,
    }


def _tables_of_study(study: Study, changes: Mapping[str, Any]) -> dict[str, Any]:
    def given(table: Any) -> dict[str, Any]:
        return {key: value for key, value in table if key in table.model_fields_set}

    tables = {name: given(table) for name, table in study if name not in ("policy", "gpu")}
    policies = {name: {**given(each), "kind": each.kind} for name, each in study.policy.items()}
    if "fps" in changes:  # the listed offsets may lie outside the new interval, and are searched anyway
        for each in policies.values():
            if each["kind"] == "fixed":
                each.pop("offset_us", None)
    return {**tables, "gpu": study.gpu, "policy": policies}


def source_of(given: Given, target: float, changes: Mapping[str, Any], policies: list[str] | None) -> Source:
    """`changes` other than None replace parameters of the study; `policies` names those to keep."""
    changes = {key: value for key, value in changes.items() if value is not None}
    if isinstance(given, str | PathLike):
        path = Path(given)
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder; give a capture, a study or a result")
        given = (
            open_result(path)
            if path.is_dir()
            else read_capture(path)
            if is_capture_path(path)
            else load_study(path)
        )
    if isinstance(given, Capture):
        return Source(_changed(_tables_of_capture(given, target), changes, policies), capture=given)
    if isinstance(given, Study):
        source = Source(given)
    elif isinstance(given, xr.DataTree):
        source = Source(study_of(given), given)
    else:
        raise InputError(
            f"fit takes a capture, a study, a result folder or a sweep's tree, not a {type(given).__name__}"
        )
    parameters = source.study.parameters(next(iter(source.study.policy)))
    changes = {key: value for key, value in changes.items() if values_of(parameters[key]) != values_of(value)}
    if not changes and not policies:
        return source
    return Source(_changed(_tables_of_study(source.study, changes), changes, policies))
