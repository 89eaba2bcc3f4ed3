"""TeFDiL as published.

Ghassemi, Shakeri, Sarwate and Bajwa, "Learning Mixtures of Separable Dictionaries for Tensor Data",
2020.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.separable import fit_factors, positive_solver
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.published.dictionary.bcd import SumOfProducts


@dataclass(repr=False, eq=False, kw_only=True)
class TeFDiLPublished(SumOfProducts):
    """D̃ = (XᵀX + εI)⁻¹XᵀY; fit a CP model of rank `rank` to π(D̃); fold back and normalise.

    Parameters
    ----------
    ridge : ε, as a share of the Frobenius norm of XᵀX. See `SumOfProducts` for the rest.
    """

    ridge: float = 0.01

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        positive("ridge", self.ridge, zero=True)

    def _update(self, coding: Coding) -> Dictionary:
        gram, cross = coding.moments()
        free = positive_solver(gram + self.ridge * np.linalg.norm(gram) * np.eye(len(gram)))(cross)
        factors = fit_factors(free, self.grid_, self.shape_, self.rank)
        return Dictionary.from_factors(factors, coding.signals.dtype)
