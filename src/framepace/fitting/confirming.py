"""Runs each contest to a winner that holds on draws which had no part in choosing it."""

from collections.abc import Sequence

from framepace.fitting.contests import Contest, Probe, try_out
from framepace.fitting.effort import is_in_order, next_devices
from framepace.fitting.search import refine, scan
from framepace.sweeps.simulate.execution import Executor

_ATTEMPTS = 5
_RUNGS = (0, 1, 2, 4)
_STRIDE_GROWTH = 3


def fresh_seed(contest: Contest) -> int:
    """The search uses the study's seed, and confirmation the next one."""
    return (contest.grid.run.seed + 1) % 2**63


def _ladder(contest: Contest, attempt: int) -> Probe:
    """The search's winner is only just on target, so a few safer settings are tried with it."""
    best, run = contest.best(), contest.grid.run
    branch, positions = best.branch, [best.position]
    if best.high > contest.target:
        may_hang = "gpu_program" in contest.grid.parameters
        devices = run.devices if may_hang else next_devices(contest.devices, run)
        return Probe(branch, positions, devices, fresh_seed(contest))
    if not is_in_order(contest.grid) or run.devices > 1:
        safest = min(branch.points.values(), key=lambda point: (point.rate, -point.latency_us))
        room, side = abs(safest.position - best.position), 1 if safest.position > best.position else -1
        positions = sorted(
            {best.position + side * min(rung * _STRIDE_GROWTH**attempt, room) for rung in _RUNGS}
        )
    for position in range(positions[0], positions[-1] + 1):
        branch.points.pop(position, None)
    return Probe(branch, positions, run.devices, fresh_seed(contest))


def _without_hangs(ladders: list[Probe], executor: Executor) -> list[Probe]:
    """A GPU program's rungs must also run on the study's own draws, as its sweep would run them."""
    own = [
        each._replace(seed=each.branch.grid.run.seed)
        for each in ladders
        if "gpu_program" in each.branch.grid.parameters
    ]
    kept = {}
    for probe, rungs in zip(own, try_out(own, executor), strict=True):
        running = [rung.position for rung in rungs if not rung.outcome.hang_rate]
        kept[probe.branch] = {"positions": running} if running else {"seed": probe.seed}
    return [each._replace(**kept.get(each.branch, {})) for each in ladders]


def decide(contests: Sequence[Contest], executor: Executor) -> None:
    """Sets each contest's winner. Points that fail keep their new figures, so the search moves on."""
    scan(contests, executor)
    for attempt in range(_ATTEMPTS):
        refine(contests, executor)
        ladders = [_ladder(contest, attempt) for contest in contests]
        ladders = _without_hangs(ladders, executor)
        for contest, rungs in zip(contests, try_out(ladders, executor), strict=True):
            contest.winner = contest.best(rungs)
        contests = [contest for contest in contests if _has_better(contest)]


def _has_better(contest: Contest) -> bool:
    winner, best = contest.winner, contest.best()
    if winner.verdict(contest.target) == "hangs":
        return best.verdict(contest.target) != "hangs"
    return best.high <= contest.target < winner.high
