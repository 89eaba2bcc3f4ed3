"""Reproducible parameter sweeps for tensor methods."""
