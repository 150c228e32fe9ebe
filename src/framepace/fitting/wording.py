"""A fit's figures and findings as plain text. The command line prints it, and the report reuses it."""

import math

import numpy as np

from framepace.fitting.entries import Formula, Holdout, Named, Recommendation, Score
from framepace.fitting.options import FPS_TOLERANCE
from framepace.snippets import calls_to_paste, measured_duration
from framepace.sweeps.base.terminal import printable

VERDICTS = {
    "met": "met",
    "unproven": "not proven",
    "unreachable": "not met",
    "hangs": "GPU hangs",
    "unfinished": "not swept yet",
}
_NOTABLE_US, _NOTABLE_SHARE = 50, 0.05


def rate_text(rate: float) -> str:
    if math.isnan(rate):
        return "-"
    return f"{float(f'{100 * rate:.3g}'):.10f}".rstrip("0").rstrip(".") + " %"


def ms_text(time_us: float) -> str:
    return "-" if math.isnan(time_us) else f"{time_us / 1000:z.2f} ms"


def parameter_text(value: object) -> str:
    if not isinstance(value, float):
        return printable(value)
    return np.format_float_positional(value, precision=6, fractional=False, trim="-")


def named_text(values: Named) -> str:
    """A scenario or a setting, under its study keys."""
    return ", ".join(f"{key} {parameter_text(value)}" for key, value in values.items())


def scaling_keys(score: Score) -> Named:
    """Its scaler's keys, under names that can stand beside its policy's."""
    taken = {"kind": "scaler"} | {key: f"scaling_{key}" for key in score.settings}
    return {taken.get(key, key): value for key, value in (score.scaling or {}).items()}


def setting_text(policy: str, score: Score) -> str:
    settings = dict(score.settings)
    if settings.get("max_period") == settings["period"] and policy == "auto":
        del settings["max_period"]
    scaling = {key: value for key, value in scaling_keys(score).items() if key != "fixed_cost_share"}
    if policy == "fixed" and settings.keys() == {"period", "offset_us"} and not scaling:
        unit = " us" if settings["offset_us"] else ""
        return f"offset {settings['offset_us']}{unit} at period {settings['period']}"
    return f"{printable(policy)} with {named_text({**settings, **scaling})}"


def latency_text(score: Score) -> str:
    climbs = score.long_play_latency_us > score.latency_mean_us
    return ms_text(score.latency_mean_us) + f" ({ms_text(score.long_play_latency_us)} in long play)" * climbs


def score_text(score: Score) -> str:
    if score.hang_rate > 0:
        return f"the GPU hangs on {rate_text(score.hang_rate)} of devices"
    parts = [f"latency {latency_text(score)}", f"{rate_text(score.miss_rate)} missed"]
    if not math.isnan(score.animation_error_us):
        parts.append(f"animation error {ms_text(score.animation_error_us)}")
    if not math.isnan(score.pixel_share_mean):
        parts.append(f"{rate_text(score.pixel_share_mean)} of the pixels")
    return ", ".join(parts)


def _trade(chosen: Recommendation) -> str:
    """What the setting gains and loses against the baseline."""
    if not (today := chosen.baseline) or today.hang_rate > 0:
        return ""
    saved_us = today.latency_mean_us - float(np.fmax(chosen.latency_mean_us, chosen.long_play_latency_us))
    before, after = rate_text(today.miss_rate), rate_text(chosen.miss_rate)
    misses = "with no added misses" if before == after else f"and misses go from {before} to {after}"
    if abs(saved_us) < _NOTABLE_US:
        return "It has the latency of today's setting" + ("." if before == after else f", {misses}.")
    share = f"{100 * abs(saved_us) / today.latency_mean_us:.0f} %"
    return (
        f"It {'saves' if saved_us > 0 else 'costs'} {ms_text(abs(saved_us))} of latency ({share}), {misses}."
    )


def _reaches_frame_rate(score: Score | None, chosen: Recommendation) -> bool:
    return bool(score and score.achieved_fps >= (1 - FPS_TOLERANCE) * 1e6 / chosen.interval_us)


def _may_hold_frame_rate(chosen: Recommendation) -> bool:
    """Whether the game falls short of its frame rate only because a stage is bounded."""
    return not chosen.holds_frame_rate and _reaches_frame_rate(chosen.best_case, chosen)


def is_as_today(chosen: Recommendation) -> bool:
    """Whether the recommendation is the baseline itself."""
    today = chosen.baseline
    is_same = today and (chosen.settings, chosen.scaling) == (today.settings, today.scaling)
    return chosen.kind == "fixed" and bool(is_same)


def _advice(chosen: Recommendation) -> str:
    if is_as_today(chosen):
        return "keep today's setting: no later start is worth it."
    name = f"the {printable(chosen.policy)} policy"
    if chosen.kind == "fixed":
        name = "a fixed offset" if chosen.settings["offset_us"] else f"period {chosen.settings['period']}"
    if not math.isnan(chosen.pixel_share_mean):
        name += f", with {rate_text(chosen.pixel_share_mean)} of the pixels"
    return f"use {name}. {_trade(chosen)}".strip()


def headline(chosen: Recommendation, target_miss_rate: float) -> str:
    """The verdict, and what the setting saves or costs."""
    if not chosen.settings:
        return f"There is no setting to recommend for {printable(chosen.policy)}."
    fps = f"{1e6 / chosen.interval_us:.4g} fps"
    if not chosen.holds_frame_rate:
        worst = min(chosen.captures, key=lambda each: each.achieved_fps, default=None)
        reached = f"{(worst or chosen).achieved_fps:.1f} fps" + (
            f" on {printable(worst.name)}" if worst else ""
        )
        bound = " at the heaviest loads that fit the capture" * _may_hold_frame_rate(chosen)
        if not worst and chosen.baseline and _reaches_frame_rate(chosen.baseline, chosen):
            return (
                f"The game cannot hold {fps} within the limits that you set: it reaches {reached}. "
                f"It does hold it today, at period {chosen.baseline.settings['period']}."
            )
        return f"The game cannot hold {fps}{bound}: it reaches {reached}. As it stands, {_advice(chosen)}"
    if chosen.verdict != "unreachable":
        return f"At {fps}, {_advice(chosen)}"
    target = (
        "every capture's target" if chosen.captures else f"the target of {rate_text(target_miss_rate)} missed"
    )
    limit = f" within {ms_text(chosen.max_latency_us)} of latency" if chosen.max_latency_us else ""
    is_late = chosen.miss_rate <= target_miss_rate < chosen.late_rate / int(chosen.settings["period"])
    late = f", since {rate_text(chosen.late_rate)} of frames are late" * is_late
    return f"No setting meets {target} at {fps}{limit}{late}. To come nearest, {_advice(chosen)}"


def answer(chosen: Recommendation, target_miss_rate: float) -> str:
    """The recommendation in one paragraph."""
    parts = [headline(chosen, target_miss_rate)]
    if chosen.settings:
        parts.append(f"The setting is {setting_text(chosen.policy, chosen)}: {score_text(chosen)}.")
    if chosen.verdict == "unproven":
        parts.append("The target is not proven.")
    return " ".join(parts)


def effect_text(chosen: Recommendation) -> str:
    """What the setting does, for a reader who does not know its keys."""
    if chosen.kind == "fixed":
        lead_us = int(chosen.settings["period"]) * chosen.interval_us - int(chosen.settings["offset_us"])
        parts = [f"Each frame starts {ms_text(lead_us)} before it is due on screen."]
    else:
        period = ", and the period," * bool(chosen.changes_period)
        parts = [f"It moves each frame's start{period} as the load changes."]
    if "target_miss_rate" in chosen.settings:
        parts.append("Its target_miss_rate only sets how cautious it is.")
    if chosen.buffers:
        parts.append(f"It needs {chosen.buffers} buffers.")
    return " ".join(parts)


def fixed_display_text(chosen: Recommendation, target_miss_rate: float) -> str:
    """What a setting for variable refresh does without it, or "" for any other setting."""
    for each in chosen.sensitivity:
        if each.change == "fixed_display":
            is_unfit = each.miss_rate > 2 * max(target_miss_rate, chosen.miss_rate)
            advice = " Such displays need a setting of their own: fit again without --vrr-min-hz."
            return f"{score_text(each)}.{advice * is_unfit}"
    return ""


def _holdout_text(holdout: Holdout) -> str:
    """In frames, since a rate of three digits hides how few misses it rests on."""
    parts = "captures" if holdout.unit == "capture" else "parts of the capture"
    test = f"Tested on {parts} that were left out of the choice"
    if not holdout.frames:  # an older fit did not count them
        return f"{test}, {rate_text(holdout.miss_rate)} of frames missed."
    missed, allowed = (round(each * holdout.frames) for each in (holdout.miss_rate, holdout.target_miss_rate))
    text = f"{test}, {missed:,} of {holdout.frames:,} frames missed"
    if holdout.clearly_misses:
        return (
            f"{text}, where the target allows about {allowed:,}. Capture more play, or take a safer setting."
        )
    if missed > allowed:
        return f"{text}. The target allows about {allowed:,}, and so small a difference is within chance."
    return f"{text}."


def confidence(chosen: Recommendation, target_miss_rate: float, on_capture: bool) -> str:
    """The verdict on the target, and the grounds for it."""
    if not chosen.holds_frame_rate:
        return ""
    target = f"The target, at most {rate_text(target_miss_rate)} of frames missed,"
    target = "Each capture's target" if chosen.captures else target
    low, high = map(rate_text, chosen.miss_rate_interval)
    holdout = chosen.holdout
    is_short = chosen.verdict == "unproven" and on_capture and not (holdout and holdout.clearly_misses)
    reason = (
        ": there is too little play to tell" * is_short + " within the latency limit" * chosen.is_too_slow
    )
    parts = [f"{target} is {VERDICTS[chosen.verdict]}{reason}."]
    if holdout:
        parts.append(_holdout_text(holdout))
    if chosen.miss_rate_interval[1] < 1:
        parts.append(
            f"At worst, more play of this kind could miss {high} (95 % limit)."
            if on_capture
            else f"The 95 % interval of its miss rate is {low} to {high}."
        )
    return " ".join(parts)


def calls(chosen: Recommendation) -> str:
    """The C++ to paste, or "" where there is no setting."""
    return calls_to_paste(
        chosen.kind,
        chosen.settings,
        chosen.interval_us,
        changes_period=chosen.changes_period,
        scaling=chosen.scaling,
        variable_refresh=chosen.variable_refresh,
    )


def bound_text(chosen: Recommendation, recipe: str | None) -> str:
    """What it costs that a capture only bounds a stage, where that is much, and how to measure the stage."""
    if not (lightest := chosen.best_case) or not recipe:
        return ""
    gain_us = chosen.latency_mean_us - lightest.latency_mean_us
    if gain_us < _NOTABLE_SHARE * chosen.latency_mean_us and not _may_hold_frame_rate(chosen):
        return ""
    return (
        f"The capture only bounds some of the work, which may cost up to {ms_text(max(gain_us, 0))} of "
        f"latency: its best case gives {score_text(lightest)}, at {lightest.achieved_fps:.1f} fps and "
        f"period {lightest.settings['period']}. To find out, you need {recipe}"
    ).rstrip(".") + "."


def margin_text(chosen: Recommendation) -> str:
    """How much margin_for_variance the documented rule needs, or "" where the policy does not tell."""
    if (margin := chosen.margin) is None:
        return ""
    over = f"the long-run mean duration of {ms_text(margin.duration_mean_us)}"
    over = measured_duration(chosen.settings) if chosen.kind == "tracking" else over
    needed_us = margin.margin_for_variance_us
    text = f"The documented rule needs a margin_for_variance of {ms_text(needed_us)} over {over}"
    if chosen.kind == "fixed" and margin.duration_std_us >= 1 and needed_us >= 0.1 * margin.duration_std_us:
        text += f", which is {needed_us / margin.duration_std_us:.1f} standard deviations"
    return text + "."


def checks_in_words(chosen: Recommendation, notes: bool = True) -> list[str]:
    """A sentence for each check that was made of the recommendation, then its notes."""
    lines = [f"{each.description}: {score_text(each)}." for each in chosen.sensitivity]
    if (chosen.unavoidable_share or 0) >= 0.01:
        lines.append(f"Offset 0 has {100 * (chosen.unavoidable_share or 0):.0f} % of these misses too.")
    if holdout := chosen.holdout:
        worst = max(part.miss_rate for part in holdout.parts)
        lines.append(
            f"On play that did not choose the setting: {rate_text(holdout.miss_rate)} missed "
            f"({rate_text(worst)} in the worst of {len(holdout.parts)} parts)."
        )
    if lightest := chosen.best_case:
        lines.append(
            f"In the best case, {setting_text(chosen.policy, lightest)} gives {score_text(lightest)}."
        )
    return lines + chosen.notes * notes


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
