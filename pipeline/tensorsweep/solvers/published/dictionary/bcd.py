"""Block coordinate descent on a sum of Kronecker products, as published.

Ghassemi, Shakeri, Sarwate and Bajwa, "Learning Mixtures of Separable Dictionaries for Tensor Data",
2020. Unlike in the authors' code, each block sees the others' current values and the atoms' scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.bcd import mode_equations, rearranged_moments
from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.published.dictionary.base import PublishedLearner


@dataclass(repr=False, eq=False, kw_only=True)
class SumOfProducts(PublishedLearner):
    """A learner of D = N(Σ_r D₁ʳ ⊗ … ⊗ D_Kʳ).

    Parameters
    ----------
    rank : the number of terms, the separation rank. See `PublishedLearner` for the rest.
    """

    rank: int = field(default=1, kw_only=False)

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        count("rank", self.rank)

    def _start(self, signals: np.ndarray, rng: np.random.Generator) -> Dictionary:
        return Dictionary.from_factors(self._start_factors(signals, self.rank, rng), signals.dtype)


@dataclass(repr=False, eq=False, kw_only=True)
class BCDPublished(SumOfProducts):
    """Least squares for one D_kʳ at a time, with the rest fixed; then normalise the atoms."""

    def _update(self, coding: Coding) -> Dictionary:
        return update_blocks(coding, self.grid_, self.shape_)


def update_blocks(coding: Coding, grid: Sequence[int], shape: Sequence[int]) -> Dictionary:
    factors = [factor.copy() for factor in coding.dictionary.factors or ()]
    gram, cross = rearranged_moments(coding, grid, shape)
    for mode, (p, m) in enumerate(zip(grid, shape, strict=True)):
        normal, target = mode_equations(gram, cross, factors, mode)
        for term in range(len(factors[mode])):
            rows = slice(term * p, (term + 1) * p)
            descent = target[rows] - normal[rows] @ factors[mode].reshape(-1, m)
            factors[mode][term] += np.linalg.lstsq(normal[rows, rows], descent)[0]
    return Dictionary.from_factors(factors, coding.signals.dtype)
