"""Takes one recommendation out of a fit, to ship it or to play it on other captures."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from framepace.fitting.entries import Recommendation
from framepace.fitting.result import Fit
from framepace.fitting.sources import is_study_or_result
from framepace.fitting.wording import parameter_text
from framepace.sweeps.base.errors import InputError, suggest
from framepace.sweeps.store.layout import RECOMMENDATION
from framepace.sweeps.study.workload import Workload

LOAD_SCALES = ("cpu_scale", "gpu_scale")
_MOST_VALUES_LISTED = 12


def holds_fit(source: Path) -> bool:
    """Whether this is a saved fit's folder or file."""
    if source.name == RECOMMENDATION or (source / RECOMMENDATION).is_file():
        return True
    return source.suffix == ".json" and is_study_or_result(source)


def _is_written_as(value: object, text: str) -> bool:
    with suppress(ValueError):
        if isinstance(value, int | float) and float(f"{value:g}") == float(f"{float(text):g}"):
            return True
    return text == (str(value).lower() if isinstance(value, bool) else str(value))


def choose(fitted: Fit, policy: str | None, scenario: Mapping[str, str]) -> Recommendation:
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


def without_loads(
    fitted: Fit, chosen: Recommendation, *, keep_policy: bool = True
) -> tuple[Fit, Recommendation]:
    """Copies that need neither the fit's captures nor its other policies, so that its JSON is enough.

    Of the workload, only a capture's scales remain: they tell how the console differs from what recorded it.
    Without `keep_policy`, `fixed` stands in for the policy, whose stored code is then not needed either.
    """
    try:
        tables = json.loads(str(fitted.provenance["study"]))
        workload, policy = tables["workload"], tables["policy"][chosen.policy]
        scales = {key: workload[key] for key in LOAD_SCALES if key in workload and workload.get("capture")}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError("the fit's record of its study is missing or damaged; fit again") from None
    tables["workload"] = {"gpu_graphics_ms": 1, **scales}
    tables["policy"] = {chosen.policy: policy if keep_policy else {"kind": "fixed"}}
    unloaded = fitted.model_copy(update={"provenance": {**fitted.provenance, "study": json.dumps(tables)}})
    unloaded._study = None
    scenario = {
        key: value
        for key, value in chosen.scenario.items()
        if key in scales or key not in Workload.model_fields
    }
    return unloaded, chosen.model_copy(update={"scenario": scenario, "decided_by": None})
