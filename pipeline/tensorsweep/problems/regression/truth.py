"""What scoring knows of a synthetic instance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from tensorsweep.problems.api import Context
from tensorsweep.problems.regression.designs import BLOCK_ENTRIES, Population


@dataclass(frozen=True)
class Truth:
    """y = ⟨X, coef⟩ + noise · N(0, 1), with X from `population`."""

    coef: np.ndarray
    noise: float
    population: Population
    n_test: int
    context: Context
    never_reaches_solvers = True
    """Scoring hands a solver only copies, so a plug-in's run needs no copy of this."""

    @cached_property
    def power(self) -> float:
        """The variance of the noise-free response."""
        return self.population.power(self.coef)

    @property
    def probes(self) -> np.ndarray:
        """A few samples, some of them extreme, on which a predictor shows whether it is linear."""
        return _probes(self.population)

    def test_blocks(self) -> Iterator[np.ndarray]:
        """The same `n_test` fresh samples at every call, a few megabytes at a time."""
        rng, step = self.context.rng("test"), max(BLOCK_ENTRIES // self.coef.size, 1)
        for start in range(0, self.n_test, step):
            yield self.population.draw(rng, min(step, self.n_test - start))


@lru_cache(maxsize=1)
def _probes(population: Population) -> np.ndarray:
    X = population.draw(Context().rng("test"), 24)
    X[::3] *= 5
    return X
