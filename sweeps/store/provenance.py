"""What a result records about its making, in the attributes of its root (docs/results.md)."""

import json
import platform
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from hashlib import sha256
from importlib.metadata import distributions
from types import FunctionType

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from ..captures.recording import Recording
from ..policies.source import PolicySource
from ..study.axes import values_of
from ..study.grid import grids_of
from ..study.study import Study
from .rules import rule_versions

FORMAT_VERSION = 1
# Raise this with any change to the timing rules or the draws. Sweeps of two versions are never mixed.
# A change to one policy or scaler raises only its own version, in the catalogue.
MODEL_VERSION = 1

Input = Recording | FunctionType
Provenance = dict[str, str | int]  # attributes must be plain, so the nested ones are JSON

# By digest. A tree in memory has no folder to keep these in, and its attributes have to stay plain.
inputs_in_memory: dict[str, NDArray[np.int32] | FunctionType] = {}


def inputs_of(study: Study) -> Iterator[Input]:
    """The captures and users' functions, which a study's tables only refer to."""
    return (
        each for each in (*values_of(study.workload.capture), *study.functions) if isinstance(each, Input)
    )


def _content(item: Input) -> dict[str, object]:
    if isinstance(item, Recording):
        return {"digest": item.digest, "render_thread": item.render_thread}
    return {"digest": PolicySource(item).digest}


def _reference(item: Input) -> dict[str, object]:
    content = _content(item)
    if isinstance(item, Recording):
        inputs_in_memory[item.digest] = item.loads_us
        return {**content, "label": item.label}
    inputs_in_memory[str(content["digest"])] = item
    return {**content, "function": item.__name__}


def _given_keys(table: BaseModel) -> set[str]:
    return table.model_fields_set | ({"policy"} if isinstance(table, Study) else set())


def _telling_keys(table: BaseModel) -> set[str]:
    """Those that bear on results. How a capture was read shows in its loads."""
    fields = type(table).model_fields
    changed = {key for key, value in table if key not in fields or value != fields[key].default}
    return changed - {"stream", "columns"}


def _plain(value: object, keys: Callable[[BaseModel], set[str]], refer: Callable[[Input], object]) -> object:
    if isinstance(value, Input):
        return refer(value)
    if isinstance(value, BaseModel):
        kept = keys(value)
        value = {key: each for key, each in value if key in kept}
    if isinstance(value, Mapping):
        return {key: _plain(each, keys, refer) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, keys, refer) for each in value]
    return value


def study_digest(study: Study) -> str:
    """Equal for studies that give the same result, wherever their files are and however they are written."""
    layout = {
        name: [list(grid.axes), list(map(str, grid.axes.get("capture", ())))]
        for name, grid in grids_of(study).items()
    }
    content = [_plain(study, _telling_keys, _content), layout]
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@cache
def _software() -> str:
    from framepace.kernels.compiler.jit import source_digest

    names = ("framepace", "numba", "numpy", "scipy")
    installed = {name: each.version for name in names for each in distributions(name=name)}
    return json.dumps({**installed, "python": platform.python_version(), "kernels": source_digest()})


def provenance(study: Study) -> Provenance:
    tables = json.dumps(_plain(study, _given_keys, _reference))
    return {
        "format_version": FORMAT_VERSION,
        "model_version": MODEL_VERSION,
        "rule_versions": rule_versions(tables),
        "seed": study.run.seed,
        "study": tables,
        "study_digest": study_digest(study),
        "software": _software(),
    }
