"""The traces behind the frame-by-frame figures."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from framepace.fitting import Fit, Recommendation
from framepace.plots.labels import describe, shorten
from framepace.plots.selection import Values
from framepace.plots.sources import Folder, check_scenario_keys, fit_of, of_policy, scenario_of
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.simulate.tracing import one_setting, trace_columns, trace_grid
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.study import Study

NO_FRAMES = "The GPU hung before any measured frame flipped."
MOST_RUNS, MOST_TRACED_FRAMES = 10, 20_000
_MOST_WARM_UP_FRAMES = 200_000
_POOLED_FRAMES, _MOST_POOLED_DEVICES = 32_000, 16


class TracedSetting(NamedTuple):
    """One setting on one device."""

    trace: xr.Dataset
    setting: Values
    scenario: Values
    policies: Sequence[str]  # all those of the result, which decide the colours
    grid: Grid | None = None  # to run it on more devices

    @property
    def policy(self) -> str:
        return str(self.trace.attrs.get("policy", "game"))

    @property
    def title(self) -> str:
        return ": ".join(filter(None, [shorten(self.policy), describe(self.setting)]))

    @property
    def place(self) -> str:
        return f"At {describe(self.scenario)}." if self.scenario else ""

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
    def hang_note(self) -> str:
        frames = self.trace["frame"].to_numpy()
        return (
            f"The GPU hung in frame {frames[-1] + 1}." if self.trace.attrs.get("hung") and len(frames) else ""
        )


Traceable: TypeAlias = xr.Dataset | Fit | Study | Folder | list[TracedSetting]


def _run(grid: Grid, setting: Values, scenario: Values, policies: Sequence[str]) -> TracedSetting:
    run = grid.run
    short = grid.with_run(
        frames=min(run.frames, MOST_TRACED_FRAMES), warmup=min(run.warmup, _MOST_WARM_UP_FRAMES)
    )
    return TracedSetting(trace_grid(short, commands=True), setting, scenario, policies, short)


def _setting(fit: Fit, chosen: Recommendation) -> Recommendation:
    """Where every setting hangs, the first one shows how."""
    if chosen.settings:
        return chosen
    parameters = fit.study.parameters(chosen.policy)
    varied = {key: value for key, value in parameters.items() if isinstance(value, list) or key == "period"}
    first = {key: values_of(value)[0] for key, value in varied.items() if key not in chosen.scenario}
    return chosen.model_copy(update={"settings": first})


def _recommended(fit: Fit, policy: str | None, select: Values, most: int) -> list[TracedSetting]:
    check_scenario_keys(fit, select)
    group = scenario_of(fit, select)
    shown = [each for each in of_policy(group, policy) if each.verdict != "unfinished"][:most]
    if not shown:
        raise InputError("no setting is recommended yet; finish the sweep first")
    policies = [each.policy for each in group]
    return [_run(fit.grid(_setting(fit, each)), each.settings, each.scenario, policies) for each in shown]


def traced_settings(
    result: Traceable, policy: str | None, select: Values | None, most: int = MOST_RUNS
) -> list[TracedSetting]:
    """A trace itself, a study's one setting, or a fit's best recommendations for one scenario."""
    if isinstance(result, xr.Dataset) and "flip_us" in result:
        return [TracedSetting(result, {}, {}, ())]
    if isinstance(result, list):
        return result[:most]
    if isinstance(result, Study) or (isinstance(result, str | PathLike) and Path(result).suffix == ".toml"):
        return [_run(one_setting(result, policy, dict(select or {})), {}, select or {}, ())]
    if not isinstance(result, Fit | str | PathLike):
        raise InputError(
            f"this figure needs a trace, a study, a fit or its folder, not a {type(result).__name__}"
        )
    return _recommended(fit_of(result), policy, select or {}, most)
