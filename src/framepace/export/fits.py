"""From a fit, saved or made now, to the one setting that is shipped. Only this module knows `fitting`."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from framepace.export.modes import Shipped
from framepace.fitting import Fit, Recommendation, fit
from framepace.fitting.sources import is_study_or_result
from framepace.fitting.wording import answer, named_text, parameter_text, printable, rate_text
from framepace.sweeps.base.errors import InputError, suggest
from framepace.sweeps.store import changed_rules
from framepace.sweeps.store.layout import RECOMMENDATION
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.workload import Workload

_MOST_VALUES_LISTED = 12


@dataclass(frozen=True)
class Request:
    """The options of `export` that pick a setting. None leaves the saved fit's value, or `fit`'s default."""

    policy: str | None = None
    scenario: Mapping[str, str] = field(default_factory=dict)
    miss_rate: str | None = None
    fps: float | None = None
    period: int | None = None


def _holds_fit(source: Path) -> bool:
    """Whether this is a saved fit's folder or file."""
    if source.name == RECOMMENDATION or (source / RECOMMENDATION).is_file():
        return True
    return source.suffix == ".json" and is_study_or_result(source)


def is_captures(source: Path) -> bool:
    """Whether `fit` takes this for a capture, or a folder or pattern of them."""
    return not is_study_or_result(source)


def _is_written_as(value: object, text: str) -> bool:
    with suppress(ValueError):
        if isinstance(value, int | float) and float(f"{value:g}") == float(f"{float(text):g}"):
            return True
    return text == (str(value).lower() if isinstance(value, bool) else str(value))


def _choose(fitted: Fit, policy: str | None, scenario: Mapping[str, str]) -> Recommendation:
    """The best recommendation, or that of `policy`, in the one scenario that has these values."""
    left = fitted.recommendations
    if policy is not None:
        own = Path(policy.replace("\\", "/")).name if ".py:" in policy else None  # as a fit records its kind
        if not (left := [each for each in left if each.policy == policy or each.kind == own]):
            names = dict.fromkeys(each.policy for each in fitted.recommendations)
            raise InputError(f"--policy: there is no policy '{policy}'. {suggest(policy, names)}")

    def listed(key: str) -> list[str]:
        texts = (parameter_text(each.scenario[key]) for each in left)
        return list(dict.fromkeys(texts))[:_MOST_VALUES_LISTED]

    for key, text in scenario.items():
        if key not in (keys := left[0].scenario):
            hint = suggest(key, keys) if keys else "There is only one scenario; leave it out."
            raise InputError(f"--scenario: the scenarios have no key '{key}'. {hint}")
        if not (matching := [each for each in left if _is_written_as(each.scenario[key], text)]):
            raise InputError(f"--scenario: {key} = {text} was not fitted; try {', '.join(listed(key))}")
        left = matching
    if open_keys := [key for key in left[0].scenario if len(listed(key)) > 1]:
        example = " ".join(f"--scenario {key}={listed(key)[0]}" for key in open_keys)
        choices = "; ".join(f"{key}: {', '.join(listed(key))}" for key in open_keys)
        raise InputError(f"a setting is for one scenario, and there are several ({choices}); add {example}")
    return left[0]


def _summary(fitted: Fit, chosen: Recommendation) -> str:
    place = f"For {named_text(chosen.scenario)}. " if chosen.scenario else ""
    if len(chosen.captures) > 1:
        basis = (
            f" on {len(chosen.captures)} captures, of which {printable(chosen.decided_by or '')} decided it"
        )
    else:
        basis = f" on {printable(fitted.capture.name)}" if fitted.capture else ""
        basis += f", for a target of {rate_text(fitted.target_miss_rate)}"
    summary = f"{place}{answer(chosen, fitted.target_miss_rate)} These figures were simulated{basis}."
    if fitted.capture and "rule_versions" not in fitted.provenance:
        summary += (
            " This fit is from version 0.1.0, which could recommend more latency than the game has now, and "
            "measured its saving from offset 0 at the same period. Run `framepace fit` on the capture again."
        )
    return summary


def _saved_grid(saved: Fit, chosen: Recommendation) -> Grid:
    """A header holds no loads, so a fit's JSON is enough without the captures that were kept beside it."""
    tables = json.loads(str(saved.provenance.get("study", "{}")))
    if not tables.get("workload", {}).get("capture"):
        return saved.grid(chosen)
    tables["workload"] = {"gpu_graphics_ms": 1}
    scenario = {key: value for key, value in chosen.scenario.items() if key not in Workload.model_fields}
    unloaded = saved.model_copy(update={"provenance": {**saved.provenance, "study": json.dumps(tables)}})
    return unloaded.grid(chosen.model_copy(update={"scenario": scenario, "decided_by": None}))


def fitted_setting(sources: Sequence[Path], request: Request, label: str = "") -> Shipped:
    """The recommendation of one saved fit, or of a new fit of `sources`.

    A saved fit is made again if the request changes what it was for, or if a rule behind the recommendation
    is no longer today's: its figures would then be for another pacer than the header's.
    """
    preface, saved = "", Fit.load(sources[0]) if _holds_fit(sources[0]) else None
    if saved and (request.miss_rate, request.fps, request.period) == (None, None, None):
        chosen = _choose(saved, request.policy, request.scenario)
        if not (change := changed_rules(saved.provenance).get(chosen.policy)):
            return Shipped(_saved_grid(saved, chosen), _summary(saved, chosen), label)
        preface = f"Since this fit was saved, {change}, so it has been fitted again with today's. "
    fitted = fit(
        saved or sources,
        miss_rate=request.miss_rate,
        fps=request.fps,
        period=request.period,
        policies=request.policy,
        progress=True,
    )
    chosen = _choose(fitted, request.policy, request.scenario)
    return Shipped(fitted.grid(chosen), preface + _summary(fitted, chosen), label)
