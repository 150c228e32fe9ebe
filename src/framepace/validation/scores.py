"""How a rule is scored against measured frames, beside a plain guess that knows nothing of the rule."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# One recording tests most rules, so users are not sent out for each in turn.
BUSY_RUN = "a minute at period 2 with a random offset for each frame, in a scene where some frames are late"

LISTED_DISAGREEMENTS = 5
_FRAMES_TO_CONFIRM = 5
_STRAY_SHARE = 0.05


class Verdict(StrEnum):
    HOLDS = "holds"
    DISAGREES = "disagrees"
    TOO_FEW = "too few frames"
    NOT_TESTED = "not tested"


class Rule(NamedTuple):
    """One of the model's rules, in the words that are shown to users."""

    name: str
    statement: str
    guess: str
    to_test: str  # what to record; follows "Record"
    frames_to_refute: int = 3  # fewer may be hiccups


class FrameLabels(NamedTuple):
    """How users find each frame in their file."""

    frame: Ints
    row: Ints


@dataclass(frozen=True)
class Disagreement:
    """A frame that broke a rule, with its row in the file and what it did."""

    frame: int
    row: int
    detail: str


@dataclass(frozen=True, kw_only=True)
class RuleScore:
    """How one rule fared.

    Attributes
    ----------
    name, statement
        The rule.
    verdict
        "holds", "disagrees", "too few frames" or "not tested". It rests on the decisive frames alone.
    tested, agreed
        The frames that put the rule to the test, and those of them that agreed. Both are 0 if not tested.
    decisive
        The tested frames on which the rule or the plain guess was wrong.
    guess, guess_agreed
        The plain guess, and how many of the tested frames it got right.
    disagreements
        The first few frames that broke the rule.
    to_test
        What to record to test the rule, where the verdict is open.
    """

    name: str
    statement: str
    verdict: Verdict
    tested: int = 0
    agreed: int = 0
    decisive: int = 0
    guess: str
    guess_agreed: int = 0
    disagreements: tuple[Disagreement, ...] = ()
    to_test: str | None = None


def not_tested(rule: Rule) -> RuleScore:
    return RuleScore(
        name=rule.name,
        statement=rule.statement,
        verdict=Verdict.NOT_TESTED,
        guess=rule.guess,
        to_test=rule.to_test,
    )


def _verdict(rule: Rule, decisive: int, wrong: int) -> Verdict:
    if wrong > _STRAY_SHARE * decisive:
        return Verdict.DISAGREES if wrong >= rule.frames_to_refute else Verdict.TOO_FEW
    if decisive >= _FRAMES_TO_CONFIRM:
        return Verdict.HOLDS
    return Verdict.TOO_FEW if decisive else Verdict.NOT_TESTED


def score(
    rule: Rule,
    labels: FrameLabels,
    *,
    tested: Flags,
    agrees: Flags,
    guess_agrees: Flags,
    describe: Callable[[int], str],
    verdict: Verdict | None = None,
) -> RuleScore:
    """Count up a rule's frames. `describe(index)` says what a frame that broke the rule did.

    A frame that the guess also gets right is no evidence for the rule, so it does not enter the verdict.
    Pass `verdict` where other evidence has settled it.
    """
    wrong = np.flatnonzero(tested & ~agrees).tolist()
    decisive = int(np.sum(tested & ~(agrees & guess_agrees)))
    verdict = verdict or _verdict(rule, decisive, len(wrong))
    if verdict is Verdict.NOT_TESTED:
        return not_tested(rule)
    return RuleScore(
        name=rule.name,
        statement=rule.statement,
        verdict=verdict,
        tested=int(tested.sum()),
        agreed=int(tested.sum()) - len(wrong),
        decisive=decisive,
        guess=rule.guess,
        guess_agreed=int(np.sum(tested & guess_agrees)),
        disagreements=tuple(
            Disagreement(int(labels.frame[index]), int(labels.row[index]), describe(index))
            for index in wrong[:LISTED_DISAGREEMENTS]
        ),
        to_test=rule.to_test if verdict is Verdict.TOO_FEW else None,
    )


def earlier_or_later(error_us: float) -> str:
    """Such as "16.7 ms later"."""
    return f"{abs(error_us) / 1000:.2f} ms {'later' if error_us > 0 else 'earlier'}"
