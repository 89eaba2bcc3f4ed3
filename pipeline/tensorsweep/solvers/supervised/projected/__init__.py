"""Projected gradient descent on low-rank coefficients."""
