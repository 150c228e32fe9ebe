"""Finds the setting with the least latency that meets a miss-rate target (docs/fit.md)."""

from framepace.fitting.recommending import fit
from framepace.fitting.records import Formula, Recommendation, Score
from framepace.fitting.result import Fit

__all__ = ["Fit", "Formula", "Recommendation", "Score", "fit"]
