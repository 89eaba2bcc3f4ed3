"""Regressors and classifiers of tensors, on one core."""
