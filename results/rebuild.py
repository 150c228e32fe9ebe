"""Runs the reference studies, stores their results and draws their figures: `python -m results.rebuild`."""

from pathlib import Path

import pandas as pd
import xarray as xr

import framepace
from framepace import plots
from results import figures, findings
from results.findings import (
    ANIMATION,
    ASSUMPTIONS,
    LOOSE_MISS_RATE,
    MARGIN,
    MISS_RATE,
    OFFSETS,
    PIXELS,
    RACE,
    REFRESH,
    WAITS,
)

CHANGES = {
    "As assumed": {},
    "Throttle on frames in flight": {"throttle": "in_flight"},
    "2 buffers": {"buffers": 2},
    "4 buffers": {"buffers": 4},
    "Flip lead of 500 µs": {"flip_lead_us": 500},
    "720p scanlines": {"resolution": "720p"},
    "No scanline rounding": {"lines": 20_000},
    "Gamma loads": {"distribution": "gamma"},
    "Normal loads": {"distribution": "normal"},
    "Uniform loads": {"distribution": "uniform"},
    "Correlation 0.9": {"correlation": 0.9},
}


def store_sweep(study: Path) -> xr.DataTree:
    tree = framepace.sweep(study)
    packed = {node.path: {name: {"zlib": True} for name in node.data_vars} for node in tree.leaves}
    tree.to_netcdf(study.with_suffix(".nc"), engine="h5netcdf", encoding=packed)
    return tree


def store_table(recommendations: pd.DataFrame, study: Path) -> None:
    recommendations.to_csv(study.with_suffix(".csv"), index=False, lineterminator="\n")


def run(study: Path, miss_rate: float = MISS_RATE) -> tuple[xr.DataTree, framepace.Fit]:
    """Stores the sweep and the recommendations beside the study."""
    tree = store_sweep(study)
    fit = framepace.fit(tree, miss_rate=miss_rate)
    store_table(fit.to_dataframe(), study)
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
    tree, fit = run(RACE / "study.toml", LOOSE_MISS_RATE)
    plots.save(plots.frontier(tree, fit=fit, select={"correlation": 0.99}), RACE / "frontier.png")
    # A short run, so that single frames can be seen.
    [auto] = (each for each in fit.by_scenario()[-1] if each.policy == "auto")
    short_run = fit.study.changed({"frames": 600})
    figure = plots.offset_over_time(short_run, policy="auto", select=auto.scenario | auto.settings)
    plots.save(figure, RACE / "over-time.png")


def waits() -> None:
    fits = {study.stem: run(study)[1] for study in sorted(WAITS.glob("*.toml"))}
    plots.save(figures.latency_against_refill(), WAITS / "latency.png")
    plots.save(plots.timeline(fits["wait"], frames=3, select={"pfp_refill_us": 1000}), WAITS / "timeline.png")


def assumptions() -> None:
    study = framepace.load_study(ASSUMPTIONS / "study.toml")
    tables = [
        framepace.fit(study.narrowed(policy, choices)).to_dataframe().assign(change=change)
        for change, choices in CHANGES.items()
        for policy in study.policy
    ]
    store_table(pd.concat(tables), ASSUMPTIONS / "study.toml")
    plots.save(figures.assumption_shifts(), ASSUMPTIONS / "shifts.png")


def refresh() -> None:
    for study in sorted(REFRESH.glob("*.toml")):
        run(study)
    plots.save(figures.latency_by_display(), REFRESH / "displays.png")
    plots.save(figures.running_slow(), REFRESH / "running-slow.png")


def pixels() -> None:
    for study in sorted(PIXELS.glob("*.toml")):
        store_sweep(study)
    plots.save(figures.latency_by_scaler(), PIXELS / "scalers.png")


def animation() -> None:
    study = ANIMATION / "study.toml"
    store_table(framepace.fit(study, miss_rate=MISS_RATE).to_dataframe(), study)
    plots.save(figures.latency_against_animation_error(), ANIMATION / "windows.png")


if __name__ == "__main__":
    for rebuild in (offsets, margin, race, waits, assumptions, refresh, pixels, animation):
        print(f"Rebuilding {rebuild.__name__}", flush=True)
        rebuild()
    findings.write()
