"""Claims a result folder for one study and one run, so that nothing is mixed or overwritten unasked."""

from __future__ import annotations

import errno
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from ..base.errors import InputError
from ..base.files import DRAFTS, check_output, move
from .differences import difference, same_study
from .figure_files import remove_figures
from .layout import CHECKPOINTS, FIT_FILES, INPUTS, MARKER, STORE
from .reading import open_result, stored_attributes

if TYPE_CHECKING:
    import xarray as xr

_LOCK, _NEW_STORE, _OLD_STORE = ".framepace.lock", ".framepace.scratch", ".framepace.removed"
_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")
# Microsoft's "Naming Files, Paths, and Namespaces". The length leaves room under its 260 for a whole path.
_NO_FOLDER_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[. ]$|^(CON|PRN|AUX|NUL|(COM|LPT)[0-9¹²³]|CONIN\$|CONOUT\$) *(\.|$)|.{64}', re.IGNORECASE
)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _is_fit_file(path: Path) -> bool:
    return path.name in FIT_FILES and path.is_file() and FIT_FILES[path.name].matches(path)


def check_fit_files(folder: Path) -> None:
    """Refuses, before any work, a folder where the user's own file has a name that a fit needs."""
    for name, kind in FIT_FILES.items():
        check_output(folder / name, kind)


def clear(folder: Path) -> None:
    """Removes what framepace wrote, but for the kept inputs, which may be the only copies left.

    The store goes last and at once, so a kill leaves it whole or gone.
    """
    remove_figures(folder)
    fit_files = filter(_is_fit_file, (folder / name for name in FIT_FILES))
    for path in (*fit_files, folder / CHECKPOINTS, folder / _OLD_STORE):
        _remove(path)
    if (folder / STORE).exists():
        _remove(move(folder / STORE, folder / _OLD_STORE))


def _refuse_unrelated(folder: Path, mark: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the result")
    if folder.is_dir() and not (folder / STORE).exists() and not (folder / mark).exists():
        left_over = {INPUTS, _LOCK, _NEW_STORE, _OLD_STORE, *_LEFT_BY_FILE_MANAGERS}
        others = [path for path in folder.iterdir() if path.name not in left_over and not path.match(DRAFTS)]
        if mark != STORE:  # a fit that met a full disk
            others = [path for path in others if not _is_fit_file(path)]
        if others:
            raise InputError(
                f"{folder} holds files that are not a sweep's, such as {min(others).name}; "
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
            with suppress(OSError):
                _remove(folder / _NEW_STORE)
            lock.release()
            if is_new and not (folder / mark).exists():
                with suppress(OSError):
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


def start_store(folder: Path, empty: xr.DataTree, block_shapes: Mapping[str, tuple[int, ...]]) -> xr.DataTree:
    """Puts a store for the tree's study in place of whatever result a claimed folder holds, and opens it."""
    from .blocks import lay_out

    if name := next(filter(_NO_FOLDER_ON_WINDOWS.search, empty.children), None):
        raise InputError(
            f"policy.{name}: a policy's name becomes a folder, and Windows cannot have this one; rename it. "
            "Use under 64 characters, none of < > : \" | ? *, no dot or space at the end, and no device's "
            "name, such as CON"
        )
    _remove(folder / _NEW_STORE)
    lay_out(folder / _NEW_STORE, empty, block_shapes)  # first, so that a full disk costs no old result
    clear(folder)
    move(folder / _NEW_STORE, folder / STORE)
    return open_result(folder)


def reopen_store(folder: Path, empty: xr.DataTree) -> xr.DataTree:
    """Opens a claimed folder's store to add cells, once it is mended and known to be of the tree's study."""
    from .blocks import mend_coordinates, mend_descriptions

    def another(held: str) -> InputError:
        return InputError(f"{folder} holds {held}; give another folder, or replace it with --overwrite")

    store = folder / STORE
    mend_descriptions(store)
    stored, wanted = stored_attributes(store), empty.attrs
    if (version := stored.get("model_version")) != wanted["model_version"]:
        raise another(f"a result of model version {version}, and this is version {wanted['model_version']}")
    if not same_study(stored, wanted):
        raise another(f"another study ({difference(stored, wanted)})")
    mend_coordinates(store, empty)
    tree = open_result(folder)
    for name, node in tree.children.items():
        if node[MARKER].dims != empty[name][MARKER].dims:
            raise another("another study (its dimensions differ in order)")
        if unknown := node.data_vars.keys() - empty[name].data_vars.keys():
            raise another(f"a later framepace's result, with the variable {min(map(str, unknown))}")
    for draft in (*store.rglob(DRAFTS), *(folder / CHECKPOINTS).glob(DRAFTS)):  # left by a kill
        draft.unlink()
    return tree
