"""A small matrix on which a ridge fit is the same as on the design."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from tensorsweep.solvers.supervised.design import Design


def compact(design: Design) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """A matrix with A's inner products between samples, and the map from its weights to A's.

    That is A itself if A is tall, and otherwise the triangular L with LLᵀ = AAᵀ, up to a ridge at
    the level of rounding.
    """
    size = design.flat.shape[1]
    if size <= design.n:
        return design.columns(np.arange(size)), lambda weights: weights.reshape(design.shape)
    kernel = design.kernel(np.arange(design.n))
    kernel.flat[:: design.n + 1] += max(4 * design.eps, 1e-12) * np.abs(kernel).sum(axis=1).max()
    root = np.linalg.cholesky(kernel)
    return root, lambda weights: design.adjoint(solve_triangular(root.T, weights))
