"""The timing model, compiled. Arrays in, arrays out; imports only NumPy and Numba."""
