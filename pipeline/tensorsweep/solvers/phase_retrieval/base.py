"""The estimator interface that every phase retrieval solver has."""

import warnings
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from tensorsweep.aside import Aside
from tensorsweep.errors import DivergedError, InputError
from tensorsweep.solvers.parameters import count, positive
from tensorsweep.solvers.phase_retrieval.ambiguity import ambiguity
from tensorsweep.solvers.phase_retrieval.convergence import Convergence, recording
from tensorsweep.solvers.phase_retrieval.local_minima import refutation
from tensorsweep.solvers.phase_retrieval.measurements import (
    Measurements,
    as_operator,
    check_measurements,
)

Solution = tuple[np.ndarray, Convergence]
CONSTRAINTS = ("support", "real", "nonnegative")


@dataclass(kw_only=True, eq=False, repr=False)
class PhaseRetrieval(BaseEstimator):
    """Recover frames from y[k, i] = |vdot(A[k, i], signal[k])|, each up to a phase of its own.

    `signal_` has the shape (frames, rows, cols) and the type of A, so real problems stay real.
    `trace_` holds Σ (y − |A*x|)² / Σ y² after each iteration, and `history_` the rows (seconds,
    that loss) of all runs of a low-rank fit. `converged_` is false, with a warning, if the fit was
    still improving, if it is shown to be a local minimum, or if the measurements cannot determine
    the signal.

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
        return self._fit(A, y, None)

    def _fit(self, A: Any, y: Any, guess: Any) -> Self:
        started = perf_counter()
        data, scale = check_measurements(A, y, guess)
        self.check_shape(data.shape)
        rng = np.random.default_rng(self.random_state)
        with recording() as history:
            x, convergence = self._solve(data, rng)
        self.signal_ = np.ascontiguousarray(x * scale)
        if not np.isfinite(self.signal_).all():
            raise DivergedError("the estimate is no longer finite; check the scale of A and y")
        if history and history[-1][1] != convergence.trace[-1]:  # An earlier run was kept.
            history.append((perf_counter(), convergence.trace[-1]))
        self.history_ = np.reshape(history, (-1, 2)) - (started, 0)
        searched = bool(history and getattr(self, "chosen_", None))
        self.trace_ = np.array(self.history_[:, 1] if searched else convergence.trace)
        self.n_iter_, name = len(self.trace_), type(self).__name__
        doubt = data.y.any() and (self._ambiguity(data) or convergence.doubt)
        self.converged_ = convergence.converged and not doubt
        with Aside.block:
            flaw = self.converged_ and self._local_minimum(data, x, rng)
        if flaw:
            self.converged_ = False
            warnings.warn(f"{name} {flaw}", ConvergenceWarning, stacklevel=3)
        if not convergence.converged:
            message = f"{name} was still improving after {self.n_iter_} iterations"
            warnings.warn(f"{message}; raise max_iter or tol", ConvergenceWarning, stacklevel=3)
        if doubt:
            message = f"{name} cannot tell the signal from others that fit as well: {doubt}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _ambiguity(self, data: Measurements) -> str:
        """Why the measurements cannot determine a signal of the fitted model, or ""."""
        ranks = getattr(self, "ranks_", data.shape)
        return ambiguity(data, ranks, validated=bool(getattr(self, "chosen_", None)))

    def _local_minimum(self, data: Measurements, x: np.ndarray, rng: np.random.Generator) -> str:
        """What shows that x is a local minimum, or "". The worst frame is solved afresh."""
        # Imported late, because HIO is a subclass.
        from tensorsweep.solvers.phase_retrieval.framewise.hio import fresh_fits

        z = data.operator.forward(x)
        worst = int(data.misfits(z).argmax())
        frame = data.frames(slice(worst, worst + 1))
        constraints = {key: getattr(self, key) for key in CONSTRAINTS if hasattr(self, key)}
        return refutation(frame, z[worst, None], fresh_fits(frame, rng, **constraints))

    def predict(self, A: Any) -> np.ndarray:
        """The amplitudes that A would measure of the estimate."""
        check_is_fitted(self, "signal_")
        return as_operator(A).amplitudes(self.signal_)

    def _solve(self, data: Measurements, rng: np.random.Generator) -> Solution:
        raise NotImplementedError
