"""What every regression estimator shares: an intercept, standard units and prediction."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length

from tensorsweep.errors import DivergedError
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import TensorEstimator


@dataclass
class Fit:
    """Coefficients in a `Design`'s units, and how they came about."""

    coef: np.ndarray
    losses: list[float]
    """The loss after each iteration: the mean squared residual, with any ridge penalty."""
    trouble: str | None = None
    """Why the fit did not converge, and what to do about it."""
    chosen: dict[str, Any] = field(default_factory=dict)
    offset: float = 0.0
    """The prediction at the mean sample. Least squares leaves it at the mean response."""


class LinearRegressor(RegressorMixin, TensorEstimator):
    """An estimator of y = ⟨X, coef_⟩ + intercept_.

    After `fit` it also has `n_iter_`, `converged_`, `trace_` (the training loss
    after each iteration) and `chosen_` (the parameters that it chose for itself).
    """

    def _solve(self, design: Design) -> Fit:
        raise NotImplementedError

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any) -> Design:
        return Design(X, y, groups)

    def _constant(self, design: Design) -> None:
        """Set any further attributes when X or y is constant, and `_solve` is skipped."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to X of shape (samples, *shape) and y of shape (samples,).

        Samples with the same entry in `groups` stay together in any inner validation.
        """
        X, y = self._training_data(X, y)
        check_consistent_length(y, groups)
        design = self._design(X, y, groups)
        if design.is_constant:
            self._constant(design)
            fit = Fit(np.zeros(design.shape), [1.0])
            self.coef_, self.intercept_ = fit.coef, design.y_mean
        else:
            fit = self._solve(design)
            self.coef_, self.intercept_ = design.restore(fit.coef.reshape(design.shape))
            self.intercept_ += fit.offset * design.y_scale
        if not np.isfinite(self.intercept_):
            raise DivergedError(f"{type(self).__name__} left the finite numbers")
        self.trace_ = np.array(fit.losses) * design.y_scale**2
        self.n_iter_, self.chosen_ = len(fit.losses), fit.chosen
        self.converged_ = fit.trouble is None
        if fit.trouble:
            message = f"{type(self).__name__} did not converge: {fit.trouble}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """⟨X_i, coef_⟩ + intercept_ for each sample."""
        # einsum accumulates float32 samples in float64 without converting them all at once.
        return np.einsum("ij,j->i", self._new_data(X), self.coef_.ravel()) + self.intercept_
