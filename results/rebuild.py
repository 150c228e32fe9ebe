"""Runs the reference studies, stores their results and draws their figures: `python -m results.rebuild`."""

from pathlib import Path

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import framepace
from framepace import plots
from framepace.plots.colours import PALETTE
from framepace.plots.subplots import Subplots
from results import findings
from results.findings import ASSUMPTIONS, MARGIN, OFFSETS, RACE, WAITS

CHANGES = {
    "As assumed": {},
    "Throttle on frames in flight": {"throttle": "in_flight"},
    "2 buffers": {"buffers": 2},
    "4 buffers": {"buffers": 4},
    "720p scanlines": {"resolution": "720p"},
    "No scanline rounding": {"lines": 20_000},
    "Gamma loads": {"distribution": "gamma"},
    "Normal loads": {"distribution": "normal"},
    "Uniform loads": {"distribution": "uniform"},
    "Correlation 0.9": {"correlation": 0.9},
}


def run(study: Path, miss_rate: float = 0.001) -> tuple[xr.DataTree, framepace.Fit]:
    """Stores the sweep and the recommendations beside the study."""
    tree = framepace.sweep(study)
    fit = framepace.fit(tree, miss_rate=miss_rate)
    packed = {node.path: {name: {"zlib": True} for name in node.data_vars} for node in tree.leaves}
    tree.to_netcdf(study.with_suffix(".nc"), engine="h5netcdf", encoding=packed)
    fit.to_dataframe().to_csv(study.with_suffix(".csv"), index=False, lineterminator="\n")
    return tree, fit


def offsets() -> None:
    tree, fit = run(OFFSETS / "study.toml")
    at_60 = {"fps": 60, "period": 1}
    plots.save(plots.formula(fit, x="jitter", policy="fixed"), OFFSETS / "offsets.png")
    for policy, x in (("fixed", "offset_fraction"), ("tracking", "margin_us")):
        figure = plots.heat_map(tree, x=x, y="jitter", policy=policy, fit=fit, select=at_60)
        plots.save(figure, OFFSETS / f"{policy}.png")


def margin() -> None:
    tree, fit = run(MARGIN / "study.toml")
    plots.save(plots.curves(tree, policy="mean of 8", fit=fit), MARGIN / "curves.png")
    plots.save(plots.formula(fit), MARGIN / "margins.png")
    # The spread of durations when no frame waits for another.
    study = framepace.load_study(MARGIN / "study.toml")
    idle = {"fps": 2, "period": 1, "margin_us": 10**6, "frames": 200_000}
    traces = {
        each: framepace.trace(study, "last frame", jitter=each, **idle) for each in study.workload.jitter
    }
    spreads = {jitter: (each["done_us"] - each["origin_us"]).std().item() for jitter, each in traces.items()}
    pd.Series(spreads, name="duration_std_us").rename_axis("jitter").to_csv(MARGIN / "durations.csv")


def race() -> None:
    tree, fit = run(RACE / "study.toml", 0.01)
    plots.save(plots.frontier(tree, fit=fit, select={"correlation": 0.99}), RACE / "frontier.png")
    plots.save(plots.offset_over_time(fit, select={"correlation": 0.99}), RACE / "over-time.png")


def _latency_against_refill() -> Figure:
    subplots = Subplots(None)
    [panel] = subplots.panels
    styles = zip(PALETTE, "os^x", ("-", "-", "-", ":"), strict=False)
    for (name, latency_ms), (colour, marker, line) in zip(
        findings.wait_latencies_ms().items(), styles, strict=False
    ):
        subplots.add_to_legend(name, *panel.plot(latency_ms, color=colour, marker=marker, linestyle=line))
    subplots.label(panel, "PFP refill cost (µs)", "Mean latency (ms)")
    return subplots.finish(
        "Latency at the recommended offset, by kind of wait", "At most 0.1 % of frames missed."
    )


def waits() -> None:
    fits = {study.stem: run(study)[1] for study in sorted(WAITS.glob("*.toml"))}
    plots.save(_latency_against_refill(), WAITS / "latency.png")
    plots.save(plots.timeline(fits["wait"], frames=3, select={"pfp_refill_us": 1000}), WAITS / "timeline.png")


def assumptions() -> None:
    study = framepace.load_study(ASSUMPTIONS / "study.toml")
    tables = [
        framepace.fit(study.narrowed(policy, choices)).to_dataframe().assign(change=change)
        for change, choices in CHANGES.items()
        for policy in study.policy
    ]
    pd.concat(tables).to_csv(ASSUMPTIONS / "study.csv", index=False, lineterminator="\n")
    shifts_us = findings.lead_shifts_us()
    subplots = Subplots(None, widths=(1, 1), shared=True)
    for panel, (policy, shift_us), colour in zip(subplots.panels, shifts_us.items(), PALETTE, strict=False):
        panel.barh(range(len(shift_us)), shift_us, color=colour)
        for row in shift_us.isna().to_numpy().nonzero()[0]:
            panel.text(0, row, "target not met ", ha="right", va="center", fontsize="small")
        panel.set_yticks(range(len(shift_us)), shift_us.index)
        panel.set_ylim(len(shift_us) - 0.5, -0.5)
        subplots.label(panel, "Extra lead or margin needed (µs)", title=policy)
    figure = subplots.finish(
        "How each assumption moves the recommendation", "At most 0.1 % of frames missed."
    )
    plots.save(figure, ASSUMPTIONS / "shifts.png")


if __name__ == "__main__":
    for rebuild in (offsets, margin, race, waits, assumptions):
        print(f"Rebuilding {rebuild.__name__}", flush=True)
        rebuild()
    findings.write()
