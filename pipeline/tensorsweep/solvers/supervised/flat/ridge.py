"""Ridge regression on the flattened samples."""

import numpy as np
from sklearn import linear_model

from tensorsweep.solvers.parameters import is_auto, positive
from tensorsweep.solvers.supervised.compact import compact
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.regressor import Fit, LinearRegressor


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
        matrix, to_coef = compact(design)
        unit = design.scale**2
        if is_auto(self.alpha):
            alphas = np.sum(matrix**2) * np.logspace(2, -10, 37)
            folds = [] if design.groups is None else design.folds()
            splits = [(np.flatnonzero(f.train), np.flatnonzero(~f.train)) for f in folds]
            scoring = "neg_mean_squared_error" if splits else None
            model = linear_model.RidgeCV(alphas, cv=splits or None, scoring=scoring)
        else:
            model = linear_model.Ridge(float(self.alpha) / unit)
        coef = to_coef(model.fit(matrix, design.y).coef_)
        loss = float(np.mean((design.y - model.predict(matrix)) ** 2))
        chosen = {"alpha": float(model.alpha_ * unit)} if is_auto(self.alpha) else {}
        return Fit(coef, [loss], chosen=chosen)
