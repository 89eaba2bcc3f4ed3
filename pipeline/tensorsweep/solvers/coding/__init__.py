"""Sparse codes of signals in a given dictionary."""
