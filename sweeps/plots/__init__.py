"""The figures, which `framepace.plots` makes public, and what they share."""
