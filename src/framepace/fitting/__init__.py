"""Finds the setting with the least latency that holds a miss-rate target (docs/fit.md).

A search has one table of trials (trials.py). Steps read it and ask for more rows (search.py). One function
ranks the settings in it (ranking.py) against a goal, which comes from the baseline (baseline.py).
"""

from framepace.fitting.entries import Formula, Recommendation, Score
from framepace.fitting.recommending import fit
from framepace.fitting.result import Fit

__all__ = ["Fit", "Formula", "Recommendation", "Score", "fit"]
