"""A check as sentences and tables. The command line, the Markdown summary and the JUnit file share them."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from framepace.explaining.wording import causes_text, counted_text, stage_text
from framepace.fitting.summary import listed, table, wrapped
from framepace.fitting.wording import ms_text, rate_text
from framepace.sweeps.base.terminal import printable

if TYPE_CHECKING:
    from framepace.checking.results import Change, Check, CheckedCapture

VERDICTS = {
    "passed": "passed",
    "within_chance": "over, within chance",
    "too_short": "too short to tell",
    "failed": "FAILED",
}
_OPENINGS = {
    "passed": "Passed",
    "within_chance": "Passed, though in doubt",
    "too_short": "Too short to tell",
    "failed": "FAILED",
}
_MOST_NAMED = 3
_NOTABLE_RISE, _NOTABLE_RISE_US = 0.05, 1000  # of latency, which must pass both


def finding(checked: "Check", each: "CheckedCapture") -> str:
    """The grounds for one verdict."""
    fps = 1e6 / checked.interval_us
    figure = {
        "miss_rate": f"{rate_text(each.miss_rate)} of frames missed"
        + f" ({each.misses:,} in {counted_text(each.episodes, 'episode')})" * bool(each.misses),
        "late_rate": f"{rate_text(each.late_rate)} of frames were late",
        "repeat_rate": f"it reaches {each.achieved_fps:.1f} of {fps:.4g} fps, so "
        f"{rate_text(each.repeat_rate)} of intervals brought no new frame",
    }[each.deciding_rate]
    text = f"{figure}, and the target allows {rate_text(each.limit)}."
    if each.verdict == "too_short":
        return (
            f"{text} But {counted_text(each.frames, 'frame')} cannot show a rate that fine: it takes "
            f"{each.frames_needed:,} ({each.frames_needed / fps:.0f} s at {fps:.4g} fps)."
        )
    if each.verdict == "within_chance":
        return f"{text} Chance can explain that; a longer capture would tell."
    if each.causes and each.blamed_stages:
        return f"{text} Causes: {causes_text(each.causes)}. Look at {stage_text(each.blamed_stages[0])}"
    return text


def headline(checked: "Check") -> str:
    """The verdict."""
    rows, target = checked.captures, f"the target of {rate_text(checked.target_miss_rate)} missed"
    if len(rows) == 1:
        return f"{_OPENINGS[rows[0].verdict]}: {finding(checked, rows[0])}"
    if failed := sum(not each.passed for each in rows):
        return (
            f"FAILED: {failed} of {len(rows)} captures {'does' if failed == 1 else 'do'} not hold {target}."
        )
    if not checked.passed:
        return f"FAILED: no capture shows it alone, but together they do not hold {target}."
    short = sum(each.too_short for each in rows)
    if checked.together and checked.together.too_short:
        return f"Too short to tell: over all {len(rows)} captures, {finding(checked, checked.together)}"
    return f"Passed: none of {len(rows)} captures fails {target}." + f" Too short to tell: {short}." * bool(
        short
    )


def latency_warning(checked: "Check", rows: "Sequence[CheckedCapture]") -> str:
    """Names those with clearly more latency than the fit found, which a policy may spend to avoid misses."""
    risen = [
        (rise_us, then_us, each)
        for each in rows
        if (then_us := each.fitted_latency_mean_us)
        and (rise_us := each.latency_mean_us - then_us) >= max(_NOTABLE_RISE * then_us, _NOTABLE_RISE_US)
    ]
    if not risen:
        return ""
    rise_us, then_us, worst = max(risen, key=lambda each: each[0])
    where = f" on {len(risen)} of {len(rows)} captures, most on {printable(worst.name)}" * (len(rows) > 1)
    return (
        f"Latency is up{where}: {ms_text(worst.latency_mean_us)}, which is {ms_text(rise_us)} "
        f"({100 * rise_us / then_us:.0f} %) more than the fit found."
        + " That fails no check, but players feel it; `framepace explain` shows each stage's time."
        * checked.passed
    )


def setting_line(checked: "Check") -> str:
    return f"The setting is {checked.setting}."


def findings(checked: "Check") -> list[str]:
    """The grounds for the worst failures, where there are several captures."""
    failed = sorted((each for each in checked.captures if not each.passed), key=lambda each: -each.miss_rate)
    if not checked.together or checked.passed:
        return []
    return [f"{each.name}: {finding(checked, each)}" for each in failed[:_MOST_NAMED] or [checked.together]]


def next_step(checked: "Check") -> str:
    return (
        "For the rows that missed and the cut that would pass, run `framepace explain` with the same setting."
        * (not checked.passed)
    )


def capture_rows(checked: "Check") -> list[list[str]]:
    """A header, then each capture and all of them together."""
    is_scaled = checked.scaling is not None
    header = ["Capture", "Frames", "Missed", "95 % interval", "Episodes", "fps", "Latency"]
    return [[*header, *["Pixels"] * is_scaled, "Verdict"]] + [
        [
            printable(each.name),
            f"{each.frames:,}",
            rate_text(each.miss_rate),
            " to ".join(map(rate_text, each.miss_rate_interval)),
            f"{each.episodes:,}",
            f"{each.achieved_fps:.1f}",
            ms_text(each.latency_mean_us),
            *[rate_text(each.pixel_share_mean or 0)] * is_scaled,
            VERDICTS[each.verdict],
        ]
        for each in (*checked.captures, checked.together)
        if each
    ]


def _change_cells(key: str, change: "Change") -> list[str]:
    is_time = key.endswith("_us")
    value_text = ms_text if is_time else rate_text

    def signed(amount: float) -> str:
        return "-" if math.isnan(amount) else f"{amount / 1000:+z.2f}" if is_time else f"{100 * amount:+z.3f}"

    unit = " ms" if is_time else " points"
    is_worse = (change.direction == "up") != (key == "pixel_share_mean")
    return [
        change.name,
        *map(value_text, (change.old, change.new)),
        signed(change.change) + unit,
        " to ".join(map(signed, change.interval)),
        "no clear change" if change.direction == "unclear" else "worse" if is_worse else "better",
    ]


def change_rows(checked: "Check") -> list[list[str]]:
    """A header, then each figure of each comparison."""
    rows = [
        [printable(each.new) * (place == 0), *_change_cells(key, change)]
        for each in checked.against
        for place, (key, change) in enumerate(each.changes.items())
    ]
    return [["Capture", "Figure", "Old", "New", "Change", "95 % interval", "Verdict"], *rows]


def in_words(checked: "Check") -> str:
    opening = headline(checked), latency_warning(checked, checked.captures), setting_line(checked)
    parts = [
        "\n".join(wrapped(line) for line in opening if line),
        table(capture_rows(checked)),
        listed("Why:", findings(checked)),
        f"Against the older build:\n{table(change_rows(checked))}" * bool(checked.against),
        listed("Notes:", checked.notes),
        next_step(checked),
    ]
    return "\n\n".join(filter(None, parts))
