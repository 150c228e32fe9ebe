"""A study: its tables, the checks that span them, and reading one from a file."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from framepace.kernels.limits import STAGE_KEYS
from framepace.kernels.policies.policy import PolicyFunction, outline

from ..base.errors import InputError, suggest
from ..base.text import SAVE_AS_UTF8, UNREADABLE, text_pieces
from .axes import Table, folder_of, values_of
from .editing import PlainTable, change_keys
from .gpu.commands import Gpu
from .gpu.hazards import check_stalls
from .gpu.planning import plan_program
from .machine import machine_of
from .parameters import COMMON_KEYS, TABLES, Parameters, name_of
from .policy_kinds import check_policy, resolve_kind
from .scaling import Scaling, labelled_kind, scaler_of
from .tables import FIXED_REFRESH_KEYS, STAGES, Display, Frame, Policy, Run
from .timing import timing_of
from .validation_messages import explained
from .workload import Workload

MAX_CELLS = 200_000_000
MAX_STUDY_BYTES = 16_000_000
_MAX_UNIFORM_JITTER = 3**-0.5
_MAX_NORMAL_JITTER = 1.0


class Study(Table):
    """What to simulate. Each table may be given as its class or as a dict.

    Parameters
    ----------
    workload
        Each frame's loads. The only table that is required.
    display
        The screen.
    frame
        The game's frame rate and frame loop.
    run
        How much to simulate.
    policy
        The pacing policies, by name. By default, `fixed` at offset 0.
    gpu
        A program for the GPU's queues.
    scaling
        Dynamic resolution.

    Raises
    ------
    InputError
        With the key at fault and how to mend it.
    """

    display: Display = Field(default_factory=Display)
    frame: Frame = Field(default_factory=Frame)
    workload: Workload
    policy: dict[str, Policy] = Field(default_factory=lambda: {"fixed": Policy(kind="fixed")}, min_length=1)
    gpu: Gpu | None = None
    run: Run = Field(default_factory=Run)
    scaling: Scaling | None = None

    def parameters(self, policy: str) -> dict[str, Any]:
        """Every key that bears on a policy.

        Parameters
        ----------
        policy
            The policy's name.

        Returns
        -------
        dict
            Values by key. A list is a dimension of the sweep, and None is a default.
        """
        own = {key: value for key, value in self.policy[policy] if value is not None}
        tables = {name: dict(getattr(self, name)) for name in ("display", "frame", "workload")}
        tables |= {"gpu": self.gpu.parameters if self.gpu else {}, "policy": own}
        if self.scaling:
            kinds = [labelled_kind(kind) for kind in self.scaling.kinds]
            tables["scaling"] = {key: value for key, value in self.scaling if value is not None}
            tables["scaling"]["kind"] = kinds if isinstance(self.scaling.kind, list) else kinds[0]
        return {
            name_of(name, key, own["kind"]): value
            for name, table in tables.items()
            for key, value in table.items()
        }

    def cells(self) -> int:
        """The number of combinations of values, over all the policies."""
        return sum(
            math.prod(len(values_of(value)) for value in self.parameters(name).values())
            for name in self.policy
        )

    @property
    def functions(self) -> list[PolicyFunction]:
        """The user's own policies and scalers."""
        kinds = [*(each.kind for each in self.policy.values()), *(self.scaling.kinds if self.scaling else ())]
        return [kind for kind in kinds if callable(kind)]

    def tables(self) -> dict[str, PlainTable]:
        """The keys that were given, in plain dicts that `Study(**tables)` takes back."""
        tables = {name: table.given() for name, table in self if isinstance(table, Table)}
        return {**tables, "policy": {name: policy.given() for name, policy in self.policy.items()}}

    def changed(self, changes: Mapping[str, object], policies: Iterable[str] | None = None) -> "Study":
        """A copy with other values for some keys, checked as any study is.

        Parameters
        ----------
        changes
            Values by a key's name in results, or by "table.key". None removes a key, and the name "scaling"
            stands for that whole table. A policy's key goes to each policy that takes it. Keys that a change
            leaves without a use, such as the parameters of another scaler, are dropped.
        policies
            The names of the policies to keep. By default, all.
        """
        tables, kept = self.tables(), list(policies or self.policy)
        for name in kept:
            if name not in self.policy:
                raise InputError(f"the study has no policy '{name}'. {suggest(name, self.policy)}")
        tables["policy"] = {name: table for name, table in tables["policy"].items() if name in kept}
        change_keys(tables, changes)
        return validate_study(tables)

    def narrowed(self, policy: str, choices: Mapping[str, object]) -> "Study":
        """A copy with only one of the policies.

        Parameters
        ----------
        policy
            The policy's name.
        choices
            New values by key, as for `changed`.
        """
        return self.changed(choices, [policy])

    @field_validator("policy")
    @classmethod
    def _resolve_kinds(cls, policies: dict[str, Policy], info: ValidationInfo) -> dict[str, Policy]:
        folder = folder_of(info)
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
        self._check_refresh()
        self._check_early_starts()
        rates = map(values_of, (self.frame.fps, self.display.refresh_hz, self.display.vrr_min_hz))
        interval_us = min(timing_of(*each).interval_us for each in product(*rates))
        shared_keys = {key for name, table in TABLES.items() if name != "run" for key in table.model_fields}
        giving_way = {*Scaling.model_fields, *(name for name, key in COMMON_KEYS.items() if key.gives_way)}
        for name, policy in self.policy.items():
            check_policy(name, policy, shared_keys, shared_keys - giving_way)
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

    def _check_refresh(self) -> None:
        given = self.frame.model_fields_set
        if self.display.vrr_min_hz is None:
            if "tolerance_ms" in given:
                raise InputError(
                    "frame.tolerance_ms: it applies only to variable refresh; remove it, or set "
                    "display.vrr_min_hz"
                )
        elif idle := [key for key in FIXED_REFRESH_KEYS if key in given]:
            raise InputError(
                f"frame.{idle[0]}: it does not apply to variable refresh; remove it or display.vrr_min_hz"
            )

    def _check_early_starts(self) -> None:
        for kind in self.scaling.kinds if self.scaling and self.frame.early_start_ms is not None else ():
            if (scaler := scaler_of(kind)) and "remaining_us" in outline(scaler).frame_reads:
                raise InputError(
                    f"frame.early_start_ms: a frame that starts early does not know its deadline, and the "
                    f"scaler {labelled_kind(kind)} reads remaining_us; remove the key, or change scaling.kind"
                )

    def _check_races(self, gpu: Gpu, parameters: Parameters) -> None:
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
        raise explained(invalid) from None


def load_study(study: "Study | str | PathLike[str]") -> Study:
    """Reads and checks a study file.

    A study that names a policy or scaler in a Python file runs that file.

    Parameters
    ----------
    study
        The path of a TOML file. A `Study` is returned as it is.

    Returns
    -------
    Study
        The study, with its captures read.

    Raises
    ------
    InputError
        If the file cannot be read or holds a mistake. The message names the key.
    """
    if isinstance(study, Study):
        return study
    path = Path(study)
    if not path.is_file():
        raise InputError(f"{path}: there is no such study file")
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise InputError(f"a study file is at most {MAX_STUDY_BYTES // 10**6} MB; is this a study?")
        tables = tomllib.loads("".join(text_pieces(path)))
        if UNREADABLE in str(tables):  # in a comment they do no harm
            raise InputError(SAVE_AS_UTF8)
        return validate_study(tables, path.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot read the study file: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
