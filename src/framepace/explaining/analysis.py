"""From captures and a setting to an Explanation."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from framepace.explaining.causes import Misses, counted, stage_key, stages_of
from framepace.explaining.cuts import LOADS, latency_saver, needed_scale
from framepace.explaining.playing import Played
from framepace.explaining.reading import GivenCaptures, labelled_captures, notes_on_captures
from framepace.explaining.results import ExplainedCapture, Explanation, NeededScale
from framepace.explaining.setting import (
    Request,
    Setting,
    setting_of,
    shipped_setting,
    spelled_out_setting,
)
from framepace.fitting import Fit, Recommendation
from framepace.fitting.baseline import baseline_period
from framepace.fitting.options import DEFAULT_MAX_PERIOD, DEFAULT_TARGET
from framepace.fitting.saved import LOAD_SCALES
from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import Capture, CaptureOptions
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.run.progress import progress_bar
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.study import Study
from framepace.sweeps.study.workload import Workload

_LONG_WORK_FRAMES = 100_000


def _kept_recordings(fit: Fit, chosen: Recommendation) -> list[Recording]:
    """The captures behind a recommendation. There are none for drawn loads, or beside a lone JSON file."""
    try:
        kept = [each for each in values_of(fit.study.workload.capture) if each]
    except InputError:
        return []
    return [each for each in kept if str(each) == chosen.scenario.get("capture", str(each))]


def as_fitted(setting: Setting, plays: Sequence[Played]) -> list[Played]:
    """The setting on the fit's earlier captures of the same levels, known by name or as its only one."""
    names = [str(each.recording) for each in plays]
    kept = _kept_recordings(setting.fit, setting.fitted) if setting.fit and setting.fitted else []
    named = [each for name in names for each in kept if str(each) == name]
    recordings = named if len(named) == len(names) else kept if len(kept) == len(names) == 1 else []
    grid = setting.grid.with_values(**setting.fitted_scales)
    are_the_same = [each.digest for each in recordings] == [each.recording.digest for each in plays]
    return [] if are_the_same and grid == setting.grid else [Played.of(grid, each) for each in recordings]


def _at_baseline_period(setting: Setting, recordings: Sequence[Recording]) -> Setting:
    periods = range(1, DEFAULT_MAX_PERIOD + 1)
    rates = [
        [Played.of(setting.at_fixed_offset(period), each).missed.mean() for each in recordings]
        for period in periods
    ]
    return setting.changed({"period": baseline_period(periods, np.array(rates))})


def _needed_scales(
    grid: Grid, recordings: Sequence[Recording], target: float, advance: Callable[[int], None]
) -> NeededScale:
    scales = {}
    for load, keys in LOADS.items():
        scales[load] = needed_scale(grid, recordings, keys, target)
        advance(1)
    return NeededScale(**scales)


def _bounded_stages(capture: Capture) -> list[str]:
    if capture.best_case_us is None:
        return []
    return [
        stage_key(int(each)) for each in np.flatnonzero((capture.best_case_us < capture.loads_us).any(axis=0))
    ]


def _given_target(fit: Fit | None) -> float | None:
    """A default target only says what the game missed when it was fitted, which is no goal for a cut."""
    return None if fit is None else fit.options.miss_rate if fit.options else fit.target_miss_rate


def _explained(
    captures: Mapping[str, Capture], setting: Setting, miss_rate: float | None, progress: bool
) -> Explanation:
    plays = {name: Played.of(setting.grid, Recording.of(each, name)) for name, each in captures.items()}
    misses = {name: Misses(each, setting) for name, each in plays.items()}
    frames = [each.frames for each in plays.values()]
    stages, blamed = stages_of(list(misses.values()), as_fitted(setting, list(plays.values())))
    bounded = {key for each in captures.values() for key in _bounded_stages(each)}
    stages = [each.model_copy(update={"is_bound": each.key in bounded}) for each in stages]
    target = miss_rate or _given_target(setting.fit) or DEFAULT_TARGET
    own_target = miss_rate or (setting.fit.target_miss_rate if setting.fit else target)
    is_paced = bool(setting.machine.policy or setting.keys.settings.get("offset_us"))
    # The worst first, since a search goes no further than the first capture that fails.
    recordings = [each.recording for each in sorted(plays.values(), key=lambda each: -each.rate)]

    has_own_goal = is_paced or own_target != target
    steps = len(LOADS) * (1 + has_own_goal) + len(stages) + 1
    with progress_bar(steps, 0, progress and sum(frames) >= _LONG_WORK_FRAMES, "Explaining") as advance:
        needed = _needed_scales(
            setting.at_fixed_offset(setting.machine.max_period), recordings, target, advance
        )
        own_needed = _needed_scales(setting.grid, recordings, own_target, advance) if has_own_goal else None
        saved_us, keys = (
            latency_saver(setting, recordings, own_target),
            list(map(stage_key, range(len(STAGE_KEYS)))),
        )
        advance(1)
        for place, stage in enumerate(stages):
            stages[place] = stage.model_copy(update={"latency_saved_us": saved_us(keys.index(stage.key))})
            advance(1)

    def mean(figure: Callable[[Played], float]) -> float:
        return float(np.average([figure(each) for each in plays.values()], weights=frames))

    causes = np.concatenate([each.causes for each in misses.values()])
    explanation = Explanation(
        setting=setting.text,
        policy=setting.grid.name,
        settings=setting.keys.settings,
        scaling=setting.keys.scaling,
        interval_us=setting.machine.interval_us,
        variable_refresh=setting.machine.longest_wait_us > 0,
        adapts=setting.machine.policy is not None,
        frames=sum(frames),
        misses=len(causes),
        miss_rate=len(causes) / sum(frames),
        behind_rate=mean(lambda each: each.behind.mean()),
        latency_mean_us=mean(lambda each: each.column("latency_us").mean()),
        achieved_fps=1 / mean(lambda each: 1 / each.achieved_fps),
        causes=counted(causes),
        target_miss_rate=target,
        needed_scale=needed,
        setting_target_miss_rate=own_target if has_own_goal else None,
        needed_scale_for_setting=own_needed,
        stages=stages,
        blamed_stages=[each.key for each in blamed],
        captures=[
            ExplainedCapture(
                name=name,
                frames=each.played.frames,
                misses=len(each.frames),
                achieved_fps=each.played.achieved_fps,
                causes=counted(each.causes),
            )
            for name, each in misses.items()
        ],
        episodes=[
            episode for name, each in misses.items() for episode in each.episodes(name, captures[name])
        ],
        notes=[*setting.notes, *notes_on_captures(captures, setting)],
    )
    explanation._plays = {name: (captures[name], each) for name, each in plays.items()}
    return explanation


def explain_request(
    given: GivenCaptures, request: Request, reading: CaptureOptions, progress: bool
) -> Explanation:
    """`explain`, with its options gathered."""
    setting = shipped_setting(request)
    captures = labelled_captures(given, reading, setting)
    if setting is None:
        setting = spelled_out_setting(request, list(captures.values()))
        if not request.changes.keys() & {"period", "frame.period", "max_period"}:
            setting = _at_baseline_period(setting, [Recording.of(each) for each in captures.values()])
    return _explained(captures, setting, request.miss_rate, progress)


def _adds_to_its_captures(study: Study) -> bool:
    """Whether some loads are drawn or replaced, so that the capture alone is not what was fitted."""
    own = {*LOAD_SCALES, "capture", "stream", "columns", "replay", "block_frames"}
    unchanged = dict(Workload())
    return bool(study.gpu) or any(value != unchanged[key] for key, value in study.workload if key not in own)


def explanation_of(
    fit: Fit, recommendation: Recommendation | None = None, captures: Sequence[Capture] = ()
) -> Explanation | None:
    """Explains a fit's setting on the captures that it was fitted on.

    Parameters
    ----------
    fit, recommendation
        The fit, and one of its entries: by default the best.
    captures
        The fit's captures as they were read. A saved fit keeps only their loads, so without these an
        episode's rows count the kept frames from 1, and it has no times.

    Returns
    -------
    Explanation or None
        None where the loads were drawn or changed, the captures are not at hand, or the entry has no setting.
    """
    chosen = recommendation or fit.best
    if not (chosen.settings and (recordings := _kept_recordings(fit, chosen))):
        return None
    if _adds_to_its_captures(fit.study):
        return None
    read = {Recording.of(each).digest: each for each in captures}
    kept = {
        str(each): read.get(each.digest)
        or Capture(Path(str(each)), "kept", each.loads_us, {}, render_thread=each.render_thread)
        for each in recordings
    }
    return _explained(kept, setting_of(fit, chosen), None, progress=False)
