"""The state of a Markov chain over sparse Tucker tensors, and what a run of it has learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tensorsweep.algebra.decompositions import hosvd
from tensorsweep.solvers.supervised.bayesian.gibbs import KIND_PRIOR
from tensorsweep.solvers.supervised.glm.tucker import TuckerStructure

NOISE_FREE = 1e-10
"""The error below which the samples' variance would be lost to rounding."""
MOST_LEVERAGE = 0.7
"""Beyond this, uncertainty about B is over twice the noise, and its estimate is unreliable."""


class Chain(TuckerStructure):
    """One sample of B = core ×_k factors[k], and each mode's weights of the kinds of row."""

    def __init__(self, core: np.ndarray, factors: Sequence[np.ndarray]) -> None:
        self.padded = np.zeros((core.ndim, max(map(len, factors)), max(core.shape)))
        self.factors = [self.padded[k, : len(f), : f.shape[1]] for k, f in enumerate(factors)]
        for view, factor in zip(self.factors, factors, strict=True):
            view[...] = factor
        super().__init__([*(factor.T for factor in self.factors), np.ascontiguousarray(core)])
        self.weights = np.tile(np.divide(KIND_PRIOR, sum(KIND_PRIOR)), (core.ndim, 1))

    @property
    def core(self) -> np.ndarray:
        return self.blocks[-1]

    def set_core(self, entries: np.ndarray) -> None:
        self.blocks[-1] = entries.reshape(self.core.shape)

    @classmethod
    def random(
        cls, rng: np.random.Generator, shape: Sequence[int], ranks: Sequence[int], energy: float
    ) -> Self:
        """A dense tensor whose squared norm is about `energy`."""
        factors = [rng.normal(0, p**-0.5, (p, r)) for p, r in zip(shape, ranks, strict=True)]
        return cls(rng.normal(0, np.sqrt(energy / np.prod(ranks)), ranks), factors)

    @classmethod
    def near(
        cls, tensor: np.ndarray, ranks: Sequence[int], rows: Sequence[np.ndarray] | None = None
    ) -> Self:
        """The truncated HOSVD of `tensor`, or of its part on `rows`."""
        rows = rows or [np.arange(size) for size in tensor.shape]
        core, parts = hosvd(tensor[np.ix_(*rows)], ranks)
        chain = cls(core, [np.zeros(sizes) for sizes in zip(tensor.shape, ranks, strict=True)])
        for factor, kept, part in zip(chain.factors, rows, parts, strict=True):
            factor[kept] = part
        return chain


@dataclass(frozen=True)
class Posterior:
    """Averages over a chain, in a `Design`'s units, where the response has variance 1."""

    mean: np.ndarray
    probabilities: list[np.ndarray]
    """For each mode, the probability that each row is non-zero."""
    error: float
    """The estimated mean squared error on new samples."""
    leverage: float
    """The degrees of freedom per sample. At 1 the fit can interpolate anything."""
    explained: float
    """The variance of the predictions."""
    trace: list[float]
    converged: bool
    square: np.ndarray
    """The mean of each entry's square."""
    held_out: np.ndarray
    """Each sample's estimated residual, had it been left out."""

    def squared_error(self, coef: np.ndarray) -> np.ndarray:
        """The expected square of each entry's distance from `coef`."""
        return np.maximum(self.square - self.mean**2, 0) + (self.mean - coef) ** 2

    @property
    def noise(self) -> float:
        """The part of `error` that is the noise's variance."""
        return self.error * max(1 - self.leverage, 0.0)

    @property
    def uncertainty(self) -> float:
        """The part of `error` that is the posterior variance of the predictions."""
        return self.error * self.leverage

    @property
    def determined(self) -> bool:
        """Whether the predictions vary at least twice as much as they are uncertain."""
        return self.leverage < MOST_LEVERAGE and self.uncertainty < self.explained / 2

    def selected(self) -> list[np.ndarray]:
        """Each mode's likeliest rows: all above even odds, and as many as are expected."""
        counts = [max(np.sum(p > 0.5), round(p.sum()), 1) for p in self.probabilities]
        orders = [np.argsort(-p, kind="stable") for p in self.probabilities]
        return [np.sort(order[:count]) for order, count in zip(orders, counts, strict=True)]
