"""Reads new captures for `check` and `explain`, in the way that their fit read its own."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from framepace.explaining.setting import Setting
from framepace.fitting.notes import each_once
from framepace.fitting.sources import GivenCapture, read_captures
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import Capture, CaptureOptions
from framepace.sweeps.captures.capture import CaptureReading
from framepace.sweeps.captures.recording import CaptureLabels

GivenCaptures: TypeAlias = GivenCapture | Sequence[GivenCapture]

_SAME_INTERVAL = 0.01
_ID_OF_ONE_RUN = re.compile(r"\d+|0x[0-9a-f]+", re.IGNORECASE)  # a process id or a swap chain


def _lasting_stream(fitted: CaptureReading) -> str | None:
    """The fit's stream, by a name that another run of the game has too."""
    if fitted.stream is None:
        return None
    names = [part for part in fitted.stream.split(":") if not _ID_OF_ONE_RUN.fullmatch(part)]
    return ":".join(names) or fitted.application


def _read(path: Path, given: CaptureOptions, fitted: CaptureReading) -> Capture:
    """The fit lends its stream and columns where none are given."""
    lent = CaptureReading(
        stream=None if given.stream else _lasting_stream(fitted),
        columns=None if given.columns else fitted.columns,
    )
    if not lent.words:
        return given.read(path)
    try:
        return replace(given, stream=given.stream or lent.stream, columns=given.columns or lent.columns).read(
            path
        )
    except InputError as error:
        with suppress(InputError):
            # Another kind of file, such as a devkit's log, needs neither. Another program will not do.
            if (capture := given.read(path)).usable and not (lent.stream and capture.application):
                note = f"The fit's {shlex.join(lent.words)} does not apply to this file, and was not used."
                return replace(capture, notes=(*capture.notes, note))
        raise InputError(f"{error} (The fit brings {shlex.join(lent.words)}.)") from None


def _fitted_reading(setting: Setting | None) -> CaptureReading:
    return (setting.fit.read_with if setting and setting.fit else None) or CaptureReading()


def labelled_captures(
    given: GivenCaptures, options: CaptureOptions, setting: Setting | None
) -> dict[str, Capture]:
    """The captures in files, folders and patterns, each under a name of its own."""
    captures = read_captures(
        given if isinstance(given, Sequence) and not isinstance(given, str) else [given],
        lambda path: _read(path, options, _fitted_reading(setting)),
    )
    labels = CaptureLabels()
    return {labels.of(f"{index}/{each.path}"): each for index, each in enumerate(captures)}


def _supplied_times(reading: CaptureReading) -> str:
    """The options that stood in for the file's own times."""
    return shlex.join(replace(reading, stream=None, columns=None).words)


def notes_on_captures(captures: Mapping[str, Capture], setting: Setting) -> list[str]:
    """What a reader should know about how the captures were read, with each note once."""
    notes_by_capture: dict[str, list[str]] = {}
    supplied = _supplied_times(_fitted_reading(setting))
    for name, capture in captures.items():
        notes = notes_by_capture[name] = list(capture.notes)
        if capture.missing_measurement and capture.bound_is_safe:
            notes.append(
                f"To tell the stages apart exactly, you need {capture.missing_measurement.rstrip('.')}."
            )
        # These measure the old build, so lending them would hide a slower one.
        if supplied and not _supplied_times(capture.read_with):
            notes.append(
                f"The fit took times from {supplied}, and "
                "these are the file's own. To compare like with like, give this build's in the same way."
            )
        if (logged := capture.schedule) and (
            abs(logged.interval_us / setting.machine.interval_us - 1) > _SAME_INTERVAL
            or not setting.machine.period <= logged.period <= setting.machine.max_period
        ):
            notes.append(
                f"The log ran at {1e6 / logged.interval_us:.4g} fps and period {logged.period}. These "
                "figures are of its loads under the setting above, and not of the flips that it recorded."
            )
    return each_once(notes_by_capture)
