"""What the learners with an explicit separation rank share."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.algebra.separable import Factors, unit
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import squared_norms
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.learner import ESCAPE_GAIN, DictionaryLearner
from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.search import Candidate, Search, growing

FOLDS = 5  # "auto" holds out one sample in this many.
MAX_RANK = 32  # The highest that "auto" tries. BCD's equations grow with the rank's square.
EXTRA_TERMS = 0.1  # The norm of the start's further terms together, beside 1 for the first.
RESTART_EVERY = 3  # Splits cannot mend wrongly paired terms, so each third escape starts afresh.


@dataclass(repr=False, eq=False, kw_only=True)
class LowRankLearner(DictionaryLearner):
    """A learner of D = N(Σ_r D₁ʳ ⊗ … ⊗ D_Kʳ), where N scales the atoms to unit length.

    Parameters
    ----------
    rank : the number of terms, the separation rank. With 1 the dictionary is a Kronecker product.
        "auto" chooses it by how well held-out samples are coded.
    damping : the pull of each atom towards its last value, as a share of the atoms' mean energy.
    """

    rank: int | str = field(default=1, kw_only=False)
    damping: float = 0.01

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        if not is_auto(self.rank):
            count("rank", self.rank)
        positive("damping", self.damping, zero=True)

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Learn a dictionary from the samples `X` of shape (n, *shape)."""
        signals = self._prepare_fit(X)
        self.rank_: int = 1 if isinstance(self.rank, str) else self.rank
        if is_auto(self.rank) and len(signals) >= FOLDS and len(self.shape_) > 1:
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
        """The fit, from rank 1 up, that best codes held-out samples."""
        shuffled = np.random.default_rng(self.random_state).permutation(samples)
        held, training = np.split(shuffled, [len(samples) // FOLDS])
        signals = held.reshape(len(held), -1)

        def candidate(rank: int, _: Self | None) -> Candidate[int, Self]:
            fit = first if rank == 1 else replace(self, rank=rank).fit(training)
            # One coder scores all: a fit that chose more atoms a sample would win by that alone.
            return Candidate(rank, fit, first.coder_(signals, fit._dictionary(signals.dtype)).costs)

        floor = self._exact_loss(signals) * squared_norms(signals).mean()
        search = Search[int, Any](candidate, floor, ESCAPE_GAIN * self.tol)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            first = replace(self, rank=1).fit(training)
            search.grow(growing(MAX_RANK))
        return search.best.model

    def _start_factors(self, signals: np.ndarray) -> Factors:
        """The Kronecker start and small random further terms, since a zero term stays zero."""
        factors = super()._start_factors(signals)
        size = (EXTRA_TERMS / np.sqrt(self.rank_)) ** (1 / len(factors))
        return [
            np.vstack([f, size * unit(self._rng.standard_normal((self.rank_ - 1, *f.shape[1:])))])
            for f in factors
        ]

    def _escape(self, coding: Coding, failures: int) -> Dictionary:
        if self.rank_ > 1 and (failures + 1) % RESTART_EVERY == 0:
            return self._start(coding.signals)
        return super()._escape(coding, failures)

    def _store(self, dictionary: Dictionary) -> Self:
        super()._store(dictionary)
        if self.rank_ > 1:
            self.n_parameters_ += len(dictionary.scales)
        return self
