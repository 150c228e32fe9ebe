"""Keeps a study's captures and policies beside its store, and rebuilds the study from a result."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING

import numpy as np
from platformdirs import user_cache_path
from pydantic import BaseModel, JsonValue

from framepace.kernels.limits import MAX_STAGE_US, STAGE_KEYS
from framepace.kernels.policies.policy import PolicyFunction

from ..base.errors import InputError
from ..base.files import replacing
from ..captures.recording import Recording
from ..policies.custom import load_function
from ..policies.source import PolicySource
from ..study.axes import values_of
from ..study.study import Study, validate_study
from .layout import INPUTS, RECOMMENDATION, STORE
from .old_labels import relabelled_provenance
from .provenance import Provenance, inputs_in_memory, inputs_of
from .reading import stored_attributes

if TYPE_CHECKING:
    import xarray as xr


class _KeptCapture(BaseModel):
    digest: str
    label: str
    render_thread: bool | None


class _KeptFunction(BaseModel):
    digest: str
    function: str


class _SavedFit(BaseModel):
    provenance: Provenance


def _kept_path(folder: Path, digest: str, suffix: str) -> Path:
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise ValueError(f"{digest!r:.80} is not a digest")
    return folder / INPUTS / f"{digest[:16]}{suffix}"


def _receipt(digest: str) -> Path:
    """Exists once this user has swept that very code. It lies outside any result, which could forge it."""
    return user_cache_path("framepace", appauthor=False) / "policies" / digest


def keep_inputs(study: Study, folder: Path) -> None:
    for item in inputs_of(study):
        (folder / INPUTS).mkdir(exist_ok=True)
        if isinstance(item, Recording):
            with replacing(_kept_path(folder, item.digest, ".npy")) as draft, draft.open("wb") as file:
                np.save(file, item.loads_us.astype("<i4"))
        elif (source := PolicySource(item)).runnable:
            with replacing(_kept_path(folder, source.digest, ".py")) as draft:
                draft.write_bytes(source.text.encode())
            with suppress(OSError):  # without a receipt, the user is asked before it runs again
                _receipt(source.digest).mkdir(parents=True, exist_ok=True)


def drop_inputs(folder: Path, keeping: Study | None = None) -> None:
    """Removes the copies in a folder, but for those of one study."""
    items = inputs_of(keeping) if keeping else ()
    digests = [(item if isinstance(item, Recording) else PolicySource(item)).digest for item in items]
    for path in (folder / INPUTS).glob("[0-9a-f]" * 16 + ".*"):
        if not any(digest.startswith(path.stem) for digest in digests):
            path.unlink()
    with suppress(OSError):  # it stays unless empty
        (folder / INPUTS).rmdir()


def _recording(reference: _KeptCapture, folder: Path | None) -> Recording:
    digest, label = reference.digest, reference.label
    loads_us = inputs_in_memory.get(digest)
    if loads_us is None and folder and (kept := _kept_path(folder, digest, ".npy")).is_file():
        with suppress(ValueError, EOFError):
            loads_us = np.load(kept, allow_pickle=False).astype(np.int32)
    if isinstance(loads_us, np.ndarray) and loads_us.shape[1:] == (len(STAGE_KEYS),):
        recording = Recording(label, loads_us, reference.render_thread)
        if recording.digest == digest and 0 <= loads_us.min() <= loads_us.max() <= MAX_STAGE_US:
            return recording
    raise InputError(
        f"the capture {label} is missing from {INPUTS} or has changed; copy the result's whole folder, "
        "or sweep its study again"
    )


def _function(reference: _KeptFunction, folder: Path | None, run_stored_code: bool) -> PolicyFunction:
    digest, name = reference.digest, reference.function
    if not name.isidentifier() and name != "<lambda>":
        raise ValueError(f"{name!r:.80} is not a function's name")
    if isinstance(function := inputs_in_memory.get(digest), FunctionType):
        return function
    kept = folder and _kept_path(folder, digest, ".py")
    # As text, since Git may have changed its line endings.
    if not (kept and kept.is_file() and sha256(kept.read_text("utf-8").encode()).hexdigest() == digest):
        raise InputError(
            f"the policy {name} is missing from {INPUTS} or has changed; copy the result's whole folder, "
            "or give the study itself. A lambda, or a function with no source file, is never stored"
        )
    if not (run_stored_code or _receipt(digest).exists()):
        output = folder if kept.parent.with_name(STORE).exists() else "NEW-FOLDER"
        raise InputError(
            f"the policy {name} is code that you have not swept on this machine, and it is not run unasked. "
            f"Read {kept}; to allow it, run: framepace sweep {folder} -o {output} --run-stored-code"
        )
    return load_function(f"{kept.name}:{name}", kept.parent)


def _rebuilt(provenance: Mapping[str, object], folder: Path | None, run_stored_code: bool) -> Study:
    def kind(recorded: JsonValue) -> object:
        if isinstance(recorded, list):
            return list(map(kind, recorded))
        if not isinstance(recorded, str):
            return _function(_KeptFunction.model_validate(recorded), folder, run_stored_code)
        if not recorded.isidentifier():  # "file.py:function" would be run as it is validated
            raise ValueError(f"{recorded!r:.80} is not a kind of policy or scaler")
        return recorded

    try:
        tables = json.loads(str(provenance["study"]))
        workload = tables["workload"]
        if (given := workload.get("capture")) is not None:
            recordings = [_recording(_KeptCapture.model_validate(each), folder) for each in values_of(given)]
            workload["capture"] = recordings if isinstance(given, list) else recordings[0]
        for policy in tables["policy"].values():
            policy["kind"] = kind(policy["kind"])
        if "kind" in (scaling := tables.get("scaling") or {}):
            scaling["kind"] = kind(scaling["kind"])
        return validate_study(tables)
    except InputError as error:
        raise InputError(f"{folder or 'the result'}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder or 'the result'}: the record of its study is damaged ({error})") from None


def study_of(tree: "xr.DataTree", *, run_stored_code: bool = False) -> Study:
    """Rebuilds the study that made a result, with no need of its original files.

    Parameters
    ----------
    tree
        What `sweep` or `open_result` returned.
    run_stored_code
        Allow a stored policy or scaler that this user has not swept on this machine. Read it first.

    Returns
    -------
    Study
    """
    if "study" not in tree.root.attrs:
        raise InputError("this tree records no study; give one that framepace.sweep made")
    source = tree.root.encoding.get("source")
    return _rebuilt(
        {"study": tree.root.attrs["study"]}, Path(source).parent if source else None, run_stored_code
    )


def study_in(folder: Path, *, run_stored_code: bool = False) -> Study:
    """The study of a sweep's folder or a fit's. It reads no array, so a damaged one is no obstacle."""
    if (folder / STORE).is_dir():
        return _rebuilt(stored_attributes(folder / STORE), folder, run_stored_code)
    if not (fit := folder / RECOMMENDATION).is_file():
        raise InputError(
            f"{folder} holds no {STORE} or {RECOMMENDATION}; give a study file, or a folder that "
            "`framepace sweep` or `framepace fit` wrote"
        )
    try:
        provenance = relabelled_provenance(
            _SavedFit.model_validate_json(fit.read_text("utf-8-sig")).provenance
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{fit} is damaged or was not written by framepace; fit again") from None
    return _rebuilt(provenance, folder, run_stored_code)
