"""What the learners with an explicit separation rank share."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.algebra.separable import Factors, unit
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import energies
from tensorsweep.solvers.coding.coder import Coder, Coding
from tensorsweep.solvers.dictionary.learner import DictionaryLearner
from tensorsweep.solvers.parameters import count, is_auto, positive

_HIGHER_RANKS = (2, 3, 4, 6, 8, 12, 16, 24, 32)


@dataclass(repr=False, eq=False, kw_only=True)
class LowRankLearner(DictionaryLearner):
    """A learner of D = N(Σ_r D₁ʳ ⊗ … ⊗ D_Kʳ), where N scales the atoms to unit length.

    Parameters
    ----------
    rank : the number of terms, the separation rank. With 1 the dictionary is a Kronecker product.
        "auto" chooses it by how well held-out samples are coded.
    damping : the pull of each atom towards its last value, as a share of the atoms' mean energy.
    """

    rank: int | str = 1
    damping: float = 0.01

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        if not is_auto(self.rank):
            count("rank", self.rank)
        positive("damping", self.damping, zero=True)

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Learn a dictionary from the samples `X` of shape (n, *shape)."""
        signals = self._begin(X)
        self.rank_: int = 1 if isinstance(self.rank, str) else self.rank
        if is_auto(self.rank) and len(signals) >= 5 and len(self.shape_) > 1:
            # A fresh start could end in a local minimum that the validated fit avoided.
            best = self._best_validated(signals.reshape(-1, *self.shape_))
            self.rank_ = best.rank_
            start = Dictionary.from_factors(best.factors_ or [], signals.dtype)
        else:
            start = self._start(signals)
        self._learn(signals, start)
        if is_auto(self.rank):
            self.chosen_["rank"] = self.rank_
        return self

    def _best_validated(self, samples: np.ndarray) -> Self:
        """Raise the rank until twice running it codes a held-out fifth no better."""
        shuffled = np.random.default_rng(self.random_state).permutation(samples)
        held, training = np.split(shuffled, [len(samples) // 5])
        signals = held.reshape(len(held), -1)
        exact = 100 * np.finfo(signals.dtype).eps * energies(signals).sum()

        def cost(fit: Self, coder: Coder) -> float:
            return coder(signals, fit._dictionary(signals.dtype)).cost + exact

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best, misses = replace(self, rank=1).fit(training), 0
            for rank in _HIGHER_RANKS:
                fit = replace(self, rank=rank).fit(training)
                # Each fit may have chosen its sparsity, and more atoms would win by themselves.
                coder = max(fit.coder_, best.coder_, key=lambda coder: coder.sparsity or 0)
                better = cost(fit, coder) < 0.98 * cost(best, coder)
                best, misses = (fit, 0) if better else (best, misses + 1)
                if misses == 2:
                    break
        return best

    def _start_factors(self, signals: np.ndarray) -> Factors:
        """The Kronecker start and small random further terms, since a zero term stays zero."""
        factors = super()._start_factors(signals)
        size = (0.1 / np.sqrt(self.rank_)) ** (1 / len(factors))
        return [
            np.vstack([f, size * unit(self._rng.standard_normal((self.rank_ - 1, *f.shape[1:])))])
            for f in factors
        ]

    def _escape(self, coding: Coding, failures: int) -> Dictionary:
        # No split mends terms that were paired wrongly from the start.
        if self.rank_ > 1 and failures % 3 == 2:
            return self._start(coding.signals)
        return super()._escape(coding, failures)

    def _keep(self, dictionary: Dictionary) -> Self:
        super()._keep(dictionary)
        if self.rank_ > 1:
            self.n_parameters_ += len(dictionary.scales)
        return self
