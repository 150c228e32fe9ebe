"""A study: its tables, the checks that span them, and reading one from a file."""

import math
import tomllib
from collections.abc import Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from framepace.kernels.limits import STAGE_KEYS

from ..base.errors import InputError, suggest
from ..captures.text import TextFile
from .axes import Table, values_of
from .gpu.commands import Gpu
from .gpu.hazards import check_stalls
from .gpu.planning import plan_program
from .machine import machine_of
from .policy_kinds import check_policy, resolve_kind
from .tables import STAGES, Display, Frame, Policy, Run, Workload
from .timing import timing_of
from .validation_messages import explained

MAX_CELLS = 200_000_000
MAX_STUDY_BYTES = 16_000_000
_MAX_UNIFORM_JITTER = 3**-0.5
_MAX_NORMAL_JITTER = 1.0
_TABLES: dict[str, type[Table]] = {
    "display": Display,
    "frame": Frame,
    "workload": Workload,
    "gpu": Gpu,
    "run": Run,
}


class Study(Table):
    """What to simulate. Each table may be given as its class or as a dict."""

    display: Display = Field(default_factory=Display)
    frame: Frame = Field(default_factory=Frame)
    workload: Workload
    policy: dict[str, Policy] = Field(default_factory=lambda: {"fixed": Policy(kind="fixed")}, min_length=1)
    gpu: Gpu | None = None
    run: Run = Field(default_factory=Run)

    def parameters(self, policy: str) -> dict[str, Any]:
        """Every parameter that bears on a policy, by key. A list is a dimension, and None a default."""
        own = {key: value for key, value in self.policy[policy] if value is not None}
        gpu = self.gpu.parameters if self.gpu else {}
        return {**dict(self.display), **dict(self.frame), **dict(self.workload), **gpu, **own}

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
            if table is not None
        }
        for key, value in choices.items():
            home = next((name for name, table in _TABLES.items() if key in table.model_fields), "policy")
            listed = values_of(tables.setdefault(home, {}).get(key))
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
        shared_keys = {key for name, table in _TABLES.items() if name != "run" for key in table.model_fields}
        for name, policy in self.policy.items():
            check_policy(name, policy, shared_keys)
            if (offset_us := max(values_of(policy.offset_us or 0))) >= interval_us:
                raise InputError(
                    f"policy.{name}.offset_us: {offset_us} is outside the frame interval, 0 to "
                    f"{interval_us - 1} us; offset_fraction follows the interval where fps is swept."
                )
            if self.gpu:
                self._check_races(self.gpu, self.parameters(name))
        if self.gpu:
            check_stalls(self.gpu.program)
        return self

    def _check_races(self, gpu: Gpu, parameters: dict[str, Any]) -> None:
        """Plans the program for each way in which the study lets frames overlap."""
        first = {key: values_of(value)[0] for key, value in parameters.items()}
        overlap_keys = [key for key in ("period", "max_period", "buffers") if key in parameters]
        for chosen in product(*(values_of(parameters[key]) for key in overlap_keys)):
            machine = machine_of({**first, **dict(zip(overlap_keys, chosen, strict=True))})
            plan_program(gpu.program, machine, 0, self.run.warmup + self.run.frames)

    def _check_workload(self) -> None:
        given = dict(self.workload)
        if not (self.workload.capture or self.gpu) and all(given[key] is None for key in STAGE_KEYS):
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


def validate_study(tables: Mapping[str, Any], folder: Path = Path()) -> Study:
    """Builds a study from plain tables. Paths in them are relative to `folder`."""
    try:
        return Study.model_validate(dict(tables), context={"folder": folder})
    except ValidationError as invalid:
        raise explained(invalid, _TABLES) from None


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
