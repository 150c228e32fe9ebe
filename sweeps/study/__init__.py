"""What to simulate: the tables of a study, their checks, and the grid of cells."""
