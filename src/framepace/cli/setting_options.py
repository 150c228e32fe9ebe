"""The options with which `check` and `explain` name a setting."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

_in_setting = partial(typer.Option, rich_help_panel="Picking or changing the setting")

CapturesArgument = Annotated[
    list[Path], typer.Argument(metavar="CAPTURE...", help="Captures, or a folder or pattern of them.")
]
SettingOption = Annotated[
    Path | None,
    typer.Option(
        "--setting", metavar="FIT", help="A fit's folder or JSON file, with its frame rate and target."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
PolicyOption = Annotated[
    str | None,
    _in_setting(metavar="NAME", help="One of the fit's policies. With no fit, a kind or FILE.py:NAME."),
]
SetOption = Annotated[
    list[str] | None, _in_setting("--set", metavar="KEY=VALUE", help="A study key, such as offset_us=4000.")
]
ScenarioOption = Annotated[
    list[str] | None, _in_setting(metavar="KEY=VALUE", help="Pick one of the fit's scenarios.")
]
FpsOption = Annotated[float | None, _in_setting(help="The frame rate to hold. Default: the fit's, or 60.")]
RefreshOption = Annotated[float | None, _in_setting(help="Default: 60, or 120 where the fps needs it.")]
VrrOption = Annotated[float | None, _in_setting(help="Use variable refresh, down to this rate.")]
FlipLeadOption = Annotated[int | None, _in_setting(help="How long before a flip the display needs a frame.")]
PixelShareOption = Annotated[
    float | None, _in_setting(help="Use dynamic resolution, down to this share of the pixels.")
]
CpuScaleOption = Annotated[float | None, _in_setting(help="Multiply CPU times, for other hardware.")]
GpuScaleOption = Annotated[float | None, _in_setting(help="Multiply GPU times, for other hardware.")]
