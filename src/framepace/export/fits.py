"""From a fit, saved or made now, to the one setting that is shipped. Only this module knows `fitting`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from framepace.export.modes import Shipped
from framepace.fitting import Fit, Recommendation, fit
from framepace.fitting.saved import choose, holds_fit, without_loads
from framepace.fitting.sources import is_study_or_result
from framepace.fitting.wording import answer, named_text, rate_text
from framepace.sweeps.base.terminal import printable
from framepace.sweeps.store import changed_rules


@dataclass(frozen=True)
class SettingChoice:
    """The options of `export` that pick a setting. None leaves the saved fit's value, or `fit`'s default."""

    policy: str | None = None
    scenario: Mapping[str, str] = field(default_factory=dict)
    miss_rate: str | None = None
    fps: float | None = None
    period: int | None = None


def is_captures(source: Path) -> bool:
    """Whether `fit` takes this for a capture, or a folder or pattern of them."""
    return not is_study_or_result(source)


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


def fitted_setting(sources: Sequence[Path], request: SettingChoice, label: str = "") -> Shipped:
    """The recommendation of one saved fit, or of a new fit of `sources`.

    A saved fit is made again if the request changes what it was for, or if a rule behind the recommendation
    is no longer today's: its figures would then be for another pacer than the header's.
    """
    preface, saved = "", Fit.load(sources[0]) if holds_fit(sources[0]) else None
    if saved and (request.miss_rate, request.fps, request.period) == (None, None, None):
        chosen = choose(saved, request.policy, request.scenario)
        if not (change := changed_rules(saved.provenance).get(chosen.policy)):
            unloaded, entry = without_loads(saved, chosen)
            return Shipped(unloaded.grid(entry), _summary(saved, chosen), label)
        preface = f"Since this fit was saved, {change}, so it has been fitted again with today's. "
    fitted = fit(
        saved or sources,
        miss_rate=request.miss_rate,
        fps=request.fps,
        period=request.period,
        policies=request.policy,
        progress=True,
    )
    chosen = choose(fitted, request.policy, request.scenario)
    return Shipped(fitted.grid(chosen), preface + _summary(fitted, chosen), label)
