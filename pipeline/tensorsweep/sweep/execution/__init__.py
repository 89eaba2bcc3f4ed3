"""Compute missing runs: driver → Dask worker → supervised child process."""
