"""Ridge regression on the flattened samples."""

import numpy as np
from scipy.linalg import solve_triangular
from sklearn import linear_model

from tensorsweep.solvers.regression.design import Design
from tensorsweep.solvers.regression.linear import Fit, LinearRegressor, is_auto, positive


class Ridge(LinearRegressor):
    """scikit-learn's ridge regression: minimise ‖y − ⟨X, B⟩‖² + alpha ‖B‖².

    A wide design is not copied: the fit sees a square matrix with the same inner products.

    Parameters
    ----------
    alpha : float or "auto"
        The penalty, in scikit-learn's units. "auto" chooses it by leave-one-out error, or by
        held-out groups if `fit` is given any.
    """

    def __init__(self, alpha: float | str = "auto") -> None:
        self.alpha = alpha

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("alpha", self.alpha, zero=True, auto=True)

    def _solve(self, design: Design) -> Fit:
        size, unit = design.flat.shape[1], design.scale**2
        wide = size > design.n
        matrix = _root(design) if wide else design.columns(np.arange(size))
        if is_auto(self.alpha):
            alphas = np.sum(matrix**2) * np.logspace(2, -10, 37)
            folds = [] if design.groups is None else design.folds()
            splits = [(np.flatnonzero(f.train), np.flatnonzero(~f.train)) for f in folds]
            scoring = "neg_mean_squared_error" if splits else None
            model = linear_model.RidgeCV(alphas, cv=splits or None, scoring=scoring)
        else:
            model = linear_model.Ridge(float(self.alpha) / unit)
        coef = model.fit(matrix, design.y).coef_
        if wide:
            coef = design.adjoint(solve_triangular(matrix.T, coef))
        loss = float(np.mean((design.y - model.predict(matrix)) ** 2))
        chosen = {"alpha": float(model.alpha_ * unit)} if is_auto(self.alpha) else {}
        return Fit(coef, [loss], chosen=chosen)


def _root(design: Design) -> np.ndarray:
    """Triangular L with LLᵀ = AAᵀ, up to a ridge at the level of rounding."""
    kernel = design.kernel(np.arange(design.n))
    kernel.flat[:: design.n + 1] += max(4 * design.eps, 1e-12) * np.abs(kernel).sum(axis=1).max()
    return np.linalg.cholesky(kernel)
