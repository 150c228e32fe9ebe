"""Claims a result folder for one study and one run, so that nothing is mixed or overwritten unasked."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xarray as xr
from filelock import FileLock, Timeout

from ..base.errors import InputError
from ..base.files import FileKind, move
from .blocks import lay_out
from .checkpoints import CHECKPOINTS
from .differences import difference
from .figure_files import remove_figures
from .inputs import INPUTS
from .reading import STORE, stored_attributes

_LOCK, _SCRATCH = ".framepace.lock", ".framepace.scratch"
RECOMMENDATION, LOOKUP = "recommendation.json", "lookup.csv"
REPORT = "report.html"
FIT_JSON = FileKind("a fit", rb'.{0,3}\{.*?"target_miss_rate".*?"recommendations"', "move it")
LOOKUP_CSV = FileKind("a lookup table", rb'[^\n]*policy"?[,;][^\n]*feasible"?[,;]', "move it")
REPORT_PAGE = FileKind("a report", rb".{0,1000}<title>framepace", "move it")
_BESIDE_THE_STORE = (CHECKPOINTS, INPUTS, RECOMMENDATION, LOOKUP, REPORT)
_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def clear(folder: Path) -> None:
    """Removes what framepace wrote. The store goes last and at once, so a kill leaves it whole or gone."""
    remove_figures(folder)
    for name in (*_BESIDE_THE_STORE, _SCRATCH):
        _remove(folder / name)
    if (folder / STORE).exists():
        _remove(move(folder / STORE, folder / _SCRATCH))


def _refuse_unrelated(folder: Path, mark: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the result")
    if folder.is_dir() and not (folder / STORE).exists() and not (folder / mark).exists():
        others = {path.name for path in folder.iterdir()} - {_LOCK, _SCRATCH, *_LEFT_BY_FILE_MANAGERS}
        if others:
            raise InputError(
                f"{folder} holds files that are not a sweep's, such as {min(others)}; "
                f"give a new or empty folder, such as {folder / 'result'}"
            )


@contextmanager
def claimed(folder: Path, mark: str = STORE) -> Iterator[None]:
    """Holds the folder's lock, which the system drops if the process dies. `mark` shows a result."""
    _refuse_unrelated(folder, mark)
    is_new, lock = not folder.exists(), FileLock(folder / _LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
        try:
            yield
        finally:
            lock.release()
            if is_new and not (folder / mark).exists():
                with suppress(OSError):
                    _remove(folder / _SCRATCH)
                    _remove(folder / _LOCK)
                    folder.rmdir()
    except Timeout:
        raise InputError(
            f"{folder}: another sweep is writing here; wait for it to end, or give another folder"
        ) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"{folder}: the disk is full ({error.strerror}). What was saved is kept: "
            "free some space and run the same command to go on."
        ) from None


def _refuse_another(folder: Path, stored: dict[str, Any], wanted: dict[Any, Any]) -> None:
    if (version := stored.get("model_version")) != wanted["model_version"]:
        held = f"a result of model version {version}, and this is version {wanted['model_version']}"
    elif stored.get("study_digest") != wanted["study_digest"]:
        held = f"another study ({difference(stored.get('study', '{}'), wanted['study'])})"
    else:
        return
    raise InputError(f"{folder} holds {held}; give another folder, or replace it with --overwrite")


def prepare(
    folder: Path, empty: xr.DataTree, block_shapes: dict[str, tuple[int, ...]], overwrite: bool
) -> bool:
    """Leaves a store for the tree's study in a claimed folder. True if it is a new one."""
    store = folder / STORE
    if store.exists() and not overwrite:
        _refuse_another(folder, stored_attributes(store), empty.attrs)
        return False
    clear(folder)
    lay_out(folder / _SCRATCH, empty, block_shapes)
    move(folder / _SCRATCH, store)
    return True
