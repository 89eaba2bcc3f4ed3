"""Tensor operations and measurement operators."""
