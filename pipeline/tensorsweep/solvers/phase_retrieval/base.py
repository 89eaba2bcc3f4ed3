"""The estimator interface that every phase retrieval solver has."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from tensorsweep.errors import DivergedError, InputError
from tensorsweep.solvers.parameters import count, positive
from tensorsweep.solvers.phase_retrieval.convergence import Convergence
from tensorsweep.solvers.phase_retrieval.measurements import (
    Measurements,
    as_operator,
    check_measurements,
)

Solution = tuple[np.ndarray, Convergence]


@dataclass(kw_only=True, eq=False, repr=False)
class PhaseRetrieval(BaseEstimator):
    """Recover frames from y[k, i] = |vdot(A[k, i], signal[k])|, each up to a phase of its own.

    `signal_` has the shape (frames, rows, cols) and the type of A, so real problems stay real.
    `trace_` holds Σ (y − |A*x|)² / Σ y² after each iteration.

    Parameters:
        max_iter: The most iterations of a fit.
        tol: Stop once the misfit falls by less than this share an iteration.
        random_state: Seeds the eigensolver, and any held-out split.
    """

    max_iter: int = 500
    tol: float = 1e-3
    random_state: Any = 0

    def check_shape(self, shape: tuple[int, ...]) -> None:
        """Check every parameter against the signal's (frames, rows, cols), without data."""
        if len(shape) != 3:
            raise InputError(f"the signal's shape must be (frames, rows, cols), not {shape}")
        count("max_iter", self.max_iter)
        positive("tol", self.tol, zero=True, below=1)

    def fit(self, A: Any, y: Any) -> Self:
        """Fit to an operator or an array (frames, m, rows, cols), and amplitudes (frames, m)."""
        data, scale = check_measurements(A, y)
        self.check_shape(data.shape)
        x, convergence = self._solve(data, np.random.default_rng(self.random_state))
        self.signal_ = np.ascontiguousarray(x * scale)
        if not np.isfinite(self.signal_).all():
            raise DivergedError("the estimate is no longer finite; check the scale of A and y")
        self.trace_ = np.array(convergence.trace)
        self.n_iter_, self.converged_ = len(convergence.trace), convergence.converged
        if not self.converged_:
            warnings.warn(
                f"{type(self).__name__} was still improving after {self.n_iter_} iterations; "
                "raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict(self, A: Any) -> np.ndarray:
        """The amplitudes that A would measure of the estimate."""
        check_is_fitted(self, "signal_")
        return as_operator(A).amplitudes(self.signal_)

    def _solve(self, data: Measurements, rng: np.random.Generator) -> Solution:
        raise NotImplementedError
