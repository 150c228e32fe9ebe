"""From a grid of cells to figures, by way of the kernels."""
