"""Generalised linear models of low rank, by alternating Newton steps."""
