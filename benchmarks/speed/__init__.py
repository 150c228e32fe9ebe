"""Times framepace beside other ways to write the same model. Run `python -m benchmarks.speed`."""
