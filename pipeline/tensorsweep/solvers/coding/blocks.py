"""Runs a coder's kernel over signals a block at a time, and collects the sparse codes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tensorsweep.solvers.coding.atoms import Dictionary

# Few enough signals for their correlations to stay in the cache.
BLOCK = 256


def squared_norms(signals: np.ndarray) -> np.ndarray:
    """The squared norm of each row, in float64."""
    with np.errstate(over="ignore", under="ignore"):
        squares = np.vecdot(signals, signals).astype(np.float64)
    # Only squares that left float32's range need the slower sum.
    extreme = np.flatnonzero((squares < 1e-25) | (squares > 1e35))
    squares[extreme] = np.square(signals[extreme], dtype=np.float64).sum(axis=1)
    return squares


def code_in_blocks(
    signals: np.ndarray,
    dictionary: Dictionary,
    negligible: float,
    limit: int,
    kernel: Callable[..., int],
    *settings: Any,
) -> tuple[csr_array, np.ndarray]:
    """The codes (n, p) and squared residual norms of signals (n, m) of the dictionary's dtype.

    Signals whose squared norm is at most `negligible` get no atoms. For the others,
    `kernel(correlations, gram, rows, residuals, counts, taken, weights, *settings)` appends up to
    `limit` atoms each to `taken` and `weights`, updates `residuals` and `counts` at `rows`, and
    returns how many atoms it appended.
    """
    residuals, counts = squared_norms(signals), np.zeros(len(signals) + 1, np.int64)
    active = np.flatnonzero(residuals > negligible)
    taken, weights = np.empty(BLOCK * limit, np.int32), np.empty(BLOCK * limit, signals.dtype)
    indices, data = [taken[:0]], [weights[:0]]
    for start in range(0, len(active), BLOCK):
        rows = active[start : start + BLOCK]
        correlations = dictionary.correlate(signals[rows])
        outputs = residuals, counts[1:], taken, weights
        total = kernel(correlations, dictionary.gram, rows, *outputs, *settings)
        indices.append(taken[:total].copy())
        data.append(weights[:total].copy())
    pointers = np.cumsum(counts, dtype=np.int32 if counts.sum() < 2**31 else np.int64)
    parts = np.concatenate(data), np.concatenate(indices), pointers
    return csr_array(parts, shape=(len(signals), len(dictionary.atoms))), residuals
