"""Scans each branch's whole range, then closes in on its most promising edge or dip with ever more frames."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from framepace.fitting.contests import Branch, Contest, Point, Probe, try_out
from framepace.fitting.effort import GROWTH, next_devices, probes
from framepace.sweeps.simulate.execution import Executor

_SCAN_POINTS, _MOST_LISTED_POINTS = 32, 96
_MOST_ROUNDS = 14
_AMPLY_MET = 0.1  # of the target: longer periods are then of no interest, even to the frontier
_WIDE_INTERVAL = 3  # times the width that independent misses would give


class Window(NamedTuple):
    """A span of a branch that may hold a setting with latency as low as `promise_us`."""

    promise_us: float
    branch: Branch
    first: int
    last: int


def _spread(first: int, last: int, count: int) -> list[int]:
    return sorted(set(np.rint(np.linspace(first, last, count)).astype(int).tolist()))


def _scan_probe(contest: Contest, branch: Branch) -> Probe:
    even = _spread(0, len(branch.knob.values) - 1, max(_SCAN_POINTS, probes(contest.devices)))
    listed = branch.listed[:: max(math.ceil(len(branch.listed) / _MOST_LISTED_POINTS), 1)]
    return Probe(branch, sorted({*even, *listed}), contest.devices, contest.grid.run.seed)


def scan(contests: Sequence[Contest], executor: Executor) -> None:
    """Takes periods in turn, since no latency at period P is under P - 1 intervals."""
    for period in sorted({branch.machine.period for contest in contests for branch in contest.branches}):
        wanted = []
        for contest in contests:
            ample = contest.target * _AMPLY_MET
            met = [
                point for point in contest.points() if point.high <= contest.target and point.rate <= ample
            ]
            bar_us = min((point.latency_us for point in met), default=math.inf)
            wanted += [
                _scan_probe(contest, branch)
                for branch in contest.branches
                if branch.machine.period == period and (period - 1) * branch.machine.interval_us < bar_us
            ]
        try_out(wanted, executor)


def _is_hopeful(point: Point, contest: Contest) -> bool:
    """More frames could still show that it meets the target, if they have not already."""
    return (point.high if point.devices >= contest.grid.run.devices else point.low) <= contest.target


def _windows(contest: Contest, branch: Branch) -> Iterator[Window]:
    points = sorted(branch.points.values(), key=lambda point: point.position)
    hopeful = [_is_hopeful(point, contest) for point in points]
    if not any(hopeful):
        return
    step_us = branch.knob.step_us
    lowest = min(
        (index for index, hope in enumerate(hopeful) if hope), key=lambda index: points[index].latency_us
    )

    def reach(index: int, side: int) -> int:
        """The position of the nearest point that is settled one way or the other."""
        while hopeful[index] and points[index].high > contest.target and 0 <= index + side < len(points):
            index += side
        return points[index].position

    for index, point in enumerate(points):
        sides = [side for side in (-1, 1) if 0 <= index + side < len(points)]
        edges = [side for side in sides if not hopeful[index + side]]
        if not hopeful[index] or not (edges or index == lowest):
            continue
        # Latency need not fall all the way to the edge: too little margin makes frames queue.
        rises_us = {side: points[index + side].latency_us - point.latency_us for side in sides}
        dips = index == lowest and not edges and max(rises_us.values(), default=0) > step_us
        open_sides = sides if dips else edges
        gaps = [abs(points[index + side].position - point.position) - 1 for side in open_sides]
        gain_us = max(gaps, default=0) * step_us
        yield Window(
            point.latency_us - (min(gain_us, max(rises_us.values())) if dips else gain_us),
            branch,
            *(reach(index + side * (side in open_sides), side) for side in (-1, 1)),
        )


def _around(point: Point) -> Window:
    positions = point.branch.points
    first = max((each for each in positions if each < point.position), default=point.position)
    last = min((each for each in positions if each > point.position), default=point.position)
    return Window(point.latency_us, point.branch, first, last)


def _probe(contest: Contest, window: Window) -> Probe:
    """Tries the window afresh. Its points from rounds with fewer frames give way."""
    points = window.branch.points
    for position, point in list(points.items()):
        if window.first <= position <= window.last and point.devices < contest.devices:
            del points[position]
    positions = [
        each for each in _spread(window.first, window.last, probes(contest.devices)) if each not in points
    ]
    return Probe(window.branch, positions, contest.devices, contest.grid.run.seed)


def _spend_more_if_bursty(contest: Contest, best: Point) -> None:
    """Misses that come in bursts tell less. A capture's interval is set by its length, whatever is spent."""
    run = contest.grid.run
    usual_width = 2 * contest.target / math.sqrt(contest.planned_misses)
    if (
        best.devices >= run.devices
        and not contest.grid.parameters["capture"]
        and (
            best.high - best.rate > _WIDE_INTERVAL * usual_width
            and best.rate <= contest.target
            and not contest.extended
        )
    ):
        contest.grid, contest.extended = contest.grid.with_run(devices=GROWTH * run.devices), True


def _next_probes(contest: Contest) -> list[Probe]:
    best = contest.best()
    _spend_more_if_bursty(contest, best)
    bar_us = best.latency_us if best.high <= contest.target else math.inf
    windows = [window for branch in contest.branches for window in _windows(contest, branch)]
    if windows:
        contest.devices = next_devices(contest.devices, contest.grid.run)
    elif math.isfinite(best.rate):
        windows = [_around(best)]
    wanted: dict[Branch, Probe] = {}
    for window in sorted(windows, key=lambda window: window.promise_us):
        if window.promise_us > bar_us or len(wanted) == probes(contest.devices) // 4:
            break
        if window.branch not in wanted and (probe := _probe(contest, window)).positions:
            wanted[window.branch] = probe
    return list(wanted.values())


def refine(contests: Sequence[Contest], executor: Executor) -> None:
    """Ends when each contest's best point lies a scanline from one that is worse."""
    for _ in range(_MOST_ROUNDS):
        wanted = {contest: each for contest in contests if (each := _next_probes(contest))}
        try_out([probe for each in wanted.values() for probe in each], executor)
        contests = list(wanted)
