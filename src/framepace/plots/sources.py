"""What a figure may be drawn from: a sweep, a fit, or the folder that holds them."""

from os import PathLike
from typing import TypeAlias

import xarray as xr

from framepace.fitting import Fit, Recommendation
from framepace.fitting.summary import headline_scenario
from framepace.plots.labels import value_text
from framepace.plots.selection import Values
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.store import open_result
from framepace.sweeps.store.differences import same_study
from framepace.sweeps.store.layout import RECOMMENDATION, STORE, result_folder

Folder: TypeAlias = str | PathLike[str]


def stored(folder: Folder) -> tuple[xr.DataTree | None, Fit | None]:
    """What a result folder holds: a sweep, a fit or both."""
    path = result_folder(folder)
    fit = Fit.load(path) if (path / RECOMMENDATION).is_file() else None
    if fit and not (path / STORE).exists():
        return None, fit
    tree = open_result(path)
    if fit and not same_study(fit.provenance, tree.attrs):
        raise InputError(
            f"{path}: its {RECOMMENDATION} is of another study; run: framepace fit {path} -o {path}"
        )
    return tree, fit


def sweep_of(result: xr.DataTree | Folder, fit: Fit | None) -> tuple[xr.DataTree, Fit | None]:
    if isinstance(result, str | PathLike):
        tree, kept = stored(result)
        return (open_result(result), fit) if tree is None else (tree, fit or kept)
    if not isinstance(result, xr.DataTree) or not (result.children or "miss_rate" in result):
        raise InputError(f"this figure needs a sweep or its folder, not a {type(result).__name__}")
    return result if result.children else xr.DataTree.from_dict(
        {result.name or "policy": result.to_dataset()}
    ), fit


def sweep_or_fit(
    result: xr.DataTree | Fit | Folder, fit: Fit | None
) -> tuple[xr.DataTree | None, Fit | None]:
    if isinstance(result, Fit):
        return None, result
    if isinstance(result, xr.DataTree | xr.Dataset):
        return sweep_of(result, fit)
    tree, kept = stored(result)
    return tree, fit or kept


def fit_of(result: Fit | Folder) -> Fit:
    if not isinstance(result, Fit | str | PathLike):
        raise InputError(
            f"this figure needs a fit or its folder, not a {type(result).__name__}; call framepace.fit"
        )
    return result if isinstance(result, Fit) else Fit.load(result)


def agree(first: Values, second: Values) -> bool:
    """Whether every key that both have has the same value."""
    return all(first[key] == second[key] for key in first.keys() & second.keys())


def scenario_of(fit: Fit, select: Values) -> list[Recommendation]:
    """The recommendations, best first, of the scenario to show among those selected."""
    chosen = [each for each in fit.recommendations if agree(each.scenario, select)]
    if not chosen:
        key = next(
            key
            for key in select
            if not any(agree(each.scenario, {key: select[key]}) for each in fit.recommendations)
        )
        values = list(dict.fromkeys(value_text(each.scenario[key]) for each in fit.recommendations))
        listed = ", ".join(values[:12]) + ", ..." * (len(values) > 12)
        raise InputError(f"select: {key} never takes the value {select[key]!r}. Choose from: {listed}.")
    # A scenario that hangs says more than one that is not swept yet, and less than one with a setting.
    telling = [each for each in chosen if each.settings] or [
        each for each in chosen if each.verdict == "hangs"
    ]
    scenario = headline_scenario(fit.model_copy(update={"recommendations": telling or chosen}))[0].scenario
    return [each for each in chosen if each.scenario == scenario]


def check_scenario_keys(fit: Fit, select: Values) -> None:
    known = list(fit.best.scenario)
    for key in select:
        if key not in known:
            hint = f"Choose from: {', '.join(known)}." if known else "This fit has a single scenario."
            raise InputError(f"'{key}' is not part of a scenario. {hint}")


def of_policy(recommendations: list[Recommendation], policy: str | None) -> list[Recommendation]:
    if own := [each for each in recommendations if policy in (None, each.policy)]:
        return own
    names = ", ".join(dict.fromkeys(each.policy for each in recommendations))
    raise InputError(f"the fit has no policy '{policy}'. Choose from: {names}.")
