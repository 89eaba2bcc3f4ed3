"""Summaries and comparisons of runs. Arrays have replicates along their last axis."""
