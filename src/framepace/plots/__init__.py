"""Figures (docs/figures.md). Each takes a result and optional Matplotlib axes, and returns the figure."""

from framepace.export.chrome_trace import chrome_trace
from framepace.plots.episodes import worst_episode
from framepace.plots.formulas import formula
from framepace.plots.frontiers import frontier
from framepace.plots.heat_maps import heat_map
from framepace.plots.over_time import latency_distribution, offset_over_time
from framepace.plots.overview import capture_overview
from framepace.plots.pipeline import timeline
from framepace.plots.pixels import latency_against_pixels
from framepace.plots.saving import save
from framepace.plots.sweep_curves import curves

__all__ = [
    "capture_overview",
    "chrome_trace",
    "curves",
    "formula",
    "frontier",
    "heat_map",
    "latency_against_pixels",
    "latency_distribution",
    "offset_over_time",
    "save",
    "timeline",
    "worst_episode",
]
