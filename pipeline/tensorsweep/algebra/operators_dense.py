"""The operator whose sampling vectors are an array."""

from tensorsweep.algebra.operators.dense import Dense

__all__ = ["Dense"]
