"""The figures that `framepace.plots` does not have, drawn from the stored results."""

import numpy as np
from matplotlib.figure import Figure

from framepace.fitting.wording import rate_text
from framepace.plots.colours import FAINT, INK, PALETTE, SHADE, policy_looks, shades
from framepace.plots.subplots import Subplots
from framepace.plots.text import SMALL_PT
from results import findings
from results.findings import CONSTANT, LOOSE_MISS_RATE, MISS_RATE, MOST_FRAME_RATE_LOST, SLOW_RUN

_ON_TARGET = f"At most {rate_text(MISS_RATE)} of frames missed."
_ASSUMED = "The rules of variable refresh are assumed."
_LATENCY, _ANIMATION_ERROR = "Mean latency (ms)", "Animation error (ms)"


def latency_against_refill() -> Figure:
    subplots = Subplots(None)
    [panel] = subplots.panels
    styles = zip(PALETTE, "os^x", ("-", "-", "-", ":"), strict=False)
    for (name, latency_ms), (colour, marker, line) in zip(
        findings.wait_latencies_ms().items(), styles, strict=False
    ):
        subplots.add_to_legend(name, *panel.plot(latency_ms, color=colour, marker=marker, linestyle=line))
    subplots.label(panel, "PFP refill cost (µs)", _LATENCY)
    return subplots.finish("Latency at the recommended offset, by kind of wait", _ON_TARGET)


def assumption_shifts() -> Figure:
    shifts_us = findings.lead_shifts_us()
    looks = policy_looks(shifts_us)
    subplots = Subplots(None, widths=(1, 1), shared=True)
    for panel, (policy, shift_us) in zip(subplots.panels, shifts_us.items(), strict=True):
        panel.barh(range(len(shift_us)), shift_us, color=looks[policy].colour)
        for row in shift_us.isna().to_numpy().nonzero()[0]:
            panel.text(0, row, "target not met ", ha="right", va="center", fontsize="small")
        panel.set_yticks(range(len(shift_us)), shift_us.index)
        panel.set_ylim(len(shift_us) - 0.5, -0.5)
        subplots.label(panel, "Extra lead or margin needed (µs)", title=policy)
    return subplots.finish("How each assumption moves the recommendation", _ON_TARGET)


def latency_by_display() -> Figure:
    rows = findings.by_display()
    displays = rows.index.unique("display")
    fixed = [name for name in displays if name.startswith("Fixed")]
    colours = [INK, PALETTE[1], *shades(PALETTE[0], len(displays) - len(fixed))]
    subplots = Subplots(None, widths=(1, 1))
    columns = {"latency_ms": _LATENCY, "animation_error_ms": _ANIMATION_ERROR}
    for panel, (column, label) in zip(subplots.panels, columns.items(), strict=True):
        for name, colour, marker in zip(displays, colours, "x+osD^", strict=True):
            style = {"linestyle": "--", "zorder": 3} if name in fixed else {"markersize": 4}
            line = panel.plot(rows.loc[name, column], color=colour, marker=marker, linewidth=1.2, **style)
            subplots.add_to_legend(name, *line)
        subplots.label(panel, "Jitter (coefficient of variation)", label)
    return subplots.finish(
        "A 60 fps game on fixed and variable refresh",
        "Each point is the best fixed offset for its display.",
        _ON_TARGET,
        _ASSUMED,
    )


def running_slow() -> Figure:
    cells = findings.slow_run()
    subplots = Subplots(None, 3, row_in=1.2, shared=True)
    lines = {
        "Missed (%)": 100 * cells["miss_rate"],
        "Frames a second": cells["achieved_fps"],
        _LATENCY: cells["latency_mean_us"] / 1000,
    }
    too_slow_us = np.interp(MOST_FRAME_RATE_LOST, cells["repeat_rate"], cells.index)
    last_on_target_us = cells.index[cells["miss_rate"] <= MISS_RATE][-1]
    for panel, (label, line) in zip(subplots.panels, lines.items(), strict=True):
        panel.plot(line, color=PALETTE[0], marker=".")
        panel.margins(x=0)
        subplots.add_to_legend(
            f"Refused: over {rate_text(MOST_FRAME_RATE_LOST)} of the frame rate lost",
            panel.axvspan(too_slow_us, cells.index[-1], color=SHADE, zorder=0),
        )
        subplots.add_to_legend(
            f"Last offset swept that misses at most {rate_text(MISS_RATE)}",
            panel.axvline(last_on_target_us, color=INK, linewidth=0.8, linestyle="--"),
        )
        subplots.label(panel, "Origin offset (µs)" * (panel is subplots.panels[-1]), label)
    return subplots.finish(
        "Under variable refresh, a late start costs frame rate before it costs misses",
        "At jitter {jitter}, period {period} and a tolerance of {tolerance_ms} ms.".format(**SLOW_RUN),
        _ASSUMED,
    )


def latency_by_scaler() -> Figure:
    curves = findings.pixel_curves()
    subplots = Subplots(None, widths=(1, 1), shared=True)
    titles = {"fixed": "With a fixed offset", "auto": "With the auto policy"}
    for panel, (policy, title) in zip(subplots.panels, titles.items(), strict=True):
        lines = curves.loc[policy].groupby("scaler", sort=False)
        for (scaler, line), colour, marker in zip(lines, (INK, *PALETTE), "xosD^", strict=False):
            drawn = panel.plot(
                100 * line["pixel_share_mean"],
                line["latency_ms"],
                color=colour,
                marker=marker,
                markersize=3.5,
                linewidth=1.2,
                linestyle="--" if scaler == CONSTANT else "-",
            )
            subplots.add_to_legend(
                "Constant resolution" if scaler == CONSTANT else f"{scaler} scaler", *drawn
            )
        subplots.label(panel, "Mean pixels (% of full resolution)", _LATENCY * (policy == "fixed"), title)
    return subplots.finish(
        "Latency against pixels, at equal misses",
        f"Each point is one budget or resolution, at a target of {rate_text(LOOSE_MISS_RATE)} missed.",
        "Lower right is better.",
    )


def latency_against_animation_error() -> Figure:
    scenarios = findings.by_window().groupby("correlation")
    looks = policy_looks(["fixed", "tracking", "auto"])
    subplots = Subplots(None, widths=(1, 1), shared=True)
    for panel, (correlation, rows) in zip(subplots.panels, scenarios, strict=True):
        points = rows.droplevel("correlation")[["animation_error_ms", "latency_ms", "window"]]
        tracking = points.dropna()
        for name, (colour, marker) in looks.items():
            x, y, _ = (tracking if name == "tracking" else points.loc[[name]]).T.to_numpy()
            subplots.add_to_legend(name, *panel.plot(x, y, color=colour, marker=marker, markersize=4.5))
        for x, y, window in tracking.to_numpy():
            panel.annotate(
                f"{window:.0f}",
                (x, y),
                (-3, -10),
                textcoords="offset points",
                ha="center",
                fontsize=SMALL_PT,
                color=FAINT,
            )
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.margins(0.08)
        title = f"Drifting load (correlation {correlation:g})" if correlation else "Independent frames"
        subplots.label(panel, "Animation error (ms, log scale)", _LATENCY * (not correlation), title)
    return subplots.finish(
        "What moving the offset costs and buys",
        _ON_TARGET,
        "The numbers are the frames in tracking's window. Lower left is better.",
    )
