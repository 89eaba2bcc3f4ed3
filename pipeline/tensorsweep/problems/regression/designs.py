"""Random designs: sub-Gaussian entries, correlated between neighbours if asked."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np
from scipy.linalg import toeplitz

from tensorsweep.algebra.tensor import multi_mode_dot

BLOCK_ENTRIES = 1 << 21


def draw_design(
    rng: np.random.Generator,
    count: int,
    shape: tuple[int, ...],
    kind: str,
    correlation: float,
    deviation: float,
) -> np.ndarray:
    """`count` float32 samples. But for their scale, fewer samples are a prefix of more."""
    X = np.empty((count, *shape), np.float32)
    step = max(BLOCK_ENTRIES // prod(shape), 1)
    for start in range(0, count, step):
        block = X[start : start + step]
        if kind == "gaussian":
            rng.standard_normal(dtype=np.float32, out=block)
        else:
            rng.random(dtype=np.float32, out=block)
            block -= 0.5
            block[...] = np.copysign(1, block) if kind == "rademacher" else block * 12**0.5
        if correlation:
            mixers = [_mixer(size, correlation).astype(np.float32) for size in shape]
            block[...] = multi_mode_dot(block, mixers)
        block *= deviation
    return X


@lru_cache(maxsize=16)
def _mixer(size: int, correlation: float) -> np.ndarray:
    """L such that (LLᵀ)_ij = correlation^|i − j|."""
    return np.linalg.cholesky(toeplitz(correlation ** np.arange(size)))


@dataclass(frozen=True)
class Population:
    """The distribution that samples are drawn from."""

    shape: tuple[int, ...]
    kind: str
    correlation: float
    deviation: float

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return draw_design(rng, count, self.shape, self.kind, self.correlation, self.deviation)

    def power(self, coef: np.ndarray) -> float:
        """E⟨X, coef⟩²."""
        if self.correlation:
            coef = multi_mode_dot(coef, [_mixer(size, self.correlation).T for size in self.shape])
        return self.deviation**2 * float(np.vdot(coef, coef))


def inner_products(X: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """⟨X_i, coef⟩ in float64, without a float64 copy of X."""
    return np.einsum("ij,j->i", X.reshape(len(X), -1), coef.ravel())
