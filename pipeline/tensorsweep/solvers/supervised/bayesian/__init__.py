"""Bayesian regression on a sparse Tucker tensor."""
