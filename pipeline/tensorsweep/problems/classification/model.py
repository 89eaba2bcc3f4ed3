"""Labels from a linear rule: y = [⟨β, X⟩ + σε > 0], with ε and every entry of X from N(0, 1)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, owens_t

from tensorsweep.problems.api import Context
from tensorsweep.problems.splits import Samples

BATCH_ENTRIES = 2**22


def gaussian(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Standard normal draws. With more rows, the first ones stay the same."""
    return rng.standard_normal(shape, dtype=np.float32)


def cosine(first: np.ndarray, second: np.ndarray) -> float:
    """The cosine of the angle between two tensors, or 0 if one of them is zero."""
    first, second = (array.astype(np.float64).ravel() for array in (first, second))
    norms = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.clip(first @ second / norms, -1, 1)) if norms else 0.0


@dataclass(frozen=True)
class LinearModel:
    """The truth of a synthetic instance."""

    weights: np.ndarray
    noise: float
    context: Context

    def label(self, X: np.ndarray, errors: np.ndarray) -> Samples:
        signal = X.reshape(len(X), -1) @ self.weights.ravel().astype(X.dtype)
        return Samples(X, (signal + self.noise * errors > 0).astype(int))

    def test_batches(self, count: int) -> Iterator[Samples]:
        """`count` samples independent of the training set, a few megabytes at a time."""
        rng, step = self.context.rng("test"), max(BATCH_ENTRIES // self.weights.size, 1)
        for start in range(0, count, step):
            size = min(step, count - start)
            yield self.label(gaussian(rng, (size, *self.weights.shape)), gaussian(rng, (size,)))

    def exact_rates(self, coef: np.ndarray, intercept: float) -> tuple[float, float, float]:
        """(sensitivity, specificity, AUC) of the rule ⟨coef, X⟩ + intercept > 0.

        The score and the noisy signal are jointly Gaussian, with correlation ρ. The rates are
        therefore orthant probabilities, which Owen's T function gives.
        """
        length = np.linalg.norm(coef.astype(np.float64))
        if not length:
            return float(intercept > 0), float(intercept <= 0), 0.5
        signal = np.linalg.norm(self.weights)
        rho = cosine(coef, self.weights) * signal / np.hypot(signal, self.noise)
        offset = intercept / length
        gain = 2 * owens_t(offset, np.tan(np.arcsin(rho)))
        auc = 0.5 + 2 / np.pi * np.arcsin(rho / np.sqrt(2))
        sensitivity, specificity = np.clip(ndtr([offset, -offset]) + gain, 0, 1)
        return float(sensitivity), float(specificity), float(auc)
