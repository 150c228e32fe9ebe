"""Pick the game's rows out of a capture of the whole desktop."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.errors import InputError
from ..base.text import SAVE_AS_UTF8, UNREADABLE
from .roles import Label
from .rows import Rows

_STREAM_LABELS = (Label.APPLICATION, Label.PROCESS, Label.SWAP_CHAIN)
# What tools write for a process that they may not query, which is often the compositor.
_NAMELESS = frozenset({"", "<unknown>", "<error>", "unknown"})
_COMPOSITORS = frozenset({"dwm", "csrss"})
# These present all the time beside a game, and are chosen only where nothing else does.
_BYSTANDERS = frozenset(
    {
        *("chrome", "firefox", "msedge", "msedgewebview2", "opera", "brave", "explorer", "taskmgr"),
        *("steam", "steamwebhelper", "epicgameslauncher", "discord", "spotify", "obs64", "vlc"),
        *("presentmon", "capframex", "ocat", "frameview", "nvidia overlay", "radeonsoftware"),
        *("windowsterminal", "code", "devenv", "applicationframehost", "shellexperiencehost"),
    }
)
_LISTED = 8


@dataclass(frozen=True)
class StreamChoice:
    """The stream that was read, among all that the file has."""

    name: str | None
    application: str | None
    streams: dict[str, int]
    problem: str | None = None


def choose_stream(rows: Rows, wanted: str | None) -> StreamChoice:
    """Narrow the rows to one stream: a name, a process id and a swap chain."""
    if Label.RUN in rows.labels:
        return _choose_runs(rows, wanted)
    named = Label.APPLICATION in rows.labels
    columns = [rows.labels.pop(label) for label in _STREAM_LABELS if label in rows.labels]
    if not columns:
        if wanted is not None:
            raise InputError(f"{rows.path} holds a single, unnamed stream. Leave out --stream.")
        return StreamChoice(None, None, {})

    groups = np.zeros(len(rows), np.int64)
    for column in columns:
        groups = pd.factorize(groups * (len(column.categories) + 1) + column.codes + 1)[0]
    sizes = np.bincount(groups)
    # Groups are numbered in order of appearance, so each starts where the running maximum reaches it.
    firsts = np.searchsorted(np.maximum.accumulate(groups), np.arange(len(sizes)))
    parts = ([part if isinstance(part, str) else "" for part in column[firsts]] for column in columns)
    keys = list(zip(*parts, strict=True))
    ranked = sorted(range(len(keys)), key=lambda group: (_rank(keys[group][0]), -sizes[group]))
    streams = {":".join(keys[group]): int(sizes[group]) for group in ranked}
    if wanted is not None:
        asked = set(map(_canonical, wanted.split(":")))
        ranked = [group for group in ranked if asked <= set(map(_canonical, keys[group]))]
        if not ranked:
            raise _no_such_stream(rows, wanted, streams)

    key = keys[ranked[0]]
    name = ":".join(key)
    rows.leave_out(groups != ranked[0], "in other streams")
    if len(streams) > 1:
        rows.notes.append(f"Read {name}, one of {len(streams)} streams. --stream picks another.")
    if UNREADABLE in name:
        rows.notes.append(f"The times are whole, but the game's name is not. {SAVE_AS_UTF8}")
    problem = None
    if wanted is None and _canonical(key[0]) in _COMPOSITORS:
        problem = (
            f"only the desktop compositor ({key[0]}) was recorded. "
            "Capture again while the game runs, with the tool pointed at the game's process."
        )
    return StreamChoice(name, key[0] if named else None, streams, problem)


def _choose_runs(rows: Rows, wanted: str | None) -> StreamChoice:
    """Runs are repeats of one game, so all of them count unless one is asked for."""
    application = str(rows.labels[Label.APPLICATION][0]) if Label.APPLICATION in rows.labels else None
    column = rows.labels[Label.RUN]
    names = list(map(str, column.categories))
    runs = dict(zip(names, map(int, np.bincount(column.codes)), strict=True))
    if wanted is None or _canonical(wanted) == _canonical(application or ""):
        if len(runs) > 1:
            rows.notes.append(f"Read {len(runs)} runs, one after another. --stream run1 picks one.")
        return StreamChoice(None, application, runs)
    run = "run" + wanted.casefold().removeprefix("run").strip()
    if run not in runs:
        raise _no_such_stream(rows, wanted, runs)
    rows.leave_out(column.codes != names.index(run), "in other runs")
    return StreamChoice(run, application, runs)


def has_application(rows: Rows, application: str) -> bool:
    names = rows.labels[Label.APPLICATION].categories if Label.APPLICATION in rows.labels else ()
    return _canonical(application) in set(map(_canonical, names)) - _NAMELESS


def _no_such_stream(rows: Rows, wanted: str, streams: dict[str, int]) -> InputError:
    listed = ", ".join(list(streams)[:_LISTED]) + (" and more" if len(streams) > _LISTED else "")
    cause = f" {SAVE_AS_UTF8}" if UNREADABLE in listed else ""
    return InputError(f"{rows.path}: no stream matches '{wanted}'. Choose from: {listed}.{cause}")


def _canonical(part: str) -> str:
    part = part.strip().casefold().removesuffix(".exe")
    return "0x" + part[2:].lstrip("0") if part.startswith("0x") else part


def _rank(application: str) -> int:
    """Lower for a name that is more likely the game's."""
    name = _canonical(application)
    return 3 if name in _COMPOSITORS else 2 if name in _BYSTANDERS else 1 if name in _NAMELESS else 0
