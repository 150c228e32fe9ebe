"""The study that a user's argument stands for: a study, its file, a result folder, or a capture to replay."""

import re
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..base.errors import InputError
from ..base.text import text_pieces
from ..captures import Capture, read_capture
from ..store.inputs import study_in
from ..store.layout import result_folder
from ..study.study import Study, load_study, validate_study

if TYPE_CHECKING:
    import xarray as xr

StudySource: TypeAlias = Study | str | PathLike[str]

_WORKLOAD_TABLE = re.compile(r"^[ \t]*(\[\s*workload\b|workload\s*[.=])", re.MULTILINE)


def is_capture_file(source: StudySource) -> bool:
    """A study is known by its suffix or, since Notepad adds .txt, by the table that every study has."""
    if isinstance(source, Study) or not result_folder(source).is_file():
        return False
    if (path := Path(source)).suffix.lower() == ".toml":
        return False
    return not _WORKLOAD_TABLE.search(next(text_pieces(path), ""))


def study_at(source: StudySource, *, run_stored_code: bool = False) -> Study:
    """A study, read from its file or rebuilt from the folder of a sweep or a fit."""
    if not isinstance(source, Study) and (folder := result_folder(source)).is_dir():
        return study_in(folder, run_stored_code=run_stored_code)
    if is_capture_file(source):
        raise InputError(
            f"{source} is not a study, since it has no [workload]. If it is a capture, run `framepace fit` "
            f'on it, or name it in a study: capture = "{Path(str(source)).name}" under [workload]'
        )
    return load_study(source)


def replay_of(capture: Capture, policy: str | None) -> Study:
    """Plays each frame of a capture once, under a kind of policy. The default is a fixed offset of 0."""
    kind = policy or "fixed"
    return validate_study(
        {
            "workload": {"capture": capture, "replay": "in_order"},
            "policy": {kind.rpartition(":")[2]: {"kind": kind}},
            "run": {"devices": 1, "warmup": 0, "frames": capture.frames},
        }
    )


def trace(
    study: StudySource | Capture, policy: str | None = None, device: int = 0, **choices: object
) -> "xr.Dataset":
    """Runs one setting on one device, frame by frame.

    Parameters
    ----------
    study
        A study, its file, or the folder of a sweep or a fit. A capture, or its file, is played once in order.
    policy
        The policy's name, where the study has several. For a capture, its kind; `fixed` by default.
    device
        Which virtual device, from 0.
    **choices
        Pick one value of each swept key, or change any key.

    Returns
    -------
    xarray.Dataset
        The measured frames, along the dimension `frame`.
    """
    from ..simulate import tracing

    if not isinstance(study, Capture | Study) and is_capture_file(study):
        study = read_capture(study)
    if isinstance(study, Capture):
        return tracing.trace(replay_of(study, policy), None, device, **choices)
    return tracing.trace(study_at(study), policy, device, **choices)
