"""Compiling and caching, and the vector types: the only code that touches llvmlite."""
