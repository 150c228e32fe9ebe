"""An explanation as plain text. The command line prints it, and the report reuses it."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from framepace.fitting.summary import listed, table, wrapped
from framepace.fitting.wording import ms_text, rate_text
from framepace.sweeps.base.terminal import printable

if TYPE_CHECKING:
    from framepace.explaining.results import Cause, Episode, Explanation, NeededScale, Stage

MEANINGS: "dict[Cause, str]" = {
    "cpu": "a CPU thread's work is longer than the interval",
    "gpu": "the GPU's work is longer than the interval",
    "pipeline": "CPU and GPU together are longer than the period",
    "late_start": "it would have been on time from offset 0",
    "knock_on": "an earlier frame held it up",
}
_LABEL_WIDTH = 14
_FAR_DEEPER = 0.75  # of the scale that offset 0 needs
_SAME_FPS = 0.995
_NOTABLE_CHANGE = 0.02
_SURPRISING_SAVING_US = 2000


def counted_text(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def causes_text(causes: "Mapping[Cause, int]") -> str:
    ranked = sorted(causes.items(), key=lambda each: -each[1])
    return ", ".join(f"{count:,} {cause}" for cause, count in ranked if count)


def headline(explained: "Explanation") -> str:
    """How many frames missed, and the commonest cause."""
    fps, frames = 1e6 / explained.interval_us, counted_text(explained.frames, "frame")
    reached = f" The game reaches {explained.achieved_fps:.1f} of {fps:.4g} fps." * (
        explained.achieved_fps < _SAME_FPS * fps
    )
    if not explained.misses:
        late = f" But {rate_text(explained.behind_rate)} were late." * (
            not explained.variable_refresh and explained.behind_rate > 0
        )
        return f"None of {frames} missed.{late}{reached}"
    cause = max(explained.causes, key=explained.causes.__getitem__)
    which = "The only cause is" if explained.causes[cause] == explained.misses else "The commonest cause is"
    return (
        f"{explained.misses:,} of {frames} missed ({rate_text(explained.miss_rate)}), in "
        f"{counted_text(len(explained.episodes), 'episode')}.{reached} {which} {cause}: {MEANINGS[cause]}."
    )


def stage_text(stage: "Stage") -> str:
    """A blamed stage beside its usual time."""
    missed, mean = ms_text(stage.missed_mean_us or 0), ms_text(stage.mean_us)
    text = f"{stage.name} work: {missed} in the frames that caused misses, and {mean} on average"
    if stage.fitted_mean_us and abs(change := stage.mean_us / stage.fitted_mean_us - 1) >= _NOTABLE_CHANGE:
        text += (
            f", which is {100 * abs(change):.0f} % {'more' if change > 0 else 'less'} than when it was fitted"
        )
    return text + "." + " The capture only bounds this work, so it may be blamed wrongly." * stage.is_bound


def _cut_text(needed: "NeededScale") -> str:
    def percent(scale: float) -> str:
        return f"{math.ceil(round(1000 * (1 - scale), 6)) / 10:g} %"  # up, so that the cut is enough

    if needed.both is None:
        return "no cut in the load is enough."
    alone = {"CPU": needed.cpu, "GPU": needed.gpu}
    ways = [f"the {name}'s work by {percent(scale)}" for name, scale in alone.items() if scale is not None]
    if all(needed.both > (scale or 0) + _NOTABLE_CHANGE for scale in alone.values()) or not ways:
        ways.append(f"both by {percent(needed.both)}")
    futile = [name for name, scale in alone.items() if scale is None]
    return f"cut {', or '.join(ways)}." + f" No cut in the {' or '.join(futile)} alone is enough." * bool(
        futile
    )


def advice(explained: "Explanation") -> list[tuple[str, str]]:
    """Labelled lines: the setting, the stage to look at, and what to cut."""
    lines = [("Setting", f"{explained.setting}: latency {ms_text(explained.latency_mean_us)}.")]
    stages = {each.key: each for each in explained.stages}
    lines += [
        ("Then at" if place else "Look at", stage_text(stages[key]))
        for place, key in enumerate(explained.blamed_stages)
    ]
    own, needed = explained.needed_scale_for_setting, explained.needed_scale
    if own and explained.setting_target_miss_rate:
        target = f"its target of {rate_text(explained.setting_target_miss_rate)}"
        if own.both == 1:
            text = f"Its misses are within {target}."
        elif explained.adapts and (own.both or 0) < _FAR_DEEPER * (needed.both or 0):
            text = f"It is over {target}. The policy spends a cut on a later start, so fit it again too."
        else:
            text = f"To meet {target}, {_cut_text(own)}"
        lines.append(("This setting", text))
    goal = (
        f"{1e6 / explained.interval_us:.4g} fps with at most {rate_text(explained.target_miss_rate)} missed"
    )
    if needed.both == 1:
        refit = " Fitting again would trade latency for these misses." * bool(own and own.both != 1)
        lines.append(("Frame rate", f"Offset 0 holds {goal}, with no cut.{refit}"))
    else:
        lines.append(("Frame rate", f"For offset 0 to hold {goal}, {_cut_text(needed)}"))
    return lines


def cause_rows(explained: "Explanation") -> list[list[str]]:
    """A header, then each cause that occurred."""
    rows = [[cause, f"{count:,}", MEANINGS[cause]] for cause, count in explained.causes.items() if count]
    return [["Cause", "Misses", "Meaning"], *rows]


def _without_empty_columns(rows: list[list[str]]) -> list[list[str]]:
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*columns, strict=True)] or rows[:1]


def stage_rows(explained: "Explanation") -> list[list[str]]:
    """A header, then each stage."""
    header = ["Stage", "Mean", "When fitted", "In misses", "Latency saved by 1 ms less, at the same misses"]
    rows = [
        [each.name, *("" if time_us is None else ms_text(time_us) for time_us in times_us)]
        for each in explained.stages
        for times_us in [(each.mean_us, each.fitted_mean_us, each.missed_mean_us, each.latency_saved_us)]
    ]
    return _without_empty_columns([header, *rows])


def rows_text(episode: "Episode") -> str:
    return str(episode.first_row) + f"-{episode.last_row}" * (episode.last_row != episode.first_row)


def episode_rows(explained: "Explanation", count: int) -> list[list[str]]:
    """A header, then so many of the worst episodes."""
    header = ["Capture", "Rows", "From", "Misses", "Lost", "Cause", "Heaviest row", "Its CPU", "Its GPU"]
    rows = [
        [
            printable(each.capture) * (len(explained.captures) > 1),
            rows_text(each),
            "" if each.start_s is None else f"{each.start_s:.3f} s",
            f"{each.misses:,}",
            f"{each.lost_us / 1000:,.1f} ms",
            each.cause,
            str(each.heaviest_row),
            *map(ms_text, (each.cpu_us, each.gpu_us)),
        ]
        for each in explained.worst_episodes[:count]
    ]
    return _without_empty_columns([header, *rows])


def capture_rows(explained: "Explanation") -> list[list[str]]:
    """A header, then each capture if there are several."""
    rows = [
        [
            printable(each.name),
            f"{each.frames:,}",
            rate_text(each.misses / each.frames),
            causes_text(each.causes),
        ]
        for each in explained.captures
        if len(explained.captures) > 1
    ]
    return [["Capture", "Frames", "Missed", "Causes"], *rows]


def footnotes(explained: "Explanation") -> list[str]:
    """On figures in the stages' table that would mislead."""
    notes = []
    if any((each.latency_saved_us or 0) > _SURPRISING_SAVING_US for each in explained.stages):
        notes.append(
            "A millisecond buys more than itself where it mends the few frames that force an early start, "
            "or lets a queue drain. The next one may buy less."
        )
    return notes


def in_words(explained: "Explanation", episodes: int) -> str:
    tables = [cause_rows(explained), capture_rows(explained), stage_rows(explained)]
    parts = [
        wrapped(headline(explained)),
        "\n".join(wrapped(text, label.ljust(_LABEL_WIDTH)) for label, text in advice(explained)),
        *(table(rows) for rows in tables if len(rows) > 1),
    ]
    if shown := min(episodes, total := len(explained.episodes)):
        title = f"The worst {shown} of {total:,} episodes:" if shown < total else "Episodes, from the worst:"
        parts.append(f"{title}\n{table(episode_rows(explained, shown))}")
    notes = [*footnotes(explained), *explained.notes]
    return "\n\n".join(filter(None, [*parts, listed("Notes:", notes)]))
