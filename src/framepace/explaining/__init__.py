"""Says why frames missed under one setting, and what to cut (docs/explain.md)."""

from collections.abc import Mapping
from os import PathLike

from framepace.explaining.analysis import explain_request, explanation_of
from framepace.explaining.reading import GivenCaptures
from framepace.explaining.results import Episode, Explanation, NeededScale, Stage
from framepace.explaining.setting import GivenFit, Request
from framepace.kernels.policies.policy import PolicyFunction
from framepace.sweeps.captures import CaptureOptions

__all__ = ["Episode", "Explanation", "NeededScale", "Stage", "explain", "explanation_of"]


def explain(
    captures: GivenCaptures,
    *,
    setting: GivenFit | None = None,
    period: int | None = None,
    miss_rate: float | str | None = None,
    policy: str | PolicyFunction | None = None,
    set: Mapping[str, object] | None = None,
    scenario: Mapping[str, object] | None = None,
    fps: float | None = None,
    refresh_hz: float | None = None,
    vrr_min_hz: float | None = None,
    flip_lead_us: int | None = None,
    min_pixel_share: float | None = None,
    cpu_scale: float | None = None,
    gpu_scale: float | None = None,
    stream: str | None = None,
    columns: Mapping[str, str] | None = None,
    cpu_ms: float | None = None,
    gpu_ms: float | None = None,
    cpu_from: str | PathLike[str] | None = None,
    progress: bool = False,
) -> Explanation:
    """Gives each missed frame a cause, and finds the cut in the load that would hold the frame rate.

    Parameters
    ----------
    captures
        A capture, or a list, folder or pattern of them.
    setting
        A `Fit`, or its folder or JSON file. Without one, the baseline is played.
    period
        The period to play, in place of the baseline's or the fit's.
    miss_rate
        The target of the cuts, as 0.001 or "0.1%". By default the one that the fit was given, or 0.1 %.
    policy
        One of the fit's policies, in place of its best. With no fit, a kind, "file.py:name" or a function.
    scenario
        The scenario's values by key, where the fit has several.
    set
        Study keys to change, such as ``{"offset_us": 4000}``.
    fps
        The frame rate to aim for.
    refresh_hz
        The display's refresh rate.
    vrr_min_hz
        The slowest rate of a variable-refresh display. Giving it turns variable refresh on.
    flip_lead_us
        How long before a flip the display needs the frame.
    min_pixel_share
        Turns dynamic resolution on, down to this share of the pixels.
    cpu_scale
        Multiplies the CPU's loads, to stand for other hardware. 1.3 is 30 % slower.
    gpu_scale
        Multiplies the GPU's loads.
    stream
        As for `read_capture`. By default the fit's.
    columns
        As for `read_capture`. By default the fit's.
    cpu_ms
        As for `read_capture`.
    gpu_ms
        As for `read_capture`.
    cpu_from
        As for `read_capture`.
    progress
        Whether long work shows a bar on stderr.

    Returns
    -------
    Explanation
        `plots.worst_episode` draws its timeline.
    """
    request = Request.of(setting, policy, scenario, set, miss_rate, locals())
    reading = CaptureOptions(stream, columns, cpu_ms, gpu_ms, cpu_from)
    return explain_request(captures, request, reading, progress)
