"""Studies, captures, Dask, the store, fitting and plots."""
