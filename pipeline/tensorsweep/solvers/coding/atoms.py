"""A dictionary as the coders use it: unit atoms, their Gram matrix and fast products."""

from functools import cached_property, reduce
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from tensorsweep.algebra.separable import Factors, kronecker_sum, lengths, unit

# Below this many entries, one dense product is faster than two small ones through the factors.
MIN_FACTORED_SIZE = 16_384


class Dictionary:
    """Atoms (p, m), scaled to unit length, and the factors that they come from, if any.

    `scales` holds the atoms' lengths before scaling. Products are computed in `dtype`.
    """

    def __init__(self, atoms: np.ndarray, dtype: DTypeLike, factors: Factors | None = None) -> None:
        self.scales = lengths(atoms)
        self.atoms = np.ascontiguousarray(atoms / self.scales[:, None], dtype=dtype)
        self.factors = factors

    @classmethod
    def from_factors(cls, factors: Factors, dtype: DTypeLike) -> Self:
        """N(Σ_r ⊗_k factors[k][r]). A single term is normalised through its factors."""
        if len(factors[0]) == 1:
            factors = [unit(factor) for factor in factors]
        return cls(kronecker_sum(factors), dtype, factors)

    @cached_property
    def gram(self) -> np.ndarray:
        return self.atoms @ self.atoms.T

    def correlate(self, signals: np.ndarray) -> np.ndarray:
        """Dᵀy for each row of `signals`: (n, m) → (n, p)."""
        if self._halves is None:
            return signals @ self.atoms.T
        first, rest = self._halves
        return _two_sided(first, signals, rest.T)

    def combine(self, codes: np.ndarray) -> np.ndarray:
        """Dx for each row of the dense `codes`: (n, p) → (n, m)."""
        if self._halves is None:
            return codes @ self.atoms
        first, rest = self._halves
        return _two_sided(first.T, codes, rest)

    @cached_property
    def _halves(self) -> tuple[np.ndarray, np.ndarray] | None:
        """(A, B) with atoms = A ⊗ B. Merging the later modes keeps BLAS's matrices wide."""
        factors, dtype = self.factors, self.atoms.dtype
        if (
            factors is None
            or len(factors) < 2
            or len(factors[0]) > 1
            or self.atoms.size < MIN_FACTORED_SIZE
        ):
            return None
        rest = reduce(np.kron, [factor[0] for factor in factors[1:]])
        return factors[0][0].astype(dtype), rest.astype(dtype)


def _two_sided(left: np.ndarray, rows: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ M @ right` for each row of `rows`, read as a matrix M."""
    inner = rows.reshape(-1, len(right)) @ np.ascontiguousarray(right)
    product = left @ inner.reshape(len(rows), left.shape[1], right.shape[1])
    return product.reshape(len(rows), len(left) * right.shape[1])
