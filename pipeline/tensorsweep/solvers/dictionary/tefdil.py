"""TeFDiL: least squares for the whole dictionary, then a CP fit to its rearrangement."""

from dataclasses import dataclass

from tensorsweep.algebra.separable import fit_factors, positive_solver
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.low_rank import LowRankLearner


@dataclass(repr=False, eq=False, kw_only=True)
class TeFDiL(LowRankLearner):
    """Tensor factorisation-based dictionary learning.

    Minimises ‖Y − XD‖² over sparse codes X (n, p) and dictionaries D (p, m) of separation rank
    `rank`. Each round solves for an unstructured D̃, and fits a CP model to π(D̃) from the last
    factors. See `LowRankLearner` and `DictionaryLearner` for the parameters.

    Ghassemi, Shakeri, Sarwate and Bajwa, IEEE Transactions on Signal Processing, 2020.
    """

    def _update(self, coding: Coding) -> Dictionary:
        current = coding.dictionary
        gram, cross = coding.moments(self.damping)
        free = positive_solver(gram)(cross)
        # The sum of products has low rank before its atoms are normalised, not after.
        target = free * current.scales[:, None]
        factors = fit_factors(target, self.grid_, self.shape_, self.rank_, current.factors)
        return Dictionary.from_factors(factors, coding.signals.dtype)
