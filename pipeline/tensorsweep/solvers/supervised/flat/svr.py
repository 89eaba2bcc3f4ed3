"""Linear support vector regression on the flattened samples."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.search import PATIENCE
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.regressor import LinearRegressor
from tensorsweep.solvers.supervised.validation import choose_penalty

WEIGHTS = np.r_[0.01, 4.0 ** np.arange(12)]
"""C ‖A‖², which bounds the predictions' deviation: the first leaves 1% of that of y."""
LIBSVM_TOL = 1e-3
"""libsvm's default tolerance, and so the accuracy of a held-out loss."""


@dataclass(repr=False, eq=False)
class SVR(LinearRegressor):
    """scikit-learn's linear SVR: minimise ½‖B‖² + C Σ max(|y − ⟨X, B⟩ − b| − ε, 0).

    Parameters
    ----------
    C : float or "auto"
        The weight of the loss, in scikit-learn's units. "auto" raises it until the held-out error
        stops falling.
    epsilon : float
        ε, as a fraction of the standard deviation of y.
    max_iter : int
        The most steps of libsvm's solver in one fit.
    """

    C: float | str = "auto"
    epsilon: float = 0.1
    max_iter: int = 2_000_000

    @property
    def _equalises(self) -> bool:
        return is_auto(self.C)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("C", self.C, auto=True)
        positive("epsilon", self.epsilon, zero=True)
        count("max_iter", self.max_iter)

    def _solve(self, design: LeastSquares) -> Fit:
        gram, unit = design.gram(), design.y_scale / design.scale**2
        weights = WEIGHTS / np.trace(gram)

        def solve(fold: LeastSquares, C: float) -> tuple[svm.SVR, np.ndarray, np.ndarray]:
            """The model, its weight for each sample, and each sample's squared error."""
            rows = fold.order[fold.train[fold.order]]
            model = svm.SVR(kernel="precomputed", C=C, epsilon=self.epsilon, max_iter=self.max_iter)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(gram[np.ix_(rows, rows)], fold.y[rows])
            dual = np.zeros(len(gram))
            dual[rows[model.support_]] = model.dual_coef_[0]
            return model, dual, (fold.y - gram @ dual - model.intercept_) ** 2

        def path(fold: LeastSquares) -> Iterator[np.ndarray]:
            return (solve(fold, C)[2] for C in weights)

        if is_auto(self.C):
            C = choose_penalty(self._folds(design), weights, path, PATIENCE, tol=LIBSVM_TOL)
        else:
            C = float(self.C) / unit
        model, dual, errors = solve(design, C)
        trouble = (
            f"libsvm took {self.max_iter} steps; raise max_iter" if model.fit_status_ else None
        )
        chosen = {"C": float(C * unit)} if is_auto(self.C) else {}
        return Fit(design.adjoint(dual), [errors.mean()], trouble, chosen, model.intercept_[0])
