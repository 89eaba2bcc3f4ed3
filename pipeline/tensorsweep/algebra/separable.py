"""Sums of Kronecker products, and the rearrangement that turns them into CP tensors.

Atoms are rows throughout, as in scikit-learn: a dictionary is (p, m), the transpose of the
papers' D, and its factors are one array (rank, p_k, m_k) for each mode.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tensorsweep.algebra.decompositions import cp_als, cp_to_tensor

Factors = list[np.ndarray]


def rearrange(matrix: np.ndarray, rows: Sequence[int], columns: Sequence[int]) -> np.ndarray:
    """π: the tensor of shape (rows[k]·columns[k], …) that takes ⊗_k F_k to ∘_k vec F_k."""
    order = len(rows)
    paired = [axis for k in range(order) for axis in (k, order + k)]
    sizes = [p * m for p, m in zip(rows, columns, strict=True)]
    return matrix.reshape(*rows, *columns).transpose(paired).reshape(sizes)


def fold_back(tensor: np.ndarray, rows: Sequence[int], columns: Sequence[int]) -> np.ndarray:
    """π⁻¹."""
    sizes = [size for pair in zip(rows, columns, strict=True) for size in pair]
    apart = [*range(0, len(sizes), 2), *range(1, len(sizes), 2)]
    return tensor.reshape(sizes).transpose(apart).reshape(prod(rows), prod(columns))


def kronecker_sum(factors: Factors) -> np.ndarray:
    """Σ_r ⊗_k factors[k][r], of shape (p, m)."""
    tensor = cp_to_tensor(_columns(factors))
    return fold_back(tensor, [f.shape[1] for f in factors], [f.shape[2] for f in factors])


def contract(tensor: np.ndarray, mode: int, others: list[np.ndarray], count: int) -> np.ndarray:
    """Row c is `tensor` contracted, along every mode but `mode`, with row c of each of `others`.

    One mode goes at a time, since the rows' Kronecker products would fill the memory at high ranks.
    """
    tensor = np.moveaxis(tensor, mode, -1)
    if not others:
        return np.tile(tensor, (count, 1))
    result = others[0].reshape(count, -1) @ tensor.reshape(len(tensor), -1)
    for rows in others[1:]:
        result = rows.reshape(count, 1, -1) @ result.reshape(count, rows.size // count, -1)
    return result.reshape(count, -1)


def fit_factors(
    atoms: np.ndarray,
    grid: Sequence[int],
    shape: Sequence[int],
    rank: int,
    start: Factors | None = None,
) -> Factors:
    """The factors of a sum of `rank` Kronecker products near `atoms`, by a CP fit to π(atoms)."""
    columns = _columns(start) if start else None
    fitted = cp_als(rearrange(atoms, grid, shape), rank, columns, sweeps=5 if start else 50)
    return [f.T.reshape(rank, p, m) for f, p, m in zip(fitted, grid, shape, strict=True)]


def positive_solver(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """B ↦ matrix⁻¹B, for a positive definite matrix, which is overwritten by its factor."""
    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return partial(cho_solve, factor, check_finite=False)


def lengths(rows: np.ndarray) -> np.ndarray:
    """The norms along the last axis, with 1 for 0 so that they can divide."""
    norms = np.sqrt(np.einsum("...i,...i->...", rows, rows))
    return np.where(norms > 0, norms, 1)


def unit(rows: np.ndarray) -> np.ndarray:
    """N: every row scaled to unit length. Zero rows stay zero."""
    return rows / lengths(rows)[..., None]


def overcomplete_dct(count: int, size: int) -> np.ndarray:
    """`count` unit cosines of length `size`: the orthonormal DCT-II if the two are equal."""
    waves = np.cos(np.pi * np.outer(np.arange(count) / max(count, size), np.arange(size) + 0.5))
    if size > 1:
        waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
    return unit(waves)


def _columns(factors: Factors) -> list[np.ndarray]:
    """The factors as those of the CP tensor π(D)."""
    return [factor.reshape(len(factor), -1).T for factor in factors]
