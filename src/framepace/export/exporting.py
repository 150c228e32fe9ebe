"""From whatever `framepace export` is given to one recommendation, and its header."""

import textwrap
from contextlib import suppress
from pathlib import Path

from framepace.export.header import c_header
from framepace.fitting import Fit, Recommendation, fit
from framepace.fitting.recommending import DEFAULT_TARGET
from framepace.fitting.wording import answer, named_text, parameter_text, printable, rate_text
from framepace.sweeps.base.errors import InputError, suggest
from framepace.sweeps.store.folder import RECOMMENDATION

_MOST_VALUES_LISTED = 12


def _saved_fit(source: Path) -> Fit | None:
    if source.name == RECOMMENDATION or (source / RECOMMENDATION).is_file():
        return Fit.load(source)
    if source.suffix == ".json" and source.is_file():  # a capture may be JSON too
        with source.open("rb") as file:
            if b'"target_miss_rate"' in file.read(200):
                return Fit.load(source)
    return None


def fit_for(source: Path, miss_rate: str | None, fps: float | None, policy: str | None) -> Fit:
    """The fit that `source` holds, unless it holds none or another target or frame rate is asked for."""
    saved = _saved_fit(source)
    if saved and miss_rate is None and fps is None:
        return saved
    return fit(
        saved.study if saved else source,
        miss_rate=miss_rate or (saved.target_miss_rate if saved else DEFAULT_TARGET),
        fps=fps,
        policies=policy,
    )


def _is_written_as(value: object, text: str) -> bool:
    with suppress(ValueError):
        if isinstance(value, int | float) and float(f"{value:g}") == float(f"{float(text):g}"):
            return True
    return text == (str(value).lower() if isinstance(value, bool) else str(value))


def choose(fitted: Fit, policy: str | None, scenario: dict[str, str]) -> Recommendation:
    """The best recommendation, or that of `policy`, in the one scenario that has these values."""
    left = fitted.recommendations
    if policy is not None:
        if policy not in (names := dict.fromkeys(each.policy for each in left)):
            raise InputError(f"--policy: there is no policy '{policy}'. {suggest(policy, names)}")
        left = [each for each in left if each.policy == policy]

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
        raise InputError(f"a header is for one scenario, and there are several ({choices}); add {example}")
    return left[0]


def header_of(fitted: Fit, chosen: Recommendation, name: str) -> tuple[str, str]:
    """The header, and the recommendation in words, which its opening comment repeats."""
    grid = fitted.grid(chosen)
    place = f"At {named_text(chosen.scenario)}: " if chosen.scenario else ""
    summary = place + answer(chosen, fitted.target_miss_rate)
    origin = f" on {printable(fitted.capture.name)}" if fitted.capture else ""
    basis = f"These figures were simulated{origin}, for a target of {rate_text(fitted.target_miss_rate)}."
    return c_header(grid, name, textwrap.wrap(f"{summary} {basis}", 104)), summary
