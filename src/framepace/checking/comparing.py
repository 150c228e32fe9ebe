"""Two builds under one setting."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from framepace.checking.confidence_intervals import Count, mean_change, rate_change
from framepace.checking.results import Change, Comparison
from framepace.explaining.causes import stage_key, stage_names
from framepace.explaining.playing import Played
from framepace.fitting.trials import Bools, Floats, Ints
from framepace.kernels.limits import FULL_SHARE


def joined(plays: Sequence[Played], figure: Callable[[Played], Floats | Ints | Bools]) -> Floats:
    """A figure of each frame, over several captures."""
    return np.concatenate([figure(each) for each in plays], dtype=float)


def _change(name: str, old: Floats, new: Floats, interval: tuple[float, float]) -> Change:
    return Change(
        name=name,
        old=old.mean(),
        new=new.mean(),
        change=new.mean() - old.mean(),
        interval=interval,
        direction="up" if interval[0] > 0 else "down" if interval[1] < 0 else "unclear",
    )


def _compared(old: Sequence[Played], new: Sequence[Played], target: float) -> Comparison:
    def both(figure: Callable[[Played], Floats | Ints | Bools]) -> tuple[Floats, Floats]:
        return joined(old, figure), joined(new, figure)

    loads_us = both(lambda each: each.column("loads_us"))
    means = {"latency_mean_us": ("Latency", both(lambda each: each.column("latency_us")))}
    for index, name in stage_names(loads_us[0].mean(axis=0) + loads_us[1].mean(axis=0)).items():
        means[f"{stage_key(index)}_us"] = name, (loads_us[0][:, index], loads_us[1][:, index])
    if new[0].grid.scalers:
        means["pixel_share_mean"] = "Pixels", both(lambda each: each.column("pixel_share") / FULL_SHARE)
    missed = both(lambda each: each.missed)
    counts = (Count.of(each, new[0].fps, target) for each in missed)
    changes = {"miss_rate": _change("Missed", *missed, rate_change(*counts))}
    changes |= {key: _change(name, *values, mean_change(*values)) for key, (name, values) in means.items()}
    names = (str(each[0].recording) if len(each) == 1 else f"all {len(each)} captures" for each in (old, new))
    return Comparison(old=next(names), new=next(names), changes=changes)


def comparisons(
    old: Mapping[str, Played], new: Mapping[str, Played], target: float
) -> tuple[list[Comparison], list[str]]:
    """Captures are paired by name, and then pooled. The second list holds any note."""
    if not (shared := [name for name in new if name in old]):
        note = "The two builds' files share no name, so all of one is compared with all of the other."
        return [_compared(list(old.values()), list(new.values()), target)], [note] * (len(old) + len(new) > 2)
    unpaired = ", ".join(name for name in (*new, *old) if name not in shared)
    notes = [f"Only one of the builds has these, so they are not compared: {unpaired}."] * bool(unpaired)
    groups = [[name] for name in shared] + [shared] * (len(shared) > 1)
    return [
        _compared([old[each] for each in group], [new[each] for each in group], target) for group in groups
    ], notes
