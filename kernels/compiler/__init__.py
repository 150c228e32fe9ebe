"""Vectors of lanes for Numba: the only code that touches llvmlite.

A kernel is an ordinary Python function that Numba runs once, while it compiles. Each operation on a vector
adds an instruction to the kernel, so Python's own `if` and `for` choose what is compiled, and `when` and
`loop` are the branches and loops that run.
"""
