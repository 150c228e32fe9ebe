"""Keeps a study's captures and policies beside its store, and rebuilds the study from a result."""

import json
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from platformdirs import user_cache_path

from framepace.kernels.limits import MAX_STAGE_US, STAGE_KEYS

from ..base.errors import InputError
from ..base.files import replacing
from ..captures.recording import Recording
from ..policies.custom import load_function
from ..policies.source import PolicySource
from ..study.axes import values_of
from ..study.study import Study, validate_study
from .provenance import inputs_in_memory, inputs_of

if TYPE_CHECKING:
    import xarray as xr

INPUTS = "sweep.inputs"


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


def _recording(reference: dict[str, Any], folder: Path | None) -> Recording:
    digest, label = reference["digest"], str(reference["label"])
    loads_us = inputs_in_memory.get(digest)
    if loads_us is None and folder and (kept := _kept_path(folder, digest, ".npy")).is_file():
        loads_us = np.load(kept, allow_pickle=False).astype(np.int32)
    if loads_us is not None and loads_us.shape[1:] == (len(STAGE_KEYS),):
        recording = Recording(label, loads_us, reference["render_thread"])
        if recording.digest == digest and 0 <= loads_us.min() <= loads_us.max() <= MAX_STAGE_US:
            return recording
    raise InputError(
        f"the capture {label} is missing from {INPUTS} or has changed; copy the result's whole folder, "
        "or sweep its study again"
    )


def _function(reference: dict[str, Any], folder: Path | None, run_stored_code: bool) -> Any:
    digest, name = reference["digest"], reference["function"]
    if not name.isidentifier() and name != "<lambda>":
        raise ValueError(f"{name!r:.80} is not a function's name")
    if digest in inputs_in_memory:
        return inputs_in_memory[digest]
    kept = folder and _kept_path(folder, digest, ".py")
    # As text, since Git may have changed its line endings.
    if not (kept and kept.is_file() and sha256(kept.read_text("utf-8").encode()).hexdigest() == digest):
        raise InputError(
            f"the policy {name} is missing from {INPUTS} or has changed; copy the result's whole folder, "
            "or give the study itself. A lambda, or a function with no source file, is never stored"
        )
    if not (run_stored_code or _receipt(digest).exists()):
        raise InputError(
            f"the policy {name} is code that you have not swept on this machine, and it is not run unasked. "
            f"Read {kept}; to allow it, run: framepace sweep {folder} -o {folder} --run-stored-code"
        )
    return load_function(f"{kept.name}:{name}", kept.parent)


def study_of(tree: "xr.DataTree", *, run_stored_code: bool = False) -> Study:
    """The study that made a result. A stored policy runs only if this user has swept it, or says so."""
    if "study" not in tree.root.attrs:
        raise InputError("this tree records no study; give one that framepace.sweep made")
    source = tree.root.encoding.get("source")
    folder = Path(source).parent if source else None
    try:
        tables = json.loads(tree.root.attrs["study"])
        workload = tables["workload"]
        if (given := workload.get("capture")) is not None:
            recordings = [_recording(each, folder) for each in values_of(given)]
            workload["capture"] = recordings if isinstance(given, list) else recordings[0]
        for policy in tables["policy"].values():
            if isinstance(policy["kind"], dict):
                policy["kind"] = _function(policy["kind"], folder, run_stored_code)
            elif not policy["kind"].isidentifier():  # "file.py:function" would be run as it is validated
                raise ValueError(f"{policy['kind']!r:.80} is not a kind of policy")
        return validate_study(tables)
    except InputError as error:
        raise InputError(f"{folder or 'the result'}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, EOFError) as error:
        raise InputError(f"{folder or 'the result'}: the record of its study is damaged ({error})") from None
