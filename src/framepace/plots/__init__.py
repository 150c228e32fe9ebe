"""Figures (docs/figures.md). Each takes a result and optional Matplotlib axes, and returns the figure."""

from framepace.sweeps.chrome_trace import chrome_trace
from framepace.sweeps.plots.formulas import formula
from framepace.sweeps.plots.frontiers import frontier
from framepace.sweeps.plots.heat_maps import heat_map
from framepace.sweeps.plots.over_time import latency_distribution, offset_over_time
from framepace.sweeps.plots.overview import capture_overview
from framepace.sweeps.plots.pipeline import timeline
from framepace.sweeps.plots.sheet import save
from framepace.sweeps.plots.sweep_curves import curves

__all__ = [
    "capture_overview",
    "chrome_trace",
    "curves",
    "formula",
    "frontier",
    "heat_map",
    "latency_distribution",
    "offset_over_time",
    "save",
    "timeline",
]
