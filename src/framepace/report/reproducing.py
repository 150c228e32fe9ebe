"""The commands and the study file that make a result again. They hold file names, and never a folder."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import tomli_w
from pydantic import JsonValue

from framepace.fitting import Fit
from framepace.fitting.options import CHANGED_KEYS, DEFAULT_TARGET, Options
from framepace.kernels.policies.catalogue import ALL_KINDS

STUDY_FILE = "study.toml"
_SHORTEST_RANGE = 5

Tables = dict[str, dict[str, JsonValue]]


@dataclass(frozen=True)
class Recipe:
    commands: list[str]
    study: str  # as TOML
    needs_study: bool  # or else the commands name the captures themselves


def _range_of(values: list[JsonValue]) -> JsonValue:
    """Evenly spaced whole numbers in the short form, which gives exactly the same ones."""
    numbers = [each for each in values if type(each) is int]
    if len(numbers) == len(values) >= _SHORTEST_RANGE and (step := numbers[1] - numbers[0]) > 0:
        evenly = range(numbers[0], numbers[-1] + 1, step)
        if len(evenly) == len(numbers) and list(evenly) == numbers:
            return {"start": numbers[0], "stop": numbers[-1], "step": step}
    return values


def _as_written(value: JsonValue, functions: Mapping[str, str]) -> JsonValue:
    """A recorded value as a study file gives it."""
    match value:
        case {"digest": _, "label": label}:
            return label
        case {"digest": _, "function": str(name)}:
            return functions.get(name, f"FILE.py:{name}")
        case dict():
            return {key: _as_written(each, functions) for key, each in value.items() if each is not None}
        case list():
            return _range_of([_as_written(each, functions) for each in value])
    return value


def _flags(values: Mapping[str, object]) -> Iterator[str]:
    for key, given in values.items():
        for value in given if isinstance(given, list) else [given]:
            yield from (f"--{key.replace('_', '-')}", str(value).removesuffix(".0"))


def _command(*words: str) -> str:
    return shlex.join(["framepace", *words, "-o", "result"])


def _capture_command(tables: Tables, options: Mapping[str, object], reading: Sequence[str]) -> str:
    """For a study that `fit` made of captures."""
    given = {key: value for name, table in tables.items() if name != "policy" for key, value in table.items()}
    names = given["capture"] if isinstance(given["capture"], list) else [given["capture"]]
    kinds = [table["kind"] for table in tables["policy"].values() if isinstance(table, dict)]
    built_in = [kind for kind in kinds if kind in ALL_KINDS]
    policies = kinds if len(built_in) < len(ALL_KINDS) else [kind for kind in kinds if kind not in built_in]
    keys = {key: given[key] for key in CHANGED_KEYS if key in given}
    return _command("fit", *map(str, names), *reading, *_flags({**keys, **options, "policy": policies}))


def recipe_of(fit: Fit, is_swept: bool) -> Recipe | None:
    """None where the fit records no study."""
    kinds = (each.kind for each in fit.recommendations if ".py:" in each.kind)
    functions = {kind.rpartition(":")[2]: kind for kind in kinds}
    tables: Tables = {
        name: written
        for name, table in json.loads(fit.provenance.get("study", "{}")).items()
        if isinstance(written := _as_written(table, functions), dict)
    }
    if not tables:
        return None
    study = tomli_w.dumps(tables)
    options = (fit.options or Options(miss_rate=fit.target_miss_rate)).model_dump(exclude_defaults=True)
    if (
        not is_swept
        and tables["workload"].keys() - set(CHANGED_KEYS) == {"capture", "replay"}
        and (tables["workload"]["replay"] == "in_order" and not fit.best.scenario and "gpu" not in tables)
    ):
        reading = fit.read_with.words if fit.read_with else []
        return Recipe([_capture_command(tables, options, reading)], study, needs_study=False)
    if options.get("miss_rate") == DEFAULT_TARGET and not fit.capture:
        del options["miss_rate"]
    if not is_swept:
        commands = [_command("fit", STUDY_FILE, *_flags(options))]
    elif options.keys() <= {"miss_rate"}:
        commands = [_command("sweep", STUDY_FILE, *_flags(options))]
    else:
        commands = [_command("sweep", STUDY_FILE, "--no-fit"), _command("fit", "result", *_flags(options))]
    return Recipe(commands, study, needs_study=True)
