"""The steps of a search. Each reads the table of trials and says which rows to add."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from framepace.fitting.baseline import Baseline
from framepace.fitting.entries import Score
from framepace.fitting.families import Family, spread
from framepace.fitting.judging import Reference, current, judge_draws, judge_replays
from framepace.fitting.ranking import PIXEL_TOLERANCE, Goal, Standings, rank
from framepace.fitting.replays import WHOLE
from framepace.fitting.sampling import GROWTH, fresh_seed, next_devices, scan_devices
from framepace.fitting.trials import Bools, Experiment, Request, Step, Trials, try_out
from framepace.kernels.limits import LANES
from framepace.sweeps.simulate.execution import Executor
from framepace.sweeps.study.grid import Grid

_MOST_ROUNDS, _ATTEMPTS = 14, 5
_FEWEST_PROBES, _REPLAY_PROBES, _BRACKETS_A_ROUND = 8, 32, 2
_RUNGS, _STRIDE_GROWTH = (0, 1, 2, 4), 3
_WIDE_INTERVAL = 3  # times the width that independent misses would give
_SHORTEST_FRAME = 0.1  # in intervals


@dataclass(frozen=True, eq=False)
class Search(Experiment):
    """One policy in one game."""

    baseline: Baseline
    goal: Goal

    @property
    def grid(self) -> Grid:
        """That of the first family, with the final run."""
        return self.families[0].grid

    def reference(self, keeps: Callable[[Trials], Bools]) -> Reference:
        reference = self.baseline.reference
        return reference._replace(trials=reference.trials[keeps(reference.trials)])

    def judge(self, keeps: Callable[[Trials], Bools]) -> Standings:
        """The standings by some of the trials."""
        trials, limits = self.trials[keeps(self.trials)], self.baseline.limits
        if self.replays:
            scale = max(self.grid.parameters[key] for key in ("cpu_scale", "gpu_scale"))
            spare_us = scale * sum(each.spare_us for each in self.replays) / len(self.replays)
            return judge_replays(
                self.families, trials, self.reference(keeps), limits, self.goal.target, spare_us
            )
        return judge_draws(self.families, trials, limits)

    @cached_property
    def standings(self) -> Standings:
        return self.judge(is_whole)

    @cached_property
    def winner(self) -> Standings:
        """One row. Where loads are drawn, only a confirmed setting can win."""
        standings = self.standings
        if (self.trials.step == Step.CONFIRM).any():
            standings = self.judge(lambda trials: trials.step == Step.CONFIRM)
        return standings[rank(standings, self.goal)[:1]]

    @property
    def chosen(self) -> tuple[int, int]:
        """The winner's family and position."""
        return int(self.winner.family[0]), int(self.winner.position[0])

    def trials_of(self, family: int, position: int) -> Trials:
        """What a setting's figures come from: its last trial, or one on each whole capture as recorded."""
        own = self.trials.of_setting(family, position)
        confirmed = own[own.step == Step.CONFIRM]
        return own[is_whole(own)] if self.replays else current(confirmed if len(confirmed) else own)

    def score(self, family: int, position: int) -> Score:
        trials = self.trials_of(family, position)
        return trials.score(self.families[family].setting(position), trials.frames)


def is_whole(trials: Trials) -> Bools:
    is_whole: Bools = trials.stretch == WHOLE
    return is_whole


def _is_in_play(search: Search, standings: Standings) -> Bools:
    fewest_pixels = (1 - PIXEL_TOLERANCE) * search.goal.most_pixels
    return standings.is_allowed & ~(standings.pixel_share < fewest_pixels)


def _bar_us(search: Search) -> float:
    """The least latency that is known to meet the target."""
    standings = search.standings
    met = standings.meets(search.goal) & _is_in_play(search, standings)
    return float(standings.latency_us[met].min(initial=math.inf))


def scan(search: Search, period: int) -> list[Request]:
    """The whole range of each family with this longest period, unless its latency has to be too high."""
    is_first = not len(search.trials)
    may_add_pixels = bool(search.grid.scalers) and math.isnan(search.goal.most_pixels)
    bar_us = math.inf if is_first or may_add_pixels else _bar_us(search)
    limit_us = search.baseline.limits.latency_us.max()

    def may_win(family: Family) -> bool:
        least_us = (period - 1 + _SHORTEST_FRAME) * family.machine.interval_us
        return bool(least_us < limit_us and (family.changes_period or least_us < bar_us))

    # Fixed offsets are cheap, and show what a longer period would buy.
    is_cheap = bool(search.replays) and search.grid.parameters["kind"] == "fixed"
    devices = 1 if search.replays else scan_devices(search.grid, search.goal.target)
    return [
        Request(Step.SCAN, index, family.scan_positions(), devices)
        for index, family in enumerate(search.families)
        if family.machine.max_period == period and (is_first or is_cheap or may_win(family))
    ]


class Bracket(NamedTuple):
    """A span of a family that may hold a setting with latency as low as `promise_us`."""

    promise_us: float
    family: int
    first: int
    last: int


def _brackets(family: Family, own: Standings, hopeful: Bools, proven: Bools) -> Iterator[Bracket]:
    """Each edge between pass and fail, and the dip in latency: too little margin makes frames queue."""
    last = len(own) - 1
    lowest = int(np.where(hopeful, own.latency_us, math.inf).argmin())

    def settled_from(row: int, side: int) -> int:
        while hopeful[row] and not proven[row] and 0 <= row + side <= last:
            row += side
        return int(own.position[row])

    for row in range(len(own)):
        sides = [side for side in (-1, 1) if 0 <= row + side <= last]
        if hopeful[row]:
            open_sides = [side for side in sides if not hopeful[row + side]]
            if not open_sides and row != lowest:
                continue
        elif family.changes_period and all(own.high[row] < own.low[row + side] for side in sides):
            open_sides = sides  # changes of period can leave a narrow notch that passes
        else:
            continue
        rise_us = max((own.latency_us[row + side] - own.latency_us[row] for side in sides), default=0)
        is_dip = not open_sides and rise_us > family.step_us
        open_sides = sides if is_dip else open_sides
        gaps = (abs(own.position[row + side] - own.position[row]) - 1 for side in open_sides)
        gain_us = min(max(gaps, default=0) * family.step_us, rise_us if is_dip else math.inf)
        ends = (settled_from(row + side * (side in open_sides), side) for side in (-1, 1))
        yield Bracket(own.latency_us[row] - gain_us, int(own.family[row]), *ends)


def final_devices(search: Search) -> int:
    """Misses that come in bursts, or from a few devices, tell less. A capture tells no more for more runs."""
    trials, run, target = search.trials, search.grid.run, search.goal.target
    if search.grid.parameters["capture"]:
        return 1 if search.replays else run.devices
    near = trials[
        (trials.devices == run.devices) & (trials.miss_rate <= target) & (trials.step < Step.CONFIRM)
    ]
    usual_width = 2 * math.sqrt(target / (run.devices * run.frames))
    return run.devices * (
        GROWTH if (near.miss_rate_high - near.miss_rate > _WIDE_INTERVAL * usual_width).any() else 1
    )


def _is_decided(search: Search) -> bool:
    """Whether the confirmed winner is as good as anything that the search has seen."""
    if not (search.trials.step == Step.CONFIRM).any():
        return False
    if math.isinf(search.winner.rate[0]):
        return not np.isfinite(search.standings.rate).any()
    return bool(search.winner.meets(search.goal)[0] or not search.standings.meets(search.goal).any())


def refine(search: Search) -> list[Request]:
    """Closes in on the most promising brackets with ever more devices, down to a scanline."""
    if _is_decided(search):
        return []
    standings, goal, final = search.standings, search.goal, final_devices(search)
    tried_on = np.ones(len(standings), np.int64) if search.replays else current(search.trials).devices
    in_play = _is_in_play(search, standings)
    proven = standings.meets(goal) & in_play
    hopeful = proven | (in_play & (standings.low <= goal.target) & (tried_on < final))
    brackets = [
        bracket
        for index in np.unique(standings.family)
        if (hopeful & (own := standings.family == index)).any() or search.families[index].changes_period
        for bracket in _brackets(search.families[index], standings[own], hopeful[own], proven[own])
    ]
    devices = int(search.trials.devices.max())
    if hopeful.any():
        devices = next_devices(devices, final)
    elif math.isfinite(standings.rate[best := rank(standings, goal)[0]]):
        beside = standings[np.arange(max(best - 1, 0), min(best + 2, len(standings)))]
        span = beside.position[beside.family == standings.family[best]]
        brackets.append(Bracket(-math.inf, int(standings.family[best]), int(span[0]), int(span[-1])))
    probes = _REPLAY_PROBES if search.replays else max(LANES // devices, _FEWEST_PROBES)
    bar_us, requests = _bar_us(search), dict[int, Request]()
    for bracket in sorted(brackets):
        if bracket.promise_us > bar_us or len(requests) == _BRACKETS_A_ROUND:
            break
        known = standings.position[(standings.family == bracket.family) & (tried_on >= devices)].tolist()
        if positions := sorted(set(spread(bracket.first, bracket.last, probes)).difference(known)):
            requests.setdefault(bracket.family, Request(Step.REFINE, bracket.family, positions, devices))
    return list(requests.values())


def confirm(search: Search, attempt: int) -> list[Request]:
    """The best setting is only just on target, so it meets fresh draws along with a few safer ones."""
    if search.replays or _is_decided(search):
        return []
    standings, devices = search.standings, final_devices(search)
    best = rank(standings, search.goal)[0]
    family, positions = int(standings.family[best]), [int(standings.position[best])]
    may_hang = "gpu_program" in search.grid.parameters
    if standings.meets(search.goal)[best]:
        own = standings[standings.family == family]
        room = int(own.position[np.lexsort((-own.latency_us, own.rate))[0]]) - positions[0]
        strides = (min(rung * _STRIDE_GROWTH**attempt, abs(room)) for rung in _RUNGS)
        positions = sorted({positions[0] + (stride if room > 0 else -stride) for stride in strides})
    elif not may_hang:
        devices = next_devices(int(search.trials.devices.max()), devices)
    # A GPU program must also run on the study's own draws, as its sweep would.
    seeds = [None] * may_hang + [fresh_seed(search.grid.run)]
    return [Request(Step.CONFIRM, family, positions, devices, seed) for seed in seeds]


def advanced(
    searches: Sequence[Search], step: Callable[[Search], list[Request]], executor: Executor, rounds: int = 1
) -> list[Search]:
    """The searches after a step, repeated up to `rounds` times for as long as it asks for more."""
    latest, active = list(searches), list(range(len(searches)))
    for _ in range(rounds):
        wanted = {index: requests for index in active if (requests := step(latest[index]))}
        tables = try_out([(latest[index], requests) for index, requests in wanted.items()], executor)
        for index, trials in zip(active := list(wanted), tables, strict=True):
            latest[index] = replace(latest[index], trials=trials)
    return latest


def with_most_pixels(searches: Sequence[Search]) -> list[Search]:
    """Tells each search the most pixels with which any policy holds the target in its game."""
    most: dict[Baseline, float] = {}
    for each in searches:
        on_target = each.standings.pixel_share[
            each.standings.is_allowed & (each.standings.rate <= each.goal.target)
        ]
        most[each.baseline] = np.fmax.reduce(on_target, initial=most.get(each.baseline, math.nan))
    return [replace(each, goal=replace(each.goal, most_pixels=most[each.baseline])) for each in searches]


def decided(searches: Sequence[Search], executor: Executor) -> list[Search]:
    """Runs each search to its winner. It moves on from a setting that fails its confirmation."""
    searches = list(searches)
    for period in sorted({family.machine.max_period for each in searches for family in each.families}):
        searches = advanced(searches, partial(scan, period=period), executor)
    if any(each.grid.scalers and math.isnan(each.goal.most_pixels) for each in searches):
        searches = with_most_pixels(searches)
    for attempt in range(_ATTEMPTS if any(not each.replays for each in searches) else 1):
        searches = advanced(searches, refine, executor, _MOST_ROUNDS)
        searches = advanced(searches, partial(confirm, attempt=attempt), executor)
    return searches
