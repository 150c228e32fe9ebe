"""A study: its tables, the checks that span them, and reading one from a file."""

import math
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.axes import Range, Table, values_of
from framepace.sweeps.captures.text import TextFile
from framepace.sweeps.errors import InputError, suggest
from framepace.sweeps.policies import check_policy, resolve_kind
from framepace.sweeps.tables import STAGES, Display, Frame, Policy, Run, Workload
from framepace.sweeps.timing import timing_of

MAX_CELLS = 200_000_000
MAX_STUDY_BYTES = 16_000_000
_MAX_UNIFORM_JITTER = 3**-0.5
_MAX_NORMAL_JITTER = 1.0
_TABLES: dict[str, type[Table]] = {"display": Display, "frame": Frame, "workload": Workload, "run": Run}


class Study(Table):
    """What to simulate. Each table may be given as its class or as a dict."""

    display: Display = Field(default_factory=Display)
    frame: Frame = Field(default_factory=Frame)
    workload: Workload
    policy: dict[str, Policy] = Field(default_factory=lambda: {"fixed": Policy(kind="fixed")}, min_length=1)
    run: Run = Field(default_factory=Run)

    def parameters(self, policy: str) -> dict[str, Any]:
        """Every parameter that bears on a policy, by key. A list is a dimension, and None a default."""
        own = {key: value for key, value in self.policy[policy] if value is not None}
        return {**dict(self.display), **dict(self.frame), **dict(self.workload), **own}

    def cells(self) -> int:
        return sum(
            math.prod(len(values_of(value)) for value in self.parameters(name).values())
            for name in self.policy
        )

    def narrowed(self, policy: str, choices: Mapping[str, Any]) -> "Study":
        """The study with one policy, and with some parameters, named by key alone, set to other values."""
        if policy not in self.policy:
            raise InputError(f"the study has no policy '{policy}'. {suggest(policy, self.policy)}")
        given = {**dict(self), "policy": self.policy[policy]}
        tables = {
            name: {key: getattr(table, key) for key in table.model_fields_set}
            for name, table in given.items()
        }
        for key, value in choices.items():
            home = next((name for name, table in _TABLES.items() if key in table.model_fields), "policy")
            listed = values_of(tables[home].get(key))
            tables[home][key] = next((each for each in listed if str(each) == str(value)), value)
        return validate_study({**tables, "policy": {policy: tables["policy"]}})

    @field_validator("policy")
    @classmethod
    def _resolve_kinds(cls, policies: dict[str, Policy], info: ValidationInfo) -> dict[str, Policy]:
        folder = (info.context or {}).get("folder", Path())
        if len({name.casefold() for name in policies}) < len(policies):
            raise InputError(
                "policy: two names differ only in case, so they would share a folder; rename one"
            )
        return {
            name: policy.model_copy(update={"kind": resolve_kind(name, policy.kind, folder)})
            for name, policy in policies.items()
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (cells := self.cells()) > MAX_CELLS:
            raise InputError(
                f"the study has {cells:,} cells, and the limit is {MAX_CELLS:,}; sweep fewer values"
            )
        self._check_workload()
        rates = [(fps, hz) for fps in values_of(self.frame.fps) for hz in values_of(self.display.refresh_hz)]
        interval_us = min(timing_of(fps, hz).interval_us for fps, hz in rates)
        shared_keys = {key for table in (self.display, self.frame, self.workload) for key, _ in table}
        for name, policy in self.policy.items():
            check_policy(name, policy, shared_keys)
            if (offset_us := max(values_of(policy.offset_us or 0))) >= interval_us:
                raise InputError(
                    f"policy.{name}.offset_us: {offset_us} is outside the frame interval, 0 to "
                    f"{interval_us - 1} us; offset_fraction follows the interval where fps is swept."
                )
        return self

    def _check_workload(self) -> None:
        given = dict(self.workload)
        if self.workload.capture is None and all(given[key] is None for key in STAGE_KEYS):
            raise InputError(f"workload: give a capture, or at least one of {', '.join(STAGE_KEYS)}")
        for stage in STAGES:
            key = f"{stage}_jitter" if given[f"{stage}_jitter"] is not None else "jitter"
            distributions = values_of(given[f"{stage}_distribution"] or given["distribution"])
            for name, limit in (("uniform", _MAX_UNIFORM_JITTER), ("normal", _MAX_NORMAL_JITTER)):
                if name in distributions and max(values_of(given[key])) > limit:
                    raise InputError(
                        f"workload.{key}: {name} loads cannot vary by more than {limit:.3g} and stay "
                        "positive; lower it, or use the lognormal or gamma distribution"
                    )


def _explain(error: Any) -> str:
    """One of pydantic's errors, as the key and what is wrong with it."""
    place = [str(part) for part in error["loc"] if not isinstance(part, int) and "[" not in str(part)]
    key = ".".join(place)
    if isinstance(cause := error.get("ctx", {}).get("error"), InputError):
        return str(cause) if place in ([], ["policy"]) else f"{key}: {cause}"
    if error["type"] == "extra_forbidden":
        home = next((name for name, table in _TABLES.items() if place[-1] in table.model_fields), None)
        known = Study if len(place) == 1 else _TABLES.get(place[0], Range) if len(place) == 2 else Range
        return f"{key}: unknown key. " + (
            f"It belongs in [{home}]." if home else suggest(place[-1], known.model_fields)
        )
    if error["type"] == "missing":
        return f"{key}: missing; add it"
    if error["type"] == "model_type" and place[0] == "policy":
        return f"{key}: a policy's keys go in a table of its own, such as [policy.fixed]"
    if cause:
        return f"{key}: {cause}"
    return f"{key}: {error['msg'].replace('Input should', 'should')}, not {error['input']!r:.60}"


def validate_study(tables: Mapping[str, Any], folder: Path = Path()) -> Study:
    """Builds a study from plain tables. Paths in them are relative to `folder`."""
    try:
        return Study.model_validate(dict(tables), context={"folder": folder})
    except ValidationError as invalid:
        errors = sorted(invalid.errors(), key=lambda error: error["type"] == "missing")
        raise InputError("\n  ".join(dict.fromkeys(map(_explain, errors[:5])))) from None


def load_study(study: "Study | str | PathLike[str]") -> Study:
    if isinstance(study, Study):
        return study
    path = Path(study)
    if not path.is_file():
        raise InputError(f"{path}: there is no such study file")
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise InputError(f"a study file is at most {MAX_STUDY_BYTES // 10**6} MB; is this a study?")
        with TextFile.at(path).open() as text:
            tables = tomllib.loads(text.read())
        return validate_study(tables, path.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot read the study file: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
