"""What every regressor shares: a least-squares design, its folds, and prediction."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from tensorsweep.solvers.supervised.estimator import Fit, LinearModel
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.validation import make_folds

N_FOLDS = 5
ENOUGH_HELD_OUT = 200
"""With this many held-out samples, the search's margin is half a percent of the noise variance."""


class LinearRegressor(RegressorMixin, LinearModel):
    """An estimator of y = ⟨X, coef_⟩ + intercept_."""

    def predict(self, X: Any) -> np.ndarray:
        """⟨X_i, coef_⟩ + intercept_ for each sample."""
        # einsum accumulates float32 samples in float64 without converting them all at once.
        return np.einsum("ij,j->i", self._new_data(X), self.coef_.ravel()) + self.intercept_

    def _design(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> LeastSquares:
        return LeastSquares(X, y.astype(np.float64), groups)

    def _no_signal(self, design: LeastSquares) -> Fit:
        return Fit(np.zeros(design.shape), [1.0])

    def _folds(self, design: LeastSquares) -> list[LeastSquares]:
        folds = []
        for fold in make_folds(design, np.zeros(design.n, int), N_FOLDS, np.random.default_rng(0)):
            folds.append(fold)
            if sum(design.n - fold.n for fold in folds) >= ENOUGH_HELD_OUT:
                break
        return folds
