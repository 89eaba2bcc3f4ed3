"""What the learners with an explicit separation rank share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tensorsweep.solvers.dictionary.atoms import Dictionary
from tensorsweep.solvers.dictionary.checks import at_least_zero
from tensorsweep.solvers.dictionary.coding import Coding
from tensorsweep.solvers.dictionary.learner import DictionaryLearner
from tensorsweep.solvers.dictionary.separable import Factors, unit
from tensorsweep.solvers.parameters import count


@dataclass(repr=False, eq=False, kw_only=True)
class LowRankLearner(DictionaryLearner):
    """A learner of D = N(Σ_r D₁ʳ ⊗ … ⊗ D_Kʳ), where N scales the atoms to unit length.

    Parameters
    ----------
    rank : the number of terms, the separation rank. With 1 the dictionary is a Kronecker product.
    damping : the pull of each atom towards its last value, as a share of the atoms' mean energy.
    """

    rank: int = 1
    damping: float = 0.01

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        count("rank", self.rank)
        at_least_zero("damping", self.damping)

    def _start_factors(self, signals: np.ndarray) -> Factors:
        """The Kronecker start and small random further terms, since a zero term stays zero."""
        factors = super()._start_factors(signals)
        size = (0.1 / np.sqrt(self.rank)) ** (1 / len(factors))
        return [
            np.vstack([f, size * unit(self._rng.standard_normal((self.rank - 1, *f.shape[1:])))])
            for f in factors
        ]

    def _escape(self, coding: Coding, failures: int) -> Dictionary:
        # No split mends terms that were paired wrongly from the start.
        if self.rank > 1 and failures % 3 == 2:
            return self._start(coding.signals)
        return super()._escape(coding, failures)

    def _keep(self, dictionary: Dictionary) -> Self:
        super()._keep(dictionary)
        if self.rank > 1:
            self.n_parameters_ += len(dictionary.scales)
        return self
