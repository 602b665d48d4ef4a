"""Training on a log that is too large for one machine, of which each Dask worker holds a part."""
