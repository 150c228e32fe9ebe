"""Lays out what `framepace fit` prints: a few plain lines, and the rest on request."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from framepace.fitting import wording
from framepace.fitting.entries import Recommendation, Score
from framepace.fitting.wording import ms_text, named_text, rate_text
from framepace.kernels.policies.catalogue import ALL_KINDS
from framepace.sweeps.base.terminal import printable

if TYPE_CHECKING:
    from framepace.fitting.result import Fit

_WIDTH, _LABEL_WIDTH = 110, 14
_MOST_ROWS, _MOST_FORMULAS = 40, 6
_WORTH_NAMING = 0.98  # of the baseline's latency


def table_rows(recommendations: Sequence[Recommendation]) -> list[list[str]]:
    """A header, then a row for each recommendation."""
    keys = list(recommendations[0].scenario)
    header = [
        *keys,
        "Policy",
        "Settings",
        "Missed",
        "Upper limit",
        "Latency",
        "Animation error",
        "Offset 0",
        "Target",
    ]
    return [header] + [
        [
            *(wording.parameter_text(each.scenario[key]) for key in keys),
            printable(each.policy),
            named_text({**each.settings, **wording.scaling_keys(each)}),
            *map(rate_text, (each.miss_rate, each.miss_rate_interval[1])),
            wording.latency_text(each),
            ms_text(each.animation_error_us),
            ms_text(each.baseline.latency_mean_us) if each.baseline else "-",
            wording.VERDICTS[each.verdict],
        ]
        for each in recommendations
    ]


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _policies_table(recommendations: Sequence[Recommendation]) -> str:
    more = len(recommendations) - _MOST_ROWS
    rest = f"\n... and {more:,} more, which the JSON and the lookup table hold." if more > 0 else ""
    return table(table_rows(recommendations[:_MOST_ROWS])) + rest


def capture_rows(best: Recommendation) -> list[list[str]]:
    """A header, then a row for each of several captures."""
    rows = [
        [
            printable(each.name),
            f"{each.frames:,}",
            *map(ms_text, (each.baseline.latency_mean_us, each.latency_mean_us)),
            *map(rate_text, (each.baseline.miss_rate, each.miss_rate, each.target_miss_rate)),
            ", ".join(
                ["fails"] * (not each.holds_target) + ["decides the setting"] * (each.name == best.decided_by)
            ),
        ]
        for each in best.captures
    ]
    header = ["Capture", "Frames", "Latency today", "Latency", "Missed today", "Missed", "Target", ""]
    return [header, *rows]


def wrapped(text: str, indent: str = "") -> str:
    # A no-break space keeps each figure with its unit.
    joined = printable(text).replace(" %", "\xa0%").replace(" ms", "\xa0ms")
    filled = textwrap.fill(
        joined, _WIDTH, initial_indent=indent, subsequent_indent=" " * len(indent), break_on_hyphens=False
    )
    return filled.replace("\xa0", " ")


def listed(title: str, sentences: Iterable[str]) -> str:
    items = [wrapped(sentence, "  - ") for sentence in sentences if sentence]
    return "\n".join([title, *items]) if items else ""


def headline_scenario(fit: "Fit") -> list[Recommendation]:
    """The scenario to spell out: the middle one of those that meet the target, if any does."""
    groups = fit.by_scenario()
    groups = [group for group in groups if group[0].feasible] or groups
    return groups[(len(groups) - 1) // 2]


def _is_a_gain(other: Recommendation, best: Recommendation) -> bool:
    is_faster = bool(
        other.baseline and other.latency_mean_us < _WORTH_NAMING * other.baseline.latency_mean_us
    )
    return is_faster and other.verdict in (best.verdict, "met", "unproven") and not other.scaling


def lead_lines(fit: "Fit", group: Sequence[Recommendation]) -> list[tuple[str, str]]:
    """The lines under the headline, each with its label."""
    best = group[0]

    def line(policy: str, score: Score, extra: str = "") -> str:
        return f"{wording.setting_text(policy, score)}: {wording.score_text(score)}.{extra}"

    lines = [("Today", line("fixed", best.baseline))] if best.baseline else []
    lines += [("As listed", line(best.policy, best.as_listed))] if best.as_listed else []
    setting = "the same." if wording.is_as_today(best) else line(best.policy, best)
    lines.append(("Recommended", f"{setting} {wording.effect_text(best)}"))
    lines.append(
        ("How sure", wording.confidence(best, fit.target_miss_rate, bool(fit.capture or best.captures)))
    )
    lines.append(("Fixed display", wording.fixed_display_text(best, fit.target_miss_rate)))
    neighbours = (("Faster", best.faster), ("Safer", best.safer))
    lines += [(label, line(each.policy, each)) for label, each in neighbours if each]
    for each in group[1:]:
        if each.settings and each.kind not in ALL_KINDS:
            lines.append(
                ("Your policy", line(each.policy, each, f" Target {wording.VERDICTS[each.verdict]}."))
            )
        elif each.kind == "fixed" != best.kind and _is_a_gain(each, best):
            lines.append(("Simpler", line(each.policy, each, " It needs no pacing code.")))
    return [(label, text) for label, text in lines if text]


def in_words(fit: "Fit", verbose: bool = False, next_step: str = "") -> str:
    """`next_step` stands under the calls to paste."""
    group = headline_scenario(fit)
    best = group[0]
    place = f"For {named_text(best.scenario)}. " if best.scenario else ""
    parts = [wrapped(place + wording.headline(best, fit.target_miss_rate))]
    if best.settings:
        lead = "\n".join(wrapped(text, label.ljust(_LABEL_WIDTH)) for label, text in lead_lines(fit, group))
        captures = table(capture_rows(best)) if best.captures else ""
        parts += [lead, captures, textwrap.indent(wording.calls(best), "    "), next_step]
    if len(fit.recommendations) > 1 and (verbose or best.scenario):
        parts.append(
            _policies_table(fit.recommendations if verbose else [each[0] for each in fit.by_scenario()])
        )
    formulas = [wording.formula_text(formula) for formula in fit.formulas[:_MOST_FORMULAS]]
    if (more := len(fit.formulas) - _MOST_FORMULAS) > 0:
        formulas.append(f"The JSON holds {more} more.")
    parts.append(listed("Formulas:", formulas))
    if verbose:
        parts.append(listed("How far to trust it:", wording.checks_in_words(best, notes=False)))
        parts.append(listed("Margin:", map(wording.margin_text, group)))
        parts.append(
            listed("With fewer pixels:", (f"{wording.score_text(each)}." for each in best.pixel_frontier))
        )
    parts.append(listed("Notes:", [*best.notes, *fit.notes]))
    if (fit.capture or best.captures) and best.verdict == "unreachable" and not best.is_too_slow:
        parts.append(
            "For the frames that miss, and the cut that would hold the rate, run `framepace explain`."
        )
    return "\n\n".join(part for part in parts if part)
