"""`read_capture` and its options. Importing this loads no parser, so that commands start fast."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .capture import Capture


@dataclass(frozen=True)
class CaptureOptions:
    """How to read a capture. The fields are the keyword arguments of `read_capture`."""

    stream: str | None = None
    columns: Mapping[str, str] | None = None
    cpu_ms: float | None = None
    gpu_ms: float | None = None
    cpu_from: str | os.PathLike[str] | Capture | None = None

    @property
    def given(self) -> tuple[str, ...]:
        """The command-line names of the options that are set."""
        values = (self.stream, self.columns or None, self.cpu_ms, self.gpu_ms, self.cpu_from)
        flags = ("--stream", "--column", "--cpu-ms", "--gpu-ms", "--cpu-from")
        return tuple(flag for flag, value in zip(flags, values, strict=True) if value is not None)

    def read(self, path: str | os.PathLike[str]) -> Capture:
        """Read one capture with these options."""
        from .steps import read_with

        return read_with(Path(path), self)


def read_capture(
    path: str | os.PathLike[str],
    *,
    stream: str | None = None,
    columns: Mapping[str, str] | None = None,
    cpu_ms: float | None = None,
    gpu_ms: float | None = None,
    cpu_from: str | os.PathLike[str] | Capture | None = None,
) -> Capture:
    """Read a capture, whose format is recognised from its content.

    Parameters
    ----------
    path
        The capture file.
    stream
        An application name, a process id or a swap chain, or several joined by colons. Default: the game.
    columns
        Maps a stage key, ``interval_ms`` or ``time_ms`` to ``"NAME"`` or ``"NAME:unit"`` in any CSV.
    cpu_ms
        One CPU time for every frame, in place of what the file has.
    gpu_ms
        One GPU time for every frame, in place of what the file has.
    cpu_from
        A second capture of the same scene at a low resolution, whose CPU times replace the file's.
        A path is read with the same `columns`, and the same application if it has that.

    Returns
    -------
    Capture
        If the file can be read but would mislead, its `problem` says why.

    Raises
    ------
    InputError
        If a file cannot be read, or an option does not fit it.
    """
    return CaptureOptions(stream, columns, cpu_ms, gpu_ms, cpu_from).read(path)
