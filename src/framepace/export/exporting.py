"""From the sources that `framepace export` is given to the settings of one header."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from framepace.export.fits import SettingChoice, fitted_setting, is_captures
from framepace.export.modes import Shipped
from framepace.sweeps.base.errors import InputError, suggest
from framepace.sweeps.store.layout import RECOMMENDATION, STORE
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.study import validate_study

_LABEL = "[A-Za-z0-9][A-Za-z0-9_]{0,39}"
_UNPACED_FPS, _UNPACED_PERIOD = 60, 2


def _label_from_name(path: Path) -> str:
    named = path.resolve().parent if path.name in (RECOMMENDATION, STORE) else path.resolve()
    label = re.sub("[^A-Za-z0-9]+", "_", named.name if named.is_dir() else named.stem).strip("_")
    if not re.fullmatch(_LABEL, label):
        raise InputError(f"{path}: its name cannot be part of a C name; label it, as in quality={path}")
    return label


def _sources_by_label(arguments: Sequence[str]) -> dict[str, list[Path]]:
    """Captures with the same label, or with none, are fitted together. Any other source stands alone."""
    labelled = []
    for argument in arguments:
        label, _, path = argument.partition("=")
        is_label = path and re.fullmatch(_LABEL, label) and not Path(argument).exists()
        labelled.append((label, Path(path)) if is_label else ("", Path(argument)))
    groups: dict[str, list[Path]] = {}
    for label, source in labelled:
        alone = not label and len(labelled) > 1 and not is_captures(source)
        groups.setdefault(_label_from_name(source) if alone else label, []).append(source)
    if "" in groups and len(groups) > 1:
        capture = groups[""][0]
        if not capture.exists():
            raise InputError(f"{capture}: there is no such file or folder")
        raise InputError(f"{capture}: among other modes, a capture needs a label, as in quality={capture}")
    for label, sources in groups.items():
        twins = [each for other in groups if other.lower() == label.lower() for each in groups[other]]
        if twins != sources or (len(sources) > 1 and not all(map(is_captures, sources))):
            raise InputError(
                f"{twins[0]} and {twins[-1]} would both be the mode '{label}'; "
                f"label them, as in quality={twins[0]} performance={twins[-1]}"
            )
    return groups


def _unpaced(request: SettingChoice) -> Shipped:
    if request.policy or request.scenario or request.miss_rate:
        raise InputError("--policy, --scenario and --miss-rate need a fit, a capture or a study; name one")
    fps = _UNPACED_FPS if request.fps is None else request.fps
    period = _UNPACED_PERIOD if request.period is None else request.period
    # Nothing is simulated, but a study needs a load.
    tables = {"frame": {"fps": fps, "period": period}, "workload": {"gpu_graphics_ms": 1}}
    [grid] = grids_of(validate_study({**tables, "policy": {"fixed": {"offset_us": 0}}})).values()
    return Shipped(
        grid,
        f"Nothing was fitted: this keeps offset 0, at {fps:g} fps and period {period}, and records the frame "
        "log. If the game has another frame rate or period, export again with --fps and --period.",
    )


def settings_to_ship(arguments: Sequence[str], request: SettingChoice) -> list[Shipped]:
    """A setting for each mode among the arguments; with none, offset 0 and no pacer.

    Parameters
    ----------
    arguments
        Each is SOURCE or LABEL=SOURCE.
    request
        It applies to every mode, except for scenario keys that are written LABEL:KEY.
    """
    if not arguments:
        return [_unpaced(request)]
    groups = _sources_by_label(arguments)
    scenarios: dict[str, dict[str, str]] = {label: {} for label in groups}
    for written, value in request.scenario.items():
        only, _, key = written.rpartition(":")
        if only and only not in groups:
            raise InputError(f"--scenario {written}: there is no mode '{only}'. {suggest(only, groups)}")
        for label in [only] if only else groups:
            scenarios[label][key] = value
    settings = []
    for label, sources in groups.items():
        try:
            settings.append(fitted_setting(sources, replace(request, scenario=scenarios[label]), label))
        except InputError as error:
            raise InputError(f"{label}: {error}" if label else str(error)) from None
    return settings
