"""Errors, result variables and file output, which every other package may use."""
