"""The plain alternation of sparse coding and a dictionary update.

Its start, its number of rounds and its stopping rule are those of the experiments of Ghassemi,
Shakeri, Sarwate and Bajwa, "Learning Mixtures of Separable Dictionaries for Tensor Data", 2020.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil, prod
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.algebra.separable import Factors, unit
from tensorsweep.algebra.tensor import unfold
from tensorsweep.errors import DivergedError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import squared_norms
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.coding.model import SparseModel
from tensorsweep.solvers.parameters import count, one_of, positive

ATOMS_PER_NONZERO = 20  # The authors' sparsity is p / 20, rounded up.
WINDOW, SETTLED = 3, 0.01  # A fit has settled if its last 3 rounds gained under 1% together.


@dataclass(repr=False, eq=False, kw_only=True)
class PublishedLearner(SparseModel):
    """Code the samples, update the dictionary, repeat, and return the last dictionary.

    The published constants suit pixels in [0, 1], so the samples are divided by their largest
    magnitude. With neither `sparsity` nor `max_residual`, OMP takes p / 20 atoms.

    Parameters
    ----------
    init : "samples" starts from randomly drawn samples or, for factors, their fibres; or "dct".
    max_iter : the most rounds.
    tol : stop once ‖Y − XD‖ changes by less than this in a round.
    random_state : the seed. See `SparseModel` for the rest.

    Attributes
    ----------
    trace_ : ‖Y − XD‖² over ‖Y‖² in each round.
    """

    init: str = "samples"
    max_iter: int = 50
    tol: float = 1e-4
    random_state: int | None = 0

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        one_of("init", self.init, ("samples", "dct"))
        count("max_iter", self.max_iter)
        positive("tol", self.tol, zero=True)

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Learn a dictionary from the samples `X` of shape (n, *shape)."""
        signals = self._prepare_fit(X)
        if self.chosen_:
            self._set_sparsity(min(ceil(prod(self.grid_) / ATOMS_PER_NONZERO), signals.shape[1]))
        peak = float(np.abs(signals).max()) or 1.0
        signals, errors = signals / peak, []
        dictionary = self._start(signals, np.random.default_rng(self.random_state))
        rounds, stopped = self._rounds(signals, dictionary, peak), True
        for dictionary, error in islice(rounds, self.max_iter):
            if not np.isfinite(dictionary.atoms).all():
                raise DivergedError(f"{type(self).__name__} left the finite numbers")
            errors.append(error)
            if len(errors) > 1 and abs(errors[-1] - errors[-2]) < self.tol:
                break
        else:
            stopped = len(errors) < self.max_iter
        self.trace_ = np.square(errors) / (squared_norms(signals).sum() or 1.0)
        earlier = self.trace_[:-WINDOW].min(initial=np.inf)
        self.n_iter_ = len(errors)
        self.converged_ = bool(stopped or self.trace_.min() >= (1 - SETTLED) * earlier)
        if not self.converged_:
            message = f"{type(self).__name__} had not settled at max_iter={self.max_iter}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._store(dictionary)
        if self.factors_ and len(self.factors_[0]) > 1:
            self.n_parameters_ += len(dictionary.scales)
        return self

    def _rounds(
        self, signals: np.ndarray, dictionary: Dictionary, peak: float
    ) -> Iterator[tuple[Dictionary, float]]:
        """Each round's dictionary, and ‖Y − XD‖ of the codes from which it was updated."""
        bound = self.max_residual and self.max_residual / peak**2
        coder = replace(self.coder_, max_residual=bound, alpha=self.coder_.alpha / peak)
        while (coding := coder(signals, dictionary)).codes.nnz:
            dictionary = self._update(coding)
            yield dictionary, float(np.sqrt(coding.residuals.sum()))

    def _update(self, coding: Coding) -> Dictionary:
        raise NotImplementedError

    def _start(self, signals: np.ndarray, rng: np.random.Generator) -> Dictionary:
        return Dictionary.from_factors(self._start_factors(signals, 1, rng), signals.dtype)

    def _start_factors(self, signals: np.ndarray, rank: int, rng: np.random.Generator) -> Factors:
        """For each mode and term, fibres of the samples. The DCT replaces the first term."""
        samples, factors = signals.reshape(-1, *self.shape_), []
        for mode, (p, cosines) in enumerate(zip(self.grid_, self._cosines(), strict=True)):
            fibres = draw_rows(unfold(samples, mode + 1).T, rank * p, rng)
            factors.append(fibres.reshape(rank, p, -1))
            if self.init == "dct":
                factors[-1][0] = cosines[0]
        return factors


def draw_rows(rows: np.ndarray, number: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct non-zero rows at unit length, and Gaussian ones where those run out."""
    usable = np.flatnonzero(rows.any(axis=1))
    drawn = rows[rng.choice(usable, min(number, len(usable)), replace=False)]
    return unit(np.vstack([drawn, rng.standard_normal((number - len(drawn), rows.shape[1]))]))
