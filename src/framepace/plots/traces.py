"""The traces behind the frame-by-frame figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from framepace.fitting import Fit, Recommendation, Score
from framepace.fitting.wording import ms_text
from framepace.plots.colours import BASELINE_LOOK, Look, policy_looks
from framepace.plots.labels import describe, shorten
from framepace.plots.selection import Values
from framepace.plots.series import sentences
from framepace.plots.sources import Folder, check_scenario_keys, fit_of, of_policy, scenario_of
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.simulate.tracing import one_setting, trace_columns, trace_grid
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.study import Study

NO_FRAMES = "The GPU hung before any measured frame flipped."
MOST_TRACES, MOST_TRACED_FRAMES = 10, 20_000
_MOST_WARM_UP_FRAMES = 200_000
_POOLED_FRAMES, _MOST_POOLED_DEVICES = 32_000, 16


@dataclass(frozen=True, eq=False)
class TracedSetting:
    """One setting, played on one device."""

    trace: xr.Dataset
    scenario: Values = field(default_factory=dict)
    score: Score | None = None  # the setting and its figures, where it comes from a fit
    policies: Sequence[str] = ()  # all those of the result, which decide the colours
    grid: Grid | None = None  # to play it on more devices
    is_baseline: bool = False

    @property
    def policy(self) -> str:
        return str(self.trace.attrs.get("policy", "game"))

    @property
    def name(self) -> str:
        return "Today" if self.is_baseline else shorten(self.policy, 24)

    @property
    def title(self) -> str:
        setting = describe(self.score.settings) if self.score else ""
        return ": ".join(filter(None, [self.name if self.is_baseline else shorten(self.policy), setting]))

    @property
    def look(self) -> Look:
        return BASELINE_LOOK if self.is_baseline else policy_looks([*self.policies, self.policy])[self.policy]

    @property
    def place(self) -> str:
        """Its scenario, and which of several captures it played."""
        capture = self.score.decided_by if isinstance(self.score, Recommendation) else None
        return sentences(
            f"At {describe(self.scenario)}." if self.scenario else "",
            f"On {shorten(capture)}, which decides the setting." if capture else "",
        )

    @cached_property
    def latencies_us(self) -> list[NDArray[np.int64]]:
        """For each of as many devices as make a telling tail."""
        own = self.trace["latency_us"].to_numpy()
        if not (grid := self.grid):
            return [own]
        devices = min(
            grid.run.devices, _MOST_POOLED_DEVICES, _POOLED_FRAMES // (grid.run.warmup + grid.run.frames)
        )
        return [
            own,
            *(trace_columns(grid, device)["latency_us"][grid.run.warmup :] for device in range(1, devices)),
        ]

    @property
    def animation_error_note(self) -> str:
        error_us = self.score.animation_error_us if self.score else math.nan
        return f"; animation error {ms_text(error_us)}" if error_us >= 0 else ""

    @property
    def hang_note(self) -> str:
        frames = self.trace["frame"].to_numpy()
        return (
            f"The GPU hung in frame {frames[-1] + 1}." if self.trace.attrs.get("hung") and len(frames) else ""
        )


Traceable: TypeAlias = xr.Dataset | Fit | Study | Folder | list[TracedSetting]


def _traced(grid: Grid, scenario: Values) -> TracedSetting:
    short = grid.with_run(
        frames=min(grid.run.frames, MOST_TRACED_FRAMES), warmup=min(grid.run.warmup, _MOST_WARM_UP_FRAMES)
    )
    return TracedSetting(trace_grid(short, commands=True), scenario, grid=short)


def _setting(fit: Fit, chosen: Recommendation) -> Recommendation:
    """Where every setting hangs, the first one shows how."""
    if chosen.settings:
        return chosen
    parameters = fit.study.parameters(chosen.policy)
    varied = {key: value for key, value in parameters.items() if isinstance(value, list) or key == "period"}
    first = {key: values_of(value)[0] for key, value in varied.items() if key not in chosen.scenario}
    return chosen.model_copy(update={"settings": first})


def _played(fit: Fit, group: list[Recommendation], shown: list[Recommendation]) -> list[TracedSetting]:
    """All on one capture, where the fit has several."""
    if not (shown := [each for each in shown if each.verdict != "unfinished"]):
        raise InputError("no setting is recommended yet; finish the sweep first")
    shown = [each.model_copy(update={"decided_by": shown[0].decided_by}) for each in shown]
    policies = [each.policy for each in group]
    return [
        replace(_traced(fit.grid(_setting(fit, each)), each.scenario), score=each, policies=policies)
        for each in shown
    ]


def best_and_today(fit: Fit) -> list[TracedSetting]:
    """The recommendation that a fit spells out, beside today's setting or else the next best policy.

    Each further policy would compile a kernel of its own.
    """
    group = scenario_of(fit, {})
    best, fixed = group[0], next((each for each in group if each.kind == "fixed"), None)
    today = best.baseline
    if not (today and fixed and best.settings and today.settings != best.settings and not best.scaling):
        return _played(fit, group, group[:2])
    played, baseline = _played(fit, group, [best, fixed.model_copy(update=dict(today))])
    return [played, replace(baseline, is_baseline=True)]


def traced_settings(
    result: Traceable, policy: str | None, select: Values | None, most: int = MOST_TRACES
) -> list[TracedSetting]:
    """A trace itself, a study's one setting, or a fit's best recommendations for one scenario."""
    if isinstance(result, xr.Dataset) and "flip_us" in result:
        return [TracedSetting(result)]
    if isinstance(result, list):
        return result[:most]
    if isinstance(result, Study) or (isinstance(result, str | PathLike) and Path(result).suffix == ".toml"):
        return [_traced(one_setting(result, policy, dict(select or {})), select or {})]
    if not isinstance(result, Fit | str | PathLike):
        raise InputError(
            f"this figure needs a trace, a study, a fit or its folder, not a {type(result).__name__}"
        )
    check_scenario_keys(fit := fit_of(result), select or {})
    group = scenario_of(fit, select or {})
    return _played(fit, group, of_policy(group, policy)[:most])
