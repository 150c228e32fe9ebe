"""framepace check"""

import json
from pathlib import Path
from typing import Annotated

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


def check(
    paths: options.CapturesArgument,
    setting: options.SettingOption = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="OLD", help="Compare with an older build's capture, folder or pattern."),
    ] = None,
    miss_rate: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="The target, as 0.001 or 0.1%. Default: the fit's, or 0.1%."),
    ] = None,
    period: Annotated[int | None, typer.Option(help="The period to play. Default: the fit's, or 1.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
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
    """Play a shipped setting on new captures. Exit 0 if they hold its target, and 1 if not."""
    from framepace.checking.documents import write_documents
    from framepace.checking.gate import check_request
    from framepace.explaining.setting import Request

    picked = assignments("--scenario", scenario, "fps=60")
    request = Request.of(setting, policy, picked, study_values(assigned), miss_rate, locals())
    reading = capture_options(stream, column, cpu_ms, gpu_ms, cpu_from)
    checked = check_request(paths, against, request, reading, progress=True)
    write_documents(checked, markdown, junit)
    print(json.dumps(checked.to_dict(), indent=1) if as_json else checked)
    if not checked.passed:
        raise typer.Exit(1)
