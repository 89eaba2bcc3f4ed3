"""Multilinear products of C-ordered arrays, as direct matmuls that copy nothing."""

from collections.abc import Sequence
from math import prod

import numpy as np


def unfold(tensor: np.ndarray, mode: int) -> np.ndarray:
    """The matrix whose rows are the slices along `mode`."""
    return np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1)


def mode_dot(tensor: np.ndarray, matrix: np.ndarray, mode: int) -> np.ndarray:
    """`tensor ×_mode matrix`, for a matrix of shape (new size, tensor.shape[mode])."""
    before, after = tensor.shape[:mode], tensor.shape[mode + 1 :]
    if after:
        product = matrix @ tensor.reshape(prod(before), tensor.shape[mode], prod(after))
    else:
        product = tensor.reshape(prod(before), tensor.shape[mode]) @ matrix.T
    return product.reshape(*before, len(matrix), *after)


def multi_mode_dot(tensor: np.ndarray, matrices: Sequence[np.ndarray | None]) -> np.ndarray:
    """Multiply the trailing modes by `matrices`, skipping each `None`.

    Leading modes, such as the samples, are left alone. The products that shrink the tensor
    most come first.
    """
    first = tensor.ndim - len(matrices)
    steps = [(first + k, matrix) for k, matrix in enumerate(matrices) if matrix is not None]
    for mode, matrix in sorted(steps, key=lambda step: len(step[1]) / max(step[1].shape[1], 1)):
        tensor = mode_dot(tensor, matrix, mode)
    return tensor
