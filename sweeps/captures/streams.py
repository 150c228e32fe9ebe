"""Pick the game's rows out of a capture of the whole desktop."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.errors import InputError
from .formats import STREAM_LABELS
from .table import Table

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
class Choice:
    name: str | None
    application: str | None
    streams: dict[str, int]
    problem: str | None = None


def choose_stream(table: Table, wanted: str | None) -> Choice:
    """Narrow the table to one stream: a name, a process id and a swap chain."""
    labels = [label for label in STREAM_LABELS if label in table.rows]
    if "run" in table.rows:
        return _choose_runs(table, wanted)
    if not labels:
        if wanted is not None:
            raise InputError(f"{table.path} holds a single, unnamed stream. Leave out --stream.")
        return Choice(None, None, {})

    codes = pd.DataFrame({label: table.rows[label].cat.codes for label in labels})
    groups = codes.groupby(labels, sort=False).ngroup().to_numpy()
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    keys = [
        tuple("" if pd.isna(part) else part.strip() for part in key)
        for key in table.rows[labels].iloc[firsts].itertuples(index=False)
    ]
    ranked = sorted(range(len(keys)), key=lambda group: (_rank(keys[group][0]), -sizes[group]))
    streams = {":".join(keys[group]): int(sizes[group]) for group in ranked}
    if wanted is not None:
        parts = set(map(_canonical, wanted.split(":")))
        ranked = [group for group in ranked if parts <= set(map(_canonical, keys[group]))]
        if not ranked:
            raise _no_such_stream(table, wanted, streams)

    key = keys[ranked[0]]
    table.rows = table.rows[groups == ranked[0]]
    if len(streams) > 1:
        table.left_out["in other streams"] = len(groups) - len(table.rows)
        table.notes.append(f"Read {':'.join(key)}, one of {len(streams)} streams. --stream picks another.")
    problem = None
    if wanted is None and _canonical(key[0]) in _COMPOSITORS:
        problem = (
            f"only the desktop compositor ({key[0]}) was recorded. "
            "Capture again while the game runs, with the tool pointed at the game's process."
        )
    return Choice(":".join(key), key[0] if labels[0] == "application" else None, streams, problem)


def _choose_runs(table: Table, wanted: str | None) -> Choice:
    """Runs are repeats of one game, so all of them count unless one is asked for."""
    application = str(table.rows["application"].iloc[0]) if "application" in table.rows else None
    runs = {str(run): int(rows) for run, rows in table.rows["run"].value_counts(sort=False).items()}
    if wanted is None or _canonical(wanted) == _canonical(application or ""):
        if len(runs) > 1:
            table.notes.append(f"Read {len(runs)} runs, one after another. --stream run1 picks one.")
        return Choice(None, application, runs)
    run = "run" + wanted.casefold().removeprefix("run").strip()
    if run not in runs:
        raise _no_such_stream(table, wanted, runs)
    table.left_out["in other runs"] = len(table.rows) - runs[run]
    table.rows = table.rows[table.rows["run"] == run]
    return Choice(run, application, runs)


def _no_such_stream(table: Table, wanted: str, streams: dict[str, int]) -> InputError:
    listed = ", ".join(list(streams)[:_LISTED]) + (" and more" if len(streams) > _LISTED else "")
    return InputError(f"{table.path}: no stream matches '{wanted}'. Choose from: {listed}.")


def _canonical(part: str) -> str:
    part = part.strip().casefold().removesuffix(".exe")
    return "0x" + part[2:].lstrip("0") if part.startswith("0x") else part


def _rank(application: str) -> int:
    name = _canonical(application)
    return 2 if name in _COMPOSITORS else 1 if name in _BYSTANDERS else 0
