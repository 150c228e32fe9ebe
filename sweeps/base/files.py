"""The one way in which files are written: whole or not at all, and never over what is not framepace's.

`write_file` and `writing` are for any path that a user can name or put a file at. `replacing`, which they
build on, checks nothing, and is for the insides of a store.
"""

import mmap
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .errors import InputError

DRAFTS = ".*.draft"
_RETRY_PAUSES_S = (0.01, 0.1, 0.5, 2.0)

_inputs: set[tuple[int, ...]] = set()


class FileKind(NamedTuple):
    """A kind of output, and how to know an earlier one, which may be replaced.

    Attributes
    ----------
    name
        For messages, such as "a trace's CSV".
    signature
        A regular expression that matches from the file's first byte. Its dots match line ends too.
    mend
        What to tell a user whose own file is in the way.
    """

    name: str
    signature: bytes
    mend: str = "move it, or give another name"

    def matches(self, path: Path) -> bool:
        """Whether a file is of this kind. An empty one is of every kind, since it has nothing to lose."""
        if not path.stat().st_size:
            return True
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return bool(re.match(self.signature, content, re.DOTALL))


def _identity(path: Path) -> tuple[int, ...]:
    """The same under every spelling of a file's name, and through links."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size


def protect_input(path: Path) -> None:
    """Keeps this process from writing over a capture, study or policy file that it reads."""
    _inputs.add(_identity(path))


def check_output(path: Path, kind: FileKind, *, overwrite: bool = False) -> None:
    """Raises the InputError that writing would. Call it before long work, or before the first of several."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a plain file'}; name a file")
    if _identity(path) in _inputs:
        raise InputError(f"{path} is one of the inputs; give the output another name")
    if not (overwrite or kind.matches(path)):
        raise InputError(f"{path} exists, and is not {kind.name} that framepace wrote; {kind.mend}")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only; make it writable, or give another name")


@contextmanager
def writing(path: Path, kind: FileKind, *, overwrite: bool = False) -> Iterator[Path]:
    """Yields a draft to write, which takes the place of `path` if the block succeeds.

    Parameters
    ----------
    path
        The output. Its folder is made if need be.
    kind
        A file that is already there is replaced only if it is of this kind.
    overwrite
        Replace a file of any kind, unless it is an input.

    Raises
    ------
    InputError
        If the path is refused or cannot be written, as on a full disk. The old file is then as it was.
    """
    try:
        check_output(path, kind, overwrite=overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path.resolve() if path.exists() else path) as draft:
            yield draft
            if path.exists():
                with suppress(OSError):  # some network drives have no modes
                    shutil.copymode(path, draft)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path} could not be written ({cause}), and is left as it was") from None


def write_file(path: Path, content: bytes | str, kind: FileKind, *, overwrite: bool = False) -> None:
    """Writes as `writing` does. Text is UTF-8, with the line ends that it has."""
    with writing(path, kind, overwrite=overwrite) as draft:
        draft.write_bytes(content.encode("utf-8", "replace") if isinstance(content, str) else content)


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def move(source: Path, target: Path) -> Path:
    """Windows refuses while a reader or a virus scanner has either open, so this tries a few times."""
    for pause_s in _RETRY_PAUSES_S:
        with suppress(PermissionError):
            return source.replace(target)
        time.sleep(pause_s)
    return source.replace(target)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft for `path`, so that a reader, or the run after a crash, sees one or the other whole."""
    draft = path.with_name(DRAFTS.replace("*", f"{path.name[:32]}.{os.getpid()}"))
    try:
        yield draft
        flush_to_disk(draft)
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)
