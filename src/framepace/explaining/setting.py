"""The one setting that `check` and `explain` play: a fit's, or one that options spell out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from framepace.fitting import Fit, Recommendation, Score
from framepace.fitting.baseline import offset_zero
from framepace.fitting.families import Family, parameter_defaults
from framepace.fitting.options import Options, target_of
from framepace.fitting.saved import LOAD_SCALES, choose, holds_fit, without_loads
from framepace.fitting.sources import source_of
from framepace.fitting.wording import setting_text
from framepace.kernels.job import Machine
from framepace.kernels.limits import STAGE_KEYS
from framepace.kernels.policies.policy import PolicyFunction
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import Capture
from framepace.sweeps.simulate.tracing import one_setting
from framepace.sweeps.store import changed_rules
from framepace.sweeps.study.grid import Grid, grids_of
from framepace.sweeps.study.machine import machine_of
from framepace.sweeps.study.study import Study

GivenFit: TypeAlias = Fit | str | PathLike[str]

# The options that are named after the study key that they replace.
KEY_OPTIONS = ("period", "fps", "refresh_hz", "vrr_min_hz", "flip_lead_us", "min_pixel_share", *LOAD_SCALES)


@dataclass(frozen=True)
class Request:
    """The options that name a setting. `changes` are study keys, and replace a fit's own."""

    fit: GivenFit | None = None
    policy: str | PolicyFunction | None = None
    scenario: Mapping[str, object] = field(default_factory=dict)
    changes: Mapping[str, object] = field(default_factory=dict)
    miss_rate: float | None = None

    @classmethod
    def of(
        cls,
        fit: GivenFit | None,
        policy: str | PolicyFunction | None,
        scenario: Mapping[str, object] | None,
        assigned: Mapping[str, object] | None,
        miss_rate: float | str | None,
        options: Mapping[str, object],
    ) -> Self:
        """`assigned` is `--set`, and `options` has the values of KEY_OPTIONS."""
        given = {key: options[key] for key in KEY_OPTIONS if options[key] is not None}
        for key in assigned or ():
            if (bare := key.rpartition(".")[2]) in given:
                raise InputError(f"--set {key} and --{bare.replace('_', '-')} give the same key; remove one")
        if scenario and fit is None:
            raise InputError("--scenario picks one of a fit's scenarios; give the fit with --setting")
        target = None if miss_rate is None else target_of(miss_rate)
        return cls(fit, policy, scenario or {}, {**given, **(assigned or {})}, target)


@dataclass(frozen=True, eq=False)
class Setting:
    """A study with one policy and one value for each key. Its loads are left to each capture."""

    study: Study
    fit: Fit | None = None
    fitted: Recommendation | None = None  # the fit's entry that it came from
    notes: Sequence[str] = ()
    fitted_scales: Mapping[str, object] = field(default_factory=dict)  # before any option changed them
    is_as_fitted: bool = True  # no option has changed more than the loads

    @cached_property
    def grid(self) -> Grid:
        return one_setting(self.study, None, {})

    @cached_property
    def machine(self) -> Machine:
        return machine_of(self.grid.parameters)

    @property
    def fps(self) -> float:
        return 1e6 / self.machine.interval_us

    @property
    def keys(self) -> Score:
        """What a game needs in order to run it, as a fit's entry lists that."""
        values = self.grid.parameters
        own = {key: values[key] for key in parameter_defaults(self.grid) if key in values}
        return Family(self.grid, own, None, np.zeros(1)).setting(0)

    @property
    def text(self) -> str:
        refresh = " with variable refresh" * bool(self.machine.longest_wait_us)
        return f"{setting_text(self.grid.name, self.keys)}, at {self.fps:.4g} fps{refresh}"

    @cached_property
    def _unpaced(self) -> Grid:
        return offset_zero(self.study, {}, scaled=True)

    def at_fixed_offset(self, period: int, offset_us: int = 0) -> Grid:
        """The same game, display and scaler with no policy."""
        return self._unpaced.with_values(period=period, offset_us=offset_us)

    def changed(self, changes: Mapping[str, object]) -> Self:
        study = self.study.changed(changes)
        before = dict(self.study.workload)
        for key, value in study.workload:
            if key not in LOAD_SCALES and value != before[key]:
                raise InputError(
                    f"--set {key}: the loads are the capture's own; to change them, give --cpu-scale, "
                    "--gpu-scale, --cpu-ms or --gpu-ms"
                )
        is_same = all(key.rpartition(".")[2] in LOAD_SCALES for key in changes) or study == self.study
        return replace(self, study=study, is_as_fitted=self.is_as_fitted and is_same)


def _is_users(policy: str | PolicyFunction) -> bool:
    return callable(policy) or ".py:" in policy


def _name_of(policy: str | PolicyFunction) -> str:
    return policy.__name__ if callable(policy) else policy.rpartition(":")[2]


def setting_of(fit: Fit, chosen: Recommendation, own_policy: str | PolicyFunction | None = None) -> Setting:
    """A fit's entry. `own_policy` is the user's present code for it, in place of the stored copy."""
    if not chosen.settings:
        raise InputError(f"the fit has no setting for policy {chosen.policy}; choose another with --policy")
    unloaded, entry = without_loads(fit, chosen, keep_policy=own_policy is None)
    changes: dict[str, object] = {"policy.kind": own_policy} if own_policy else {}
    changes |= {**entry.scenario, **entry.settings}
    changes |= {f"scaling.{key}": value for key, value in (entry.scaling or {}).items()}
    study = unloaded.study.changed(changes)
    if unused := grids_of(study)[chosen.policy].axes:
        study = study.changed({key: values[0] for key, values in unused.items()})
    if study.gpu and study.gpu.program.timed_work:
        raise InputError(
            "the fit's GPU program has work with times of its own, which a capture cannot replace; "
            "spell the setting out with --fps, --period, --policy and --set in place of --setting"
        )
    notes = []
    if change := changed_rules(fit.provenance).get(chosen.policy):
        notes.append(
            f"Since the fit was saved, {change}. These figures are of today's rule, and a header that was "
            "exported then still has the old one. Fit and export again."
        )
    return Setting(study, fit, chosen, notes, {key: dict(study.workload)[key] for key in LOAD_SCALES})


def _loaded(given: GivenFit) -> Fit:
    if isinstance(given, Fit):
        return given
    if (path := Path(given)).exists() and not holds_fit(path):
        raise InputError(
            f"--setting {path}: it is not a fit; give the folder that `framepace fit CAPTURE -o DIR` writes, "
            "or its recommendation.json"
        )
    return Fit.load(path)


def shipped_setting(request: Request) -> Setting | None:
    """The setting of the request's fit, if it names one."""
    if request.fit is None:
        return None
    fit, policy = _loaded(request.fit), request.policy
    scenario = {key: str(value) for key, value in request.scenario.items()}
    chosen = choose(fit, _name_of(policy) if callable(policy) else policy, scenario)
    return setting_of(fit, chosen, policy if policy and _is_users(policy) else None).changed(request.changes)


def spelled_out_setting(request: Request, captures: Sequence[Capture]) -> Setting:
    """The setting of a request with no fit. A frame log lends its console's values, as it does to `fit`."""
    display = {key: request.changes.get(key) for key in ("fps", "refresh_hz", "vrr_min_hz")}
    tables = source_of(captures, Options(period=[1]), display, ["fixed"]).study.tables()
    kind = request.policy or "fixed"
    tables |= {"workload": {STAGE_KEYS[0]: 1}, "policy": {_name_of(kind): {"kind": kind}}}
    return Setting(Study(**tables)).changed({"period": 1, **request.changes})
