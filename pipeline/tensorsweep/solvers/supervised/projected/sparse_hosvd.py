"""The sparse higher-order SVD."""

from collections.abc import Sequence

import numpy as np

from tensorsweep.algebra.tensor import multi_mode_dot, unfold

POWER_STEPS = 5
"""Each component starts from an exact eigenvector, so its support settles in a few steps."""


def sparse_hosvd(tensor: np.ndarray, ranks: Sequence[int], sparsity: Sequence[int]) -> np.ndarray:
    """Project each mode on ranks[k] principal components with sparsity[k] non-zeros each."""
    factors = []
    for mode, (rank, nonzeros) in enumerate(zip(ranks, sparsity, strict=True)):
        components = sparse_components(unfold(tensor, mode), rank, nonzeros, taper=True)
        support = components.any(axis=1)
        vectors, values, _ = np.linalg.svd(components[support], full_matrices=False)
        factor = np.zeros((len(components), np.count_nonzero(values > 1e-8)))
        factor[support] = vectors[:, : factor.shape[1]]
        factors.append(factor)
    return multi_mode_dot(multi_mode_dot(tensor, [f.T for f in factors]), factors)


def sparse_components(
    matrix: np.ndarray, rank: int, nonzeros: int, taper: bool = True
) -> np.ndarray:
    """Sparse unit principal components of the columns of `matrix`, by truncated power steps.

    Each starts from an eigenvector of C = matrix matrixᵀ, and is then deflated out of C by its
    Schur complement. Components beyond the rank of C are zero. With `taper`, the last step
    weights each kept entry v by (1 − t²/v²)², where t is the largest entry dropped. Places that
    the signal does not need are otherwise filled with the largest entries of the noise.
    """
    size = len(matrix)
    if size > matrix.shape[1]:
        vectors, values, _ = np.linalg.svd(matrix, full_matrices=False)
    else:
        squares, vectors = np.linalg.eigh(matrix @ matrix.T)
        vectors, values = vectors[:, ::-1], np.sqrt(np.maximum(squares[::-1], 0))
    if nonzeros == size:
        return vectors[:, :rank]
    root = vectors * values  # C = root rootᵀ
    components = np.zeros((size, rank))
    for column in range(min(rank, len(values))):
        scores = vectors[:, column] @ root
        for step in range(1, POWER_STEPS + 1):
            vector = _truncate(root @ scores, nonzeros, taper and step == POWER_STEPS)
            scores = vector @ root
            length = np.sqrt(scores @ scores)
            if length <= 1e-24 * values[0] ** 2:
                return components
            scores /= length
        components[:, column] = vector / np.sqrt(vector @ vector)
        root = root - np.outer(root @ scores, scores)
    return components


def _truncate(vector: np.ndarray, nonzeros: int, taper: bool) -> np.ndarray:
    order = np.abs(vector).argsort()
    cut, kept = vector[order[-nonzeros - 1]], order[-nonzeros:]
    vector[order[:-nonzeros]] = 0
    if taper and cut:
        # The floor keeps a component whose entries all tie with the cut.
        vector[kept] *= (1 - (cut / vector[kept]) ** 2) ** 2 + 1e-6
    return vector
