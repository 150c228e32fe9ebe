"""From a source to a Fit: decides what to search, runs it, and gathers the answers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from framepace.fitting.answers import entry, trials_table
from framepace.fitting.entries import Recommendation
from framepace.fitting.families import Family, combinations, count_of, scenario_axes
from framepace.fitting.formulas import formulas_of
from framepace.fitting.notes import about_captures
from framepace.fitting.options import CHANGED_KEYS, DEFAULT_TARGET, Options, target_of
from framepace.fitting.racing import raced
from framepace.fitting.ranking import Goal, Standings, rank
from framepace.fitting.result import Fit
from framepace.fitting.search import Search
from framepace.fitting.sources import Given, Reader, Source, opened, source_of
from framepace.fitting.swept import best_cells, thinned, unfinished_cells
from framepace.fitting.wording import bound_text
from framepace.kernels.policies.policy import PolicyFunction
from framepace.sweeps.captures import read_capture
from framepace.sweeps.run.sweeping import check_policies
from framepace.sweeps.simulate.execution import Executor, run_on_threads
from framepace.sweeps.store.provenance import provenance
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.parameters import Parameters

MAX_RECOMMENDATIONS = 20_000


def _read_off(
    source: Source, grids: Sequence[Grid], options: Options, executor: Executor
) -> list[Recommendation]:
    """The sweep's own best cells, by scenario and then merit."""
    goal, entries, standings, places = Goal(options.miss_rate or DEFAULT_TARGET), [], [], []
    for grid in grids:
        scenarios = scenario_axes(grid)
        numbers = {repr(each): number for number, each in enumerate(combinations(scenarios))}
        for cell, measured, standing in best_cells(grid, source.cells_of(grid.name), options, executor):
            scenario = {key: cell[key] for key in scenarios}
            choices = {key: value for key, value in cell.items() if key not in scenario}
            family = Family(grid.with_values(**cell), choices, None, np.zeros(1))
            entries.append(
                entry(family, scenario, measured.score(family.setting(0)), standing.verdict(0, goal))
            )
            standings.append(standing)
            places.append(numbers[repr(scenario)])
    return [
        entries[row]
        for row in sorted(rank(Standings.joined(standings), goal, np.array(places)), key=places.__getitem__)
    ]


def fit_source(
    source: Source, options: Options, executor: Executor = run_on_threads, progress: bool = False
) -> Fit:
    """`fit`, for a source that is ready."""
    check_policies(source.study)
    whole, rate = list(source.grids().values()), options.miss_rate or DEFAULT_TARGET
    grids = [thinned(grid, max(MAX_RECOMMENDATIONS // len(whole), 1)) for grid in whole]
    notes = []
    scenarios, all_scenarios = (count_of(scenario_axes(each[0])) for each in (grids, whole))
    if scenarios < all_scenarios:
        notes.append(f"{scenarios:,} of the {all_scenarios:,} scenarios were fitted, evenly spaced.")
    if left := sum(
        unfinished_cells(each, tree) for each in grids if (tree := source.cells_of(each.name)) is not None
    ):
        notes.append(f"{left:,} of the sweep's cells are unfinished, and none of those was used.")
    notes += [
        f"Since this was saved, {each}. These figures are of today's."
        for each in source.changed_rules.values()
    ]
    searches: list[Search] = []
    if source.is_capture or scenarios * len(grids) <= options.max_searches:
        entries, searches = raced(source, grids, options, executor, progress)
    else:
        entries = _read_off(source, grids, options, executor)
        notes.append(
            "These are the sweep's own best cells, neither refined nor confirmed on fresh draws. To search "
            f"every scenario, run fit with --max-searches {scenarios * len(grids)}."
        )
    capture, capture_notes = about_captures(source, rate, entries[0].holds_frame_rate)
    recipe = next((each.missing_measurement for each in source.captures if each.missing_measurement), None)
    fitted = Fit(
        target_miss_rate=max((each.baseline.targets.max() for each in searches), default=rate),
        recommendations=entries,
        formulas=formulas_of(entries),
        capture=capture,
        notes=[*filter(None, [bound_text(entries[0], recipe)]), *capture_notes, *notes],
        options=options,
        read_with=source.read_with,
        provenance=provenance(source.study),
    )
    fitted._study, fitted._trials = source.study, partial(trials_table, searches)
    return fitted


def prepared(
    given: Given,
    arguments: Parameters,
    policies: Sequence[str | PolicyFunction],
    read: Reader = read_capture,
) -> tuple[Source, Options]:
    """Checks the options among `arguments`, then reads the source. An earlier fit lends its own options."""
    asked, changes = ({key: arguments[key] for key in keys} for keys in (Options.model_fields, CHANGED_KEYS))
    rate, periods = asked["miss_rate"], asked["period"]
    asked["miss_rate"] = None if rate is None else target_of(rate)
    asked["period"] = None if periods is None else sorted(set(np.ravel(periods).tolist()))
    options = Options().changed(**asked)
    if isinstance(given := opened(given), Fit):
        options = (given.options or Options(miss_rate=given.target_miss_rate)).changed(**asked)
    return source_of(given, options, changes, policies, read), options


def fit(
    source: Given,
    *,
    miss_rate: float | str | None = None,
    fps: float | None = None,
    refresh_hz: float | None = None,
    resolution: str | None = None,
    vrr_min_hz: float | None = None,
    flip_lead_us: int | None = None,
    min_pixel_share: float | None = None,
    period: int | Sequence[int] | None = None,
    current_period: int | None = None,
    max_period: int | None = None,
    max_latency_ms: float | None = None,
    cpu_scale: float | None = None,
    gpu_scale: float | None = None,
    policies: Sequence[str | PolicyFunction] | str | None = None,
    max_searches: int | None = None,
    executor: Executor = run_on_threads,
    progress: bool = False,
) -> Fit:
    """Finds, for each scenario and policy, the setting with the least latency that holds a miss-rate target.

    Parameters
    ----------
    source
        A capture, or a list, folder or pattern of captures that are to share one setting. Or a study, a
        result folder or a sweep's tree, fitted with its own policies and periods. Or a `Fit`, to make again.
    miss_rate
        The target, as 0.001 or "0.1%". By default the baseline's plus 0.1 points, or 0.1 % for a study.
    fps
        The frame rate to aim for.
    refresh_hz
        The display's refresh rate.
    resolution
        The display's resolution, such as "1440p", which sets the scanlines that offsets are rounded to.
    vrr_min_hz
        The slowest rate of a variable-refresh display. Giving it turns variable refresh on.
    flip_lead_us
        How long before a flip the display needs the frame.
    cpu_scale
        Multiplies the CPU's loads, to stand for other hardware. 1.3 is 30 % slower.
    gpu_scale
        Multiplies the GPU's loads.
    min_pixel_share
        Turns dynamic resolution on, down to this share of the pixels.
    period
        The only periods to try.
    max_period
        The longest period to try. On a capture it is 3 by default.
    current_period
        The baseline's period. By default, the shortest that misses about as few frames as period 3.
    max_latency_ms
        No setting with a higher mean latency meets the target.
    policies
        Fit only these. On a capture, "file.py:name" or a function adds your own.
    max_searches
        With more scenarios times policies (300), the answers are the sweep's own best cells.
    executor
        What runs the simulations. By default, a thread for each core.
    progress
        Whether long work shows a bar on stderr.

    Returns
    -------
    Fit
    """
    names = [policies] if isinstance(policies, str) else list(policies or ())
    return fit_source(*prepared(source, locals(), names), executor, progress)
