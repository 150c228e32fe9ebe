"""GPU programs: their commands, the checks on them, and their translation for the kernels."""
