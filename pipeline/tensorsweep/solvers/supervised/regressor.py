"""What every regressor shares: a least-squares design, its folds, and prediction."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from tensorsweep.solvers.supervised.covariates import Rotation
from tensorsweep.solvers.supervised.estimator import Fit, LinearModel, check_finite
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.validation import make_folds

N_FOLDS = 5
ENOUGH_HELD_OUT = 200
"""With this many held-out samples, the search's margin is half a percent of the noise variance."""


class LinearRegressor(RegressorMixin, LinearModel):
    """An estimator of y = ⟨X, coef_⟩ + intercept_."""

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """⟨X_i, coef_⟩ + intercept_ for each sample, plus the effect of any covariates."""
        flat = self._new_data(X)
        # einsum accumulates float32 samples in float64 without converting them all at once.
        return np.einsum("ij,j->i", flat, self.coef_.ravel()) + self._offsets(covariates, len(flat))

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> LeastSquares:
        y = y.astype(np.float64)
        if basis.size:
            check_finite(X)
            rotate = Rotation(basis, y)
            X, y, groups = rotate(X), rotate(y), None if groups is None else groups[rotate.kept]
        return LeastSquares(X, y, groups)

    def _covariate_weights(self, design: Any, fit: Fit, y: np.ndarray, basis: np.ndarray) -> Any:
        return y.astype(np.float64) @ basis

    def _no_signal(self, design: LeastSquares) -> Fit:
        return Fit(np.zeros(design.shape), [1.0])

    def _folds(self, design: LeastSquares) -> list[LeastSquares]:
        folds = []
        for fold in make_folds(design, np.zeros(design.n, int), N_FOLDS, np.random.default_rng(0)):
            folds.append(fold)
            if sum(design.n - fold.n for fold in folds) >= ENOUGH_HELD_OUT:
                break
        return folds
