"""Corrections that let an estimate leave its low-rank model."""
