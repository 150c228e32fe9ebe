"""framepace explain"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framepace.cli import setting_options as options
from framepace.cli.assignments import assignments, study_values
from framepace.cli.capture_options import (
    ColumnOption,
    CpuFromOption,
    CpuMsOption,
    GpuMsOption,
    StreamOption,
    capture_options,
)
from framepace.sweeps.base.files import write_file

if TYPE_CHECKING:
    from framepace.explaining import Explanation


def _draw(explained: "Explanation", path: Path) -> None:
    from framepace.plots.episodes import worst_episode
    from framepace.plots.saving import PICTURE, picture_of

    write_file(path, picture_of(worst_episode(explained), path.suffix or path.name), PICTURE)


def explain(
    paths: options.CapturesArgument,
    setting: options.SettingOption = None,
    period: Annotated[
        int | None, typer.Option(help="The period to play. Default: the fit's, or the baseline's.")
    ] = None,
    miss_rate: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="The target of the cuts, as 0.001 or 0.1%. Default: 0.1%."),
    ] = None,
    episodes: Annotated[int, typer.Option(min=0, help="How many of the worst episodes to print.")] = 5,
    timeline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the worst episode in this PNG, SVG or PDF file.")
    ] = None,
    as_json: options.JsonOption = False,
    policy: options.PolicyOption = None,
    assigned: options.SetOption = None,
    scenario: options.ScenarioOption = None,
    fps: options.FpsOption = None,
    refresh_hz: options.RefreshOption = None,
    vrr_min_hz: options.VrrOption = None,
    flip_lead_us: options.FlipLeadOption = None,
    min_pixel_share: options.PixelShareOption = None,
    cpu_scale: options.CpuScaleOption = None,
    gpu_scale: options.GpuScaleOption = None,
    stream: StreamOption = None,
    column: ColumnOption = None,
    cpu_ms: CpuMsOption = None,
    gpu_ms: GpuMsOption = None,
    cpu_from: CpuFromOption = None,
) -> None:
    """Say why frames missed, and what to cut. With no setting, play the game as it is today."""
    from framepace.explaining.analysis import explain_request
    from framepace.explaining.setting import Request

    picked = assignments("--scenario", scenario, "fps=60")
    request = Request.of(setting, policy, picked, study_values(assigned), miss_rate, locals())
    reading = capture_options(stream, column, cpu_ms, gpu_ms, cpu_from)
    explained = explain_request(paths, request, reading, progress=True)
    if timeline:
        _draw(explained, timeline)
    print(json.dumps(explained.to_dict(), indent=1) if as_json else explained.in_words(episodes))
    if timeline:
        print(f"\nTimeline: {timeline}", file=sys.stderr if as_json else sys.stdout)
