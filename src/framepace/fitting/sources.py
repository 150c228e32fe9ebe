"""Turns whatever `fit` is given into a study."""

import glob
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from framepace.fitting.families import label_of
from framepace.fitting.options import DEFAULT_TARGET, Options
from framepace.fitting.result import Fit, is_saved_fit
from framepace.kernels.policies.catalogue import ALL_KINDS, ALL_SCALERS
from framepace.kernels.policies.policy import PolicyFunction
from framepace.kernels.policies.tracking import ESTIMATORS
from framepace.sweeps.base.errors import InputError, suggest
from framepace.sweeps.captures import Capture, read_capture
from framepace.sweeps.captures.capture import CaptureReading
from framepace.sweeps.captures.recording import CaptureLabels, Recording
from framepace.sweeps.run.sources import is_capture_file
from framepace.sweeps.store import changed_rules, open_result, study_of
from framepace.sweeps.store.layout import RECOMMENDATION, STORE, result_folder
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid, grids_of
from framepace.sweeps.study.study import Study, load_study
from framepace.validation.hardware import fit_hardware

GivenCapture: TypeAlias = Capture | str | PathLike[str]
Given: TypeAlias = Study | Fit | xr.DataTree | GivenCapture | Sequence[GivenCapture]
Reader: TypeAlias = Callable[[Path], Capture]

_CAPTURE_SUFFIXES = (".csv", ".json")  # in a folder, which may hold notes and pictures too
_SAME_RATE = 0.002
_WINDOWS = [8, 32, 128]
_PATTERN_MISSES, _MOST_PATTERN_FRAMES = 20, 10_000_000


class Source(NamedTuple):
    study: Study
    tree: xr.DataTree | None = None  # the study's sweep, where there is one
    is_capture: bool = False  # the study is ours, and its captures share one setting
    captures: Sequence[Capture] = ()  # as read, if they were
    changed_rules: Mapping[str, str] = {}  # by policy, since the source was saved
    notes: Sequence[str] = ()
    read_with: CaptureReading | None = None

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

    def cells_of(self, policy: str) -> xr.DataTree | None:
        """The sweep, unless it ran an earlier rule of that policy."""
        return None if policy in self.changed_rules else self.tree


def _selected(grid: Grid, node: xr.DataTree) -> Grid:
    held = {key: set(np.ravel(node[key]).tolist()) for key in grid.axes if key in node.coords}
    if dropped := [key for key in grid.axes if key not in held]:
        raise InputError(
            f"the tree has lost its coordinate {dropped[0]}; select from it without dropping any"
        )
    return grid.with_values(
        **{key: [each for each in grid.axes[key] if label_of(each) in held[key]] for key in held}
    )


def is_study_or_result(path: Path) -> bool:
    folder = result_folder(path)
    if path.is_file():
        return is_saved_fit(path) or not is_capture_file(path)
    return path.suffix == ".zarr" or (folder / STORE).exists() or (folder / RECOMMENDATION).exists()


def capture_paths(given: str | PathLike[str]) -> list[Path]:
    """A file, the captures in a folder, or the files that match a pattern, which Windows leaves to us."""
    path = Path(given)
    if path.is_dir():
        found = [each for each in path.iterdir() if each.suffix.lower() in _CAPTURE_SUFFIXES]
        found = [each for each in found if not each.name.startswith(".")]
    else:
        found = [path] if path.exists() else list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if files := sorted(each for each in found if not each.is_dir()):
        return files
    fault = (
        "it holds no result, and no .csv or .json capture"
        if path.is_dir()
        else "there is no such file or folder"
    )
    raise InputError(f"{path}: {fault}; give a capture, a study or a result")


def read_captures(given: Sequence[GivenCapture], read: Reader = read_capture) -> list[Capture]:
    """Each capture once. If any is unusable, all such are named and none is used."""
    found: dict[Path | Capture, Path | Capture] = {}
    for each in given:
        if not isinstance(each, Capture | str | PathLike):
            raise InputError(
                f"fit takes captures, a study, a result or a sweep's tree, not a {type(each).__name__}"
            )
        found |= (
            {each: each}
            if isinstance(each, Capture)
            else {path.resolve(): path for path in capture_paths(each)}
        )
    captures, faults = [], []
    for item in found.values():
        try:
            if isinstance(item, Path) and is_study_or_result(item):
                raise InputError(f"{item}: it is a study or a result, and not a capture; leave it out")
            captures.append(item if isinstance(item, Capture) else read(item))
            captures[-1].require_usable()
        except InputError as error:
            faults.append(str(error))
    if faults or not found:
        count = f"{len(faults)} of the {len(found)} captures cannot be used. Mend them or leave them out:"
        raise InputError("\n  ".join([count] * (len(found) > 1) + faults) or "no capture was given")
    return captures


def _recording(capture: Capture, label: str, target: float) -> Recording:
    recording = Recording.of(capture, label)
    if capture.format != "framepacing":
        return recording
    # A pattern that repeats exactly, and not a sample of play.
    repeats = math.ceil(min(_PATTERN_MISSES / target, _MOST_PATTERN_FRAMES) / capture.frames)
    return replace(recording, loads_us=np.tile(capture.loads_us, (repeats, 1)))


def _raced(given: Sequence[str | PolicyFunction], periods: list[int]) -> dict[str, dict[str, object]]:
    """The built-in policies that are named, or else all that keep to the periods; and the user's own."""
    own = [each for each in given if callable(each) or ".py:" in each]
    for name in (built_in := [str(each) for each in given if each not in own]):
        if name not in ALL_KINDS:
            raise InputError(
                f"there is no policy '{name}' to fit. {suggest(name, ALL_KINDS)} Your own is FILE.py:NAME."
            )
    kinds = built_in or [kind for kind in ALL_KINDS if kind != "gdk_sample" or periods[0] == 1]
    policies: dict[str, dict[str, object]] = {kind: {} for kind in kinds}
    if "tracking" in policies:
        policies["tracking"] = {"estimator": list(ESTIMATORS), "window": _WINDOWS}
    for kind in own:
        name = kind.__name__ if callable(kind) else kind.rpartition(":")[2]
        while name in (*policies, *ALL_KINDS):
            name = f"my_{name}"
        policies[name] = {"kind": kind}
    return policies


def _of_captures(
    captures: list[Capture], options: Options, policies: Sequence[str | PolicyFunction]
) -> Source:
    labels, target = CaptureLabels(), options.miss_rate or DEFAULT_TARGET
    recordings = [
        _recording(each, labels.of(f"{index}/{each.path}"), target) for index, each in enumerate(captures)
    ]
    periods = options.capture_periods
    study = Study(
        frame={"period": periods},
        workload={"capture": recordings if len(recordings) > 1 else recordings[0], "replay": "in_order"},
        policy=_raced(policies, periods),
        # With a warm-up, play would wrap round to the first frames, and that jump would cause misses.
        run={"devices": 1, "warmup": 0, "frames": max(len(each.loads_us) for each in recordings)},
    )
    first, *others = (each.read_with for each in captures)
    is_shared = first.words and all(each.words == first.words for each in others)
    return Source(study, is_capture=True, captures=captures, read_with=first if is_shared else None)


def _as_logged(source: Source, changes: Mapping[str, object]) -> Source:
    """Frame logs tell of the console that wrote them. Their values stand wherever the user gave none."""
    logged = [fit_hardware(each.log) for each in source.captures if each.log is not None]
    if not logged:
        return source
    hardware, found = logged[0], dict[str, object]()
    if changes["fps"] is None and any(abs(each.fps / hardware.fps - 1) > _SAME_RATE for each in logged):
        raise InputError("these logs were recorded at different frame rates; give --fps, or fit them apart")
    is_variable = hardware.variable_refresh or changes["vrr_min_hz"] is not None
    if not is_variable:
        found |= {"throttle": hardware.throttle, "tear_percent": hardware.tear_percent or None}
    fps = float(str(changes["fps"] or hardware.fps))
    refreshes = round(hardware.refresh_hz / fps)
    if (
        not is_variable
        and changes["refresh_hz"] is None
        and abs(refreshes * fps / hardware.refresh_hz - 1) < _SAME_RATE
    ):
        found |= {"refresh_hz": hardware.refresh_hz, "fps": hardware.refresh_hz / refreshes}
    elif changes["fps"] is None:
        found["fps"] = round(hardware.fps)
    found["flip_lead_us"] = max(each.flip_lead_us or 0 for each in logged) or None
    notes = [
        hardware.summary,
        f"The log ran at period {hardware.period}; --current-period sets the baseline's.",
    ]
    if hardware.variable_refresh and changes["vrr_min_hz"] is None:
        notes.append("Without --vrr-min-hz, this answer is for a fixed display.")
    study = source.study.changed({key: value for key, value in found.items() if value is not None})
    return source._replace(study=study, notes=[" ".join(notes)])


def opened(given: Given) -> Given:
    """A study, sweep or fit that a path names. Captures stay as they are."""
    if isinstance(given, list | tuple) and len(given) == 1:
        given = given[0]
    if not (isinstance(given, str | PathLike) and is_study_or_result(path := Path(given))):
        return given
    if path.is_file() and not is_saved_fit(path):
        return load_study(path)
    is_sweep = path.suffix == ".zarr" or (result_folder(path) / STORE).exists()
    return (
        open_result(path if path.suffix == ".zarr" else result_folder(path)) if is_sweep else Fit.load(path)
    )


def source_of(
    given: Given,
    options: Options,
    changes: Mapping[str, object],
    policies: Sequence[str | PolicyFunction],
    read: Reader = read_capture,
) -> Source:
    """`given` has been opened. `changes` other than None replace study keys; `policies` are those to fit."""
    if isinstance(given, Fit):
        is_capture = bool(given.best.captures) or (
            given.capture is not None and given.study.workload.replay == "in_order"
        )
        source = Source(
            given.study,
            is_capture=is_capture,
            changed_rules=changed_rules(given.provenance),
            read_with=given.read_with,
        )
    elif isinstance(given, xr.DataTree):
        source = Source(study_of(given), given, changed_rules=changed_rules(given.root.attrs))
    elif isinstance(given, Study):
        source = Source(given)
    else:
        captures = read_captures(
            given if isinstance(given, Sequence) and not isinstance(given, str) else [given], read
        )
        source, policies = _as_logged(_of_captures(captures, options, policies), changes), ()

    study, periods = source.study, values_of(source.study.frame.period)
    within = [each for each in periods if each <= (options.max_period or each)]
    wanted = options.capture_periods if source.is_capture else options.period or within or options.max_period
    held = {**dict(study.display), **dict(study.frame), **dict(study.workload), **dict(study.scaling or ())}
    changes = {
        key: value
        for key, value in {**changes, "period": wanted}.items()
        if value is not None and values_of(held.get(key)) != values_of(value)
    }
    if "fps" in changes and any(each.offset_us for each in study.policy.values()):
        changes["offset_us"] = None  # they may lie outside the new interval, and are searched anyway
    if "min_pixel_share" in changes and not study.scaling:
        changes = {"scaling.kind": list(ALL_SCALERS), **changes}
    if changes or policies:
        return source._replace(study=study.changed(changes, [str(each) for each in policies]), tree=None)
    return source
