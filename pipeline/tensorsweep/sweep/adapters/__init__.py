"""Make solvers of plain functions, flat estimators, other languages' scripts and programs."""
