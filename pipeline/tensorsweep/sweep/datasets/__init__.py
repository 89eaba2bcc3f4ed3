"""The zarr stores of an experiment's data."""
