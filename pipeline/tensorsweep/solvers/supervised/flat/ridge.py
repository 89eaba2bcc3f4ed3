"""Ridge regression on the flattened samples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn import linear_model

from tensorsweep.solvers.parameters import is_auto, positive
from tensorsweep.solvers.search import Candidate, Search
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.regressor import LinearRegressor
from tensorsweep.solvers.supervised.validation import choose_penalty

PENALTIES = np.logspace(2, -10, 37)
"""As shares of ‖A‖²: from one that leaves 1% of any signal, down to the level of rounding."""


@dataclass(repr=False, eq=False)
class Ridge(LinearRegressor):
    """scikit-learn's ridge regression: minimise ‖y − ⟨X, B⟩‖² + alpha ‖B‖².

    A wide design is not copied: the fit sees a square matrix with the same inner products.

    Parameters
    ----------
    alpha : float or "auto"
        The penalty, in scikit-learn's units. "auto" chooses it by leave-one-out error, or by
        held-out groups if `fit` is given any.
    """

    alpha: float | str = "auto"

    @property
    def _equalises(self) -> bool:
        return is_auto(self.alpha)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("alpha", self.alpha, zero=True, auto=True)

    def _solve(self, design: LeastSquares) -> Fit:
        matrix, to_coef = design.compact()
        unit, alphas = design.scale**2, np.vdot(matrix, matrix) * PENALTIES

        def path(fold: LeastSquares) -> Iterator[np.ndarray]:
            targets = np.tile(fold.y[:, None], len(alphas))
            model = linear_model.Ridge(alphas, solver="svd")
            model.fit(matrix[fold.train], targets[fold.train])
            return iter((targets - model.predict(matrix)).T ** 2)

        if not is_auto(self.alpha):
            alpha = float(self.alpha) / unit
        elif design.groups is not None:
            alpha = choose_penalty(self._folds(design), alphas, path, patience=len(alphas))
        else:
            model = linear_model.RidgeCV(alphas, store_cv_results=True).fit(matrix, design.y)
            errors = dict(zip(alphas, model.cv_results_.T, strict=True))
            search = Search[float, None](lambda alpha, _: Candidate(alpha, None, errors[alpha]))
            search.grow(alphas, patience=len(alphas))
            alpha = search.best.size
        weights = linear_model.ridge_regression(matrix, design.y, alpha, check_input=False)
        loss = float(np.mean((design.y - matrix @ weights) ** 2))
        chosen = {"alpha": float(alpha * unit)} if is_auto(self.alpha) else {}
        return Fit(to_coef(weights), [loss], chosen=chosen)
