"""A fit in words, as plain text. The command line prints it, and the report escapes and reuses it."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from framepace.fitting.records import Formula, Named, Recommendation, Score

if TYPE_CHECKING:
    from framepace.fitting.result import Fit

VERDICTS = {
    "met": "met",
    "unproven": "not proven",
    "unreachable": "not met",
    "hangs": "GPU hangs",
    "unfinished": "not swept yet",
}
_WIDTH = 110
_NEARLY_ALL = 0.98
_MOST_ROWS, _MOST_FORMULAS = 40, 6


def rate_text(rate: float) -> str:
    if math.isnan(rate):
        return "-"
    return f"{float(f'{100 * rate:.3g}'):.10f}".rstrip("0").rstrip(".") + " %"


def ms_text(time_us: float) -> str:
    return "-" if math.isnan(time_us) else f"{time_us / 1000:.2f} ms"


def printable(text: object) -> str:
    """A user's name on one line, with nothing that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def parameter_text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else printable(value)


def named_text(values: Named) -> str:
    """A scenario or a setting, under its study keys."""
    return ", ".join(f"{key} {parameter_text(value)}" for key, value in values.items())


def score_text(score: Score) -> str:
    if score.hang_rate > 0:
        return f"the GPU hangs on {rate_text(score.hang_rate)} of devices"
    return f"{rate_text(score.miss_rate)} missed, mean latency {ms_text(score.latency_mean_us)}"


def answer(chosen: Recommendation, target_miss_rate: float) -> str:
    """The recommendation in a few sentences, beside what offset 0 gives."""
    if not chosen.settings:
        return f"There is no setting to recommend for {printable(chosen.policy)}."
    setting, target = (
        f"{printable(chosen.policy)} with {named_text(chosen.settings)}",
        rate_text(target_miss_rate),
    )
    low, high = map(rate_text, chosen.miss_rate_interval)
    figures = (
        f"It misses {rate_text(chosen.miss_rate)} of frames (95 % interval {low} to {high}), "
        f"at a mean latency of {ms_text(chosen.latency_mean_us)}."
    )
    opening = {
        "met": f"Use {setting}.",
        "unproven": f"There is too little evidence to show a miss rate of {target} or less. "
        f"The best that it shows is {setting}.",
        "unreachable": f"No offset can hold {1e6 / chosen.interval_us:.4g} fps with at most {target} of "
        f"frames missed. The best reachable is {setting}.",
    }
    sentences = [opening[chosen.verdict], figures]
    if chosen.verdict == "unreachable" and chosen.miss_rate <= target_miss_rate:
        sentences.append(f"But {rate_text(chosen.late_rate)} of frames flip after their deadline.")
    if chosen.achieved_fps < _NEARLY_ALL * 1e6 / chosen.interval_us:
        sentences.append(
            f"It shows {chosen.achieved_fps:.1f} fps: a miss counts once, however long it lasts."
        )
    if (baseline := chosen.baseline) and (chosen.kind, chosen.settings.get("offset_us")) != ("fixed", 0):
        sentences.append(f"Offset 0 at period {baseline.settings['period']} gives {score_text(baseline)}.")
        if chosen.feasible and (saved_us := baseline.latency_mean_us - chosen.latency_mean_us) >= 5:
            sentences.append(f"That is {ms_text(saved_us)} saved.")
    return " ".join(sentences)


def _measured_duration(settings: Named) -> str:
    window = settings.get("window", 8)
    return {
        "mean": f"the mean of the last {window} frame durations",
        "max": f"the longest of the last {window} frame durations",
        "quantile": f"the {settings.get('quantile', 0.9)} quantile of the last {window} frame durations",
        "ewma": f"a moving average of frame durations, with weight 2 / ({window} + 1)",
    }[str(settings.get("estimator", "mean"))]


def _schedule_call(offset: object) -> str:
    return (
        f"device->ScheduleFrameEventX(D3D12XBOX_FRAME_EVENT_ORIGIN, {offset}, nullptr, "
        "D3D12XBOX_SCHEDULE_FRAME_EVENT_FLAG_NONE);"
    )


def api_calls(chosen: Recommendation) -> str:
    """The C++ to paste, or "" where there is no setting. It holds none of the user's text."""
    if not (settings := chosen.settings):
        return ""
    interval_us, period = chosen.interval_us, int(settings["period"])
    lines = [
        f"device->SetFrameIntervalX(output, {interval_us}, {period}, D3D12XBOX_FRAME_INTERVAL_FLAG_NONE);",
        _schedule_call(settings.get("offset_us", 0)),
    ]
    if chosen.kind == "tracking":
        lines += [
            "// Each frame, with durations (origin to done) from GetFrameStatisticsX:",
            f"// measuredUs is {_measured_duration(settings)}.",
            f"int offsetUs = std::clamp({period} * {interval_us} - measuredUs - {settings['margin_us']}, "
            f"0, {interval_us - 1});",
            _schedule_call("offsetUs"),
        ]
    elif chosen.kind != "fixed":
        lines += [
            "// Each frame: offsetUs is the policy's request. `framepace export` writes it as a C header.",
            _schedule_call("offsetUs"),
        ]
    return "\n".join(lines)


def margin_text(chosen: Recommendation) -> str:
    """How much margin_for_variance the documented rule needs, or "" where the policy does not tell."""
    if (margin := chosen.margin) is None:
        return ""
    over = (
        _measured_duration(chosen.settings)
        if chosen.kind == "tracking"
        else f"the long-run mean duration of {ms_text(margin.duration_mean_us)}"
    )
    needed_us = margin.margin_for_variance_us
    text = f"The documented rule needs a margin_for_variance of {ms_text(needed_us)} over {over}"
    if chosen.kind == "fixed" and margin.duration_std_us >= 1:
        text += f", which is {needed_us / margin.duration_std_us:.1f} standard deviations"
    return text + "."


def evidence(chosen: Recommendation) -> list[str]:
    """A sentence for each check that was made of the recommendation, then its notes."""
    lines = [f"{each.description}: {score_text(each)}." for each in chosen.sensitivity]
    if chosen.unavoidable_share is not None:
        lines.append(f"No offset could have saved {100 * chosen.unavoidable_share:.0f} % of its misses.")
    if holdout := chosen.holdout:
        worst = max(part.miss_rate for part in holdout.parts)
        lines.append(
            f"On parts of the capture that did not choose the setting: {rate_text(holdout.miss_rate)} missed "
            f"({rate_text(worst)} in the worst of {len(holdout.parts)} parts)."
        )
    if best_case := chosen.best_case:
        lines.append(
            "This rests on the capture's safe bound. In its best case, "
            f"{named_text(best_case.settings)} gives {score_text(best_case)}."
        )
    return [*lines, *chosen.notes]


def formula_expression(formula: Formula) -> str:
    """Such as "offset_us = 5620 - 21400 * jitter"."""
    constant, *others = formula.coefficients
    terms = (
        f" {'-' if factor < 0 else '+'} {abs(factor):.6g} * {formula.variable}{f'^{power}' * (power > 1)}"
        for power, factor in enumerate(others, 1)
    )
    return f"{formula.setting} = {constant:.6g}{''.join(terms)}"


def formula_text(formula: Formula) -> str:
    (low, high), held = formula.domain, named_text({**formula.scenario, **formula.settings})
    return (
        f"{printable(formula.policy)} ({held}), {formula.variable} {low:g} to {high:g}: "
        f"{formula_expression(formula)}; worst error {formula.worst_error_us:.0f} us."
    )


def table_rows(recommendations: Sequence[Recommendation]) -> list[list[str]]:
    """A header, then a row for each recommendation."""
    keys = list(recommendations[0].scenario)
    return [[*keys, "Policy", "Settings", "Missed", "Upper limit", "Latency", "Offset 0", "Target"]] + [
        [
            *(parameter_text(each.scenario[key]) for key in keys),
            printable(each.policy),
            named_text(each.settings),
            rate_text(each.miss_rate),
            rate_text(each.miss_rate_interval[1]),
            ms_text(each.latency_mean_us),
            ms_text(each.baseline.latency_mean_us if each.baseline else math.nan),
            VERDICTS[each.verdict],
        ]
        for each in recommendations
    ]


def _table(recommendations: Sequence[Recommendation]) -> str:
    rows = table_rows(recommendations[:_MOST_ROWS])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if (more := len(recommendations) - _MOST_ROWS) > 0:
        lines.append(f"... and {more:,} more, which the JSON and the lookup table hold.")
    return "\n".join(lines)


def _wrapped(text: str, indent: str = "") -> str:
    # A no-break space keeps each figure with its unit.
    joined = printable(text).replace(" %", "\xa0%").replace(" ms", "\xa0ms")
    filled = textwrap.fill(
        joined, _WIDTH, initial_indent=indent, subsequent_indent=" " * len(indent), break_on_hyphens=False
    )
    return filled.replace("\xa0", " ")


def _listed(title: str, sentences: Iterable[str]) -> str:
    items = [_wrapped(sentence, "  - ") for sentence in sentences if sentence]
    return "\n".join([title, *items]) if items else ""


def headline_scenario(fit: "Fit") -> list[Recommendation]:
    """The scenario to spell out: the middle one of those that meet the target, if any does."""
    groups = fit.by_scenario()
    groups = [group for group in groups if group[0].feasible] or groups
    return groups[(len(groups) - 1) // 2]


def in_words(fit: "Fit") -> str:
    group = headline_scenario(fit)
    best = group[0]
    place = f"At {named_text(best.scenario)}: " if best.scenario else ""
    parts = [_wrapped(place + answer(best, fit.target_miss_rate)), textwrap.indent(api_calls(best), "    ")]
    fixed = next((each for each in group if each.kind == "fixed" and each.feasible), best)
    if fixed is not best:
        parts.append(
            _wrapped(
                f"With no code to run each frame, {named_text(fixed.settings)} gives {score_text(fixed)}."
            )
        )
        parts.append(textwrap.indent(api_calls(fixed), "    "))
    parts.append(_listed("How far to trust it:" if best.settings else "Why:", evidence(best)))
    if len(fit.recommendations) > 1:
        title = f"Least latency with at most {rate_text(fit.target_miss_rate)} of frames missed:"
        parts.append(f"{title}\n{_table(fit.recommendations)}")
    formulas = [formula_text(formula) for formula in fit.formulas[:_MOST_FORMULAS]]
    if (more := len(fit.formulas) - _MOST_FORMULAS) > 0:
        formulas.append(f"The JSON holds {more} more.")
    parts.append(_listed("Formulas:", formulas))
    parts.append(
        _listed(f"Margin at {named_text(best.scenario)}:" if place else "Margin:", map(margin_text, group))
    )
    parts.append(_listed("Notes:", fit.notes))
    return "\n\n".join(part for part in parts if part)
