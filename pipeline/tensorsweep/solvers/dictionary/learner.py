"""The alternation of sparse coding and dictionary updates that every learner runs."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.algebra.separable import Factors
from tensorsweep.errors import DivergedError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import squared_norms
from tensorsweep.solvers.coding.coder import Coding, choose_sparsity
from tensorsweep.solvers.coding.model import SparseModel
from tensorsweep.solvers.dictionary.reseeding import split_slices, start_from_samples
from tensorsweep.solvers.parameters import count, one_of, positive

DEFAULT_ESCAPES = 6  # Enough to try the best few splits, and two fresh starts above rank 1.
ESCAPE_GAIN = 5  # In units of `tol`: further rounds in the same minimum can gain a few of those.
SPARSITY_ROUNDS = 4  # A cap, since the choice can cycle between two values.
POOR_FIT = 0.1  # A first fit that leaves this share of the energy may have too few atoms a sample.


@dataclass(repr=False, eq=False, kw_only=True)
class DictionaryLearner(SparseModel):
    """Alternates sparse coding with a subclass's `_update`, and keeps the best dictionary seen.

    Parameters
    ----------
    init : "samples", the default, or "dct".
    escapes : how many escapes from a stall may fail in a row. An escape gives up the least useful
        atoms to split the worst fitted. By default 6, or 0 from the DCT.
    max_iter : the most rounds.
    tol : a stall is when two rounds (three, if there are escapes) lower the loss by less than this
        share.
    random_state : the seed. See `SparseModel` for the rest.

    Attributes
    ----------
    trace_ : the coder's objective in each round, over the samples' energy. It jumps at escapes.
    """

    init: str | None = None
    escapes: int | None = None
    max_iter: int = 1000
    tol: float = 0.01
    random_state: int | None = 0

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        if self.init is not None:
            one_of("init", self.init, ("samples", "dct"))
        if self.escapes is not None:
            count("escapes", self.escapes, 0)
        count("max_iter", self.max_iter)
        positive("tol", self.tol, zero=True)

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Learn a dictionary from the samples `X` of shape (n, *shape)."""
        signals = self._prepare_fit(X)
        return self._learn(signals, self._start(signals))

    def _learn(self, signals: np.ndarray, start: Dictionary) -> Self:
        trace: list[float] = []
        dictionary = self._alternate(signals, start, trace)
        # The sparsity can only be estimated with a good dictionary, so the two alternate.
        for stage in range(SPARSITY_ROUNDS if self.chosen_ else 0):
            current, sparsity = self.chosen_["sparsity"], choose_sparsity(signals, dictionary)
            if not stage and sparsity <= current and min(trace) > POOR_FIT:
                sparsity = 2 * current
            if sparsity == current or not self.converged_:
                break
            self._set_sparsity(sparsity)
            dictionary = self._alternate(signals, dictionary, trace)
        self.trace_, self.n_iter_ = np.array(trace), min(len(trace) - 1, self.max_iter)
        if not self.converged_:
            message = f"{type(self).__name__} had not settled at max_iter={self.max_iter}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self._store(dictionary)

    def _alternate(
        self, signals: np.ndarray, dictionary: Dictionary, trace: list[float]
    ) -> Dictionary:
        """The best dictionary on the way from this one. Appends each round's loss to `trace`."""
        escapes = (
            (0 if self.init == "dct" else DEFAULT_ESCAPES) if self.escapes is None else self.escapes
        )
        energy = squared_norms(signals).sum() or 1.0
        best = coding = self.coder_(signals, dictionary)
        since, record, failures = len(trace), np.inf, 0
        trace.append(coding.cost / energy)
        self.converged_ = True
        while trace[-1] > self._exact_loss(signals) and coding.codes.nnz:
            stalled = self._stalled(trace[since:], 3 if escapes else 2)
            if stalled:
                failures = 0 if best.cost < (1 - ESCAPE_GAIN * self.tol) * record else failures + 1
                since, record = len(trace), best.cost
                if failures >= escapes:
                    break
            if len(trace) > self.max_iter:
                self.converged_ = False
                break
            dictionary = self._escape(best, failures) if stalled else self._update(coding)
            if not np.isfinite(dictionary.atoms).all():
                raise DivergedError(f"{type(self).__name__} left the finite numbers")
            coding = self.coder_(signals, dictionary)
            best = coding if coding.cost < best.cost else best
            trace.append(coding.cost / energy)
        return best.dictionary

    def _update(self, coding: Coding) -> Dictionary:
        """A better dictionary for the codes."""
        raise NotImplementedError

    def _exact_loss(self, signals: np.ndarray) -> float:
        """The share of the signals' energy that rounding leaves in the cost of an exact fit."""
        return 0.0 if self.max_residual else 100 * float(np.finfo(signals.dtype).eps)

    def _stalled(self, losses: Sequence[float], rounds: int) -> bool:
        earlier = losses[:-rounds]
        return bool(earlier) and min(losses[-rounds:]) >= (1 - self.tol) * min(earlier)

    def _prepare_fit(self, X: np.ndarray) -> np.ndarray:
        self._rng = np.random.default_rng(self.random_state)
        return super()._prepare_fit(X)

    def _start(self, signals: np.ndarray) -> Dictionary:
        return Dictionary.from_factors(self._start_factors(signals), signals.dtype)

    def _start_factors(self, signals: np.ndarray) -> Factors:
        if self.init == "dct":
            return self._cosines()
        return start_from_samples(signals.reshape(-1, *self.shape_), self.grid_, self._rng)

    def _escape(self, coding: Coding, failures: int) -> Dictionary:
        """A dictionary outside the local minimum, from which `failures` escapes have failed."""
        factors = split_slices(coding, coding.dictionary.factors or [], failures)
        return Dictionary.from_factors(factors, coding.signals.dtype)
