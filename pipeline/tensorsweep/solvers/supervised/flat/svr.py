"""Linear support vector regression on the flattened samples."""

import warnings

import numpy as np
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.regressor import Fit, LinearRegressor
from tensorsweep.solvers.supervised.validation import first_minimum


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

    def __init__(
        self, C: float | str = "auto", epsilon: float = 0.1, max_iter: int = 2_000_000
    ) -> None:
        self.C, self.epsilon, self.max_iter = C, epsilon, max_iter

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("C", self.C, auto=True)
        positive("epsilon", self.epsilon, zero=True)
        count("max_iter", self.max_iter)

    def _solve(self, design: Design) -> Fit:
        kernel = design.kernel(np.arange(design.n))
        unit = design.y_scale / design.scale**2
        if is_auto(self.C):
            weights = 4.0 ** np.arange(12) / np.trace(kernel)
            folds = design.folds()
            errors = (sum(self._error(kernel, fold, C) for fold in folds) for C in weights)
            C = weights[first_minimum(errors, patience=2)]
        else:
            C = float(self.C) / unit
        dual, offset, settled = self._dual(kernel, design, C)
        loss = float(np.mean((design.y - kernel @ dual - offset) ** 2))
        trouble = None if settled else f"libsvm stopped after {self.max_iter} steps; raise max_iter"
        chosen = {"C": float(C * unit)} if is_auto(self.C) else {}
        return Fit(design.adjoint(dual), [loss], trouble, chosen, offset)

    def _dual(self, kernel: np.ndarray, design: Design, C: float) -> tuple[np.ndarray, float, bool]:
        """A weight for each sample, the intercept, and whether the solver finished."""
        rows = np.flatnonzero(design.train)
        model = svm.SVR(kernel="precomputed", C=C, epsilon=self.epsilon, max_iter=self.max_iter)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(kernel[np.ix_(rows, rows)], design.y[rows])
        dual = np.zeros(len(kernel))
        dual[rows[model.support_]] = model.dual_coef_[0]
        return dual, float(model.intercept_[0]), model.fit_status_ == 0

    def _error(self, kernel: np.ndarray, fold: Design, C: float) -> float:
        dual, offset, _ = self._dual(kernel, fold, C)
        return float(np.sum((fold.y - kernel @ dual - offset)[~fold.train] ** 2))
