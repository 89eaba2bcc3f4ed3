"""Training samples, standardised without being copied unless they are small."""

from functools import cached_property

import numpy as np

from tensorsweep.errors import InputError

CHUNK_ENTRIES = 2**16
GRAM_COLUMNS = 2048
MOST_COPIED_ENTRIES = 2**23


class Standardised:
    """X, to be read as (X − mean) / scale.

    One scale serves every entry, since a scale for each would change the rank of the weights.
    """

    def __init__(self, X: np.ndarray) -> None:
        self.X, self.flat = X, X.reshape(len(X), -1)
        # Sums about the first sample do not cancel, and are exactly zero if all samples agree.
        first = self.flat[0].astype(np.float64)
        shift, squares = np.zeros_like(first), 0.0
        step = max(CHUNK_ENTRIES // len(first), 1)
        for start in range(0, len(X), step):
            chunk = self.flat[start : start + step].astype(np.float64)
            chunk -= first
            shift += np.ones(len(chunk)) @ chunk
            squares += float(np.vdot(chunk, chunk))
        if not np.isfinite(squares):
            raise InputError("the squares of X overflow; divide X by a constant")
        shift /= len(X)
        self.mean = first + shift
        # An infinite scale reads identical samples as zeros, rounding errors included.
        self.scale = float(np.sqrt(squares / X.size - np.mean(shift**2))) or np.inf

    @cached_property
    def working(self) -> np.ndarray:
        """X up to an offset, for repeated reading: in single precision if that copy is small."""
        representable = 1e-12 < self.scale < 1e12
        if self.X.dtype == np.float32 or self.X.size > MOST_COPIED_ENTRIES or not representable:
            return self.X
        centred = np.empty(self.flat.shape, np.float32)
        return np.subtract(self.flat, self.mean, out=centred).reshape(self.X.shape)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """⟨weights, X_i⟩ for each standardised sample."""
        products = (self.flat @ weights.ravel().astype(self.X.dtype)).astype(np.float64)
        return (products - products.mean()) / self.scale

    def combination(self, amounts: np.ndarray) -> np.ndarray:
        """Σ amounts_i X_i over the standardised samples."""
        total = (amounts - amounts.mean()).astype(self.X.dtype) @ self.flat
        return total.astype(np.float64).reshape(self.X.shape[1:]) / self.scale

    def columns(self, entries: slice) -> np.ndarray:
        """A copy of some entries of every standardised sample, in double precision."""
        columns = np.subtract(self.flat[:, entries], self.mean[entries], dtype=np.float64)
        columns /= self.scale
        return columns

    def gram(self) -> np.ndarray:
        """The inner products between standardised samples."""
        gram = np.zeros((len(self.flat), len(self.flat)))
        for start in range(0, self.flat.shape[1], GRAM_COLUMNS):
            columns = self.columns(slice(start, start + GRAM_COLUMNS))
            gram += columns @ columns.T
        return gram

    def in_own_units(self, weights: np.ndarray, intercept: float) -> tuple[np.ndarray, float]:
        """The model of X itself that equals this model of the standardised samples."""
        coef = weights / self.scale
        return coef, intercept - float(coef.ravel() @ self.mean)
