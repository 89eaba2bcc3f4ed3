"""Plain estimators that know nothing of sweeps, Dask or files."""
