"""What scoring knows of a synthetic instance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from tensorsweep.problems.api import Context
from tensorsweep.problems.regression.designs import BLOCK_ENTRIES, Population, inner_products
from tensorsweep.problems.splits import Samples


@dataclass(frozen=True)
class Truth:
    """y = ⟨X, coef⟩ + Σ z + noise · N(0, 1), with X from `population` and z standard normal."""

    coef: np.ndarray
    noise: float
    population: Population
    n_test: int
    context: Context
    n_covariates: int = 0
    never_reaches_solvers = True
    """Scoring hands a solver only copies, so a plug-in's run needs no copy of this."""

    @cached_property
    def power(self) -> float:
        """The variance of the noise-free response."""
        return self.population.power(self.coef) + self.n_covariates

    @property
    def probes(self) -> Samples:
        """A few samples, some of them extreme, on which a predictor shows whether it is linear."""
        return _probes(self.population, self.n_covariates)

    def test_blocks(self) -> Iterator[Samples]:
        """The same `n_test` noise-free samples at every call, a few megabytes at a time."""
        rng, step = self.context.rng("test"), max(BLOCK_ENTRIES // self.coef.size, 1)
        for start in range(0, self.n_test, step):
            X, Z = _draw(rng, self.population, min(step, self.n_test - start), self.n_covariates)
            yield Samples(X, inner_products(X, self.coef) + (0 if Z is None else Z.sum(1)), None, Z)


def _draw(
    rng: np.random.Generator, population: Population, count: int, covariates: int
) -> tuple[np.ndarray, np.ndarray | None]:
    X = population.draw(rng, count)
    return X, rng.standard_normal((count, covariates)) if covariates else None


@lru_cache(maxsize=1)
def _probes(population: Population, covariates: int) -> Samples:
    X, Z = _draw(Context().rng("test"), population, 24 + covariates, covariates)
    X[::3] *= 5
    return Samples(X, np.zeros(len(X)), None, Z)
