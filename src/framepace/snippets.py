"""The C++ calls that put a setting into a game. They hold none of the user's own text."""

from collections.abc import Mapping

from framepace.kernels.policies.catalogue import KINDS
from framepace.kernels.policies.policy import outline

Settings = Mapping[str, bool | int | float | str]

# The rates whose constants Microsoft's public samples pass to SetFrameIntervalX.
NAMED_RATES_HZ = (24, 30, 40, 60, 120)
_NOMINAL_TOLERANCE = 0.002  # so 59.94 Hz is a nominal 60


def _nominal_rate_hz(interval_us: int) -> int | None:
    return next((hz for hz in NAMED_RATES_HZ if abs(interval_us * hz / 1e6 - 1) <= _NOMINAL_TOLERANCE), None)


def interval_constant(interval_us: int) -> str | None:
    """The GDK's name for a frame interval, or None where it has none."""
    rate_hz = _nominal_rate_hz(interval_us)
    return f"D3D12XBOX_FRAME_INTERVAL_{rate_hz}_HZ" if rate_hz else None


def unnamed_interval_warning(interval_us: int) -> str:
    """What to say of an interval for which `interval_constant` has no name."""
    return (
        f"There is no D3D12XBOX_FRAME_INTERVAL constant for {1e6 / interval_us:.4g} fps; "
        f"the console may refuse {interval_us} us."
    )


def _latest_offset_us(interval_us: int) -> int:
    """The named interval can be shorter than the simulated one: 33,333 us, for two refreshes of 16,667."""
    rate_hz = _nominal_rate_hz(interval_us)
    return min(interval_us, round(1e6 / rate_hz) if rate_hz else interval_us) - 1


def measured_duration(settings: Settings) -> str:
    """What `tracking` subtracts with these settings, in words."""
    window = int(settings.get("window", 8))
    return {
        "mean": f"the mean of the last {window} frame durations",
        "max": f"the longest of the last {window} frame durations",
        "quantile": f"the {settings.get('quantile', 0.9)} quantile of the last {window} frame durations",
        "ewma": f"a moving average of frame durations, with weight 2 / ({window} + 1)",
    }[str(settings.get("estimator", "mean"))]


def _may_change_period(kind: str, settings: Settings) -> bool:
    if kind not in KINDS:  # nothing is known of a user's function
        return kind not in ("fixed", "tracking")
    if kind == "auto":
        return int(settings.get("max_period", 0)) > int(settings["period"])
    return outline(KINDS[kind]).sets_period


def _set_interval(interval_us: int, period: object) -> str:
    interval = interval_constant(interval_us) or interval_us
    return f"device->SetFrameIntervalX(output, {interval}, {period}, D3D12XBOX_FRAME_INTERVAL_FLAG_NONE);"


def _schedule(offset: object) -> str:
    return (
        f"device->ScheduleFrameEventX(D3D12XBOX_FRAME_EVENT_ORIGIN, {offset}, nullptr, "
        "D3D12XBOX_SCHEDULE_FRAME_EVENT_FLAG_NONE);"
    )


def _tracking(settings: Settings, interval_us: int) -> list[str]:
    margin_us = round(float(settings.get("margin_us", 2000)))
    latest_us = _latest_offset_us(interval_us)
    # Signed 64-bit throughout: an unsigned duration would wrap a negative offset to the latest start.
    wanted = (
        f"{int(settings['period'])} * {interval_us} - static_cast<long long>(measuredUs) "
        f"{'+' if margin_us < 0 else '-'} {abs(margin_us)}"
    )
    return [
        "// Each frame, before the present, with durations (origin to done) from GetFrameStatisticsX:",
        f"// measuredUs is {measured_duration(settings)}.",
        f"const auto offsetUs = static_cast<UINT>(std::clamp({wanted}, 0LL, {latest_us}LL));",
        _schedule("offsetUs"),
    ]


def calls_to_paste(
    kind: str,
    settings: Settings,
    interval_us: int,
    *,
    changes_period: bool | None = None,
    scaling: Settings | None = None,
    variable_refresh: bool = False,
) -> str:
    """The calls that apply a setting, as C++17 statements with comments.

    Parameters
    ----------
    kind
        A built-in policy's kind. Anything else stands for a user's function.
    settings
        The setting's study keys: `period`, and whichever others it has.
    interval_us
        The simulated frame interval.
    changes_period
        Whether the policy changes the period. By default a user's function is taken to.
    scaling
        The keys of the setting's `[scaling]` table, if it has one.
    variable_refresh
        Whether the setting is for a variable-refresh display.

    Returns
    -------
    str
        The lines, or "" if `settings` is empty.
    """
    if not settings:
        return ""
    lines = [] if interval_constant(interval_us) else [f"// {unnamed_interval_warning(interval_us)}"]
    if variable_refresh:
        lines.append("// For variable refresh. That these calls act the same way there is assumed.")
    lines += [
        _set_interval(interval_us, int(settings["period"])),
        _schedule(min(int(settings.get("offset_us", 0)), _latest_offset_us(interval_us))),
    ]
    if kind == "tracking":
        lines += _tracking(settings, interval_us)
    elif kind != "fixed":
        if changes_period is None:
            changes_period = _may_change_period(kind, settings)
        asked = "period and offsetUs" if changes_period else "offsetUs"
        lines.append(f"// Each frame, before the present, with the {asked} that the policy asks for:")
        if changes_period:
            lines.append(_set_interval(interval_us, "static_cast<UINT>(period)"))
        lines += [
            _schedule(f"std::min<UINT>(static_cast<UINT>(offsetUs), {_latest_offset_us(interval_us)})"),
            "// `framepace export --gdk` writes the policy, and these calls, as one header.",
        ]
    if scaling and scaling.get("kind") == "fixed":
        share = float(scaling.get("pixel_share", 1))
        lines.append(f"// Render {100 * share:.1f} % of the pixels: {100 * share**0.5:.1f} % of each side.")
    elif scaling:
        lines.append("// These figures need the resolution scaler too, which `framepace export` writes.")
    return "\n".join(lines)
