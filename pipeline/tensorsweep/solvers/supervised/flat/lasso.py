"""The LASSO on the flattened samples."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.regressor import LinearRegressor
from tensorsweep.solvers.supervised.validation import choose_penalty

PENALTIES = 0.7 ** np.arange(32)
"""As shares of the least penalty at which B is zero."""
PATIENCE = 4
"""The steps over which the penalty falls fourfold, as it does in one step of SVR's search."""
VALIDATION_TOL = 2e-3
"""The held-out loss creeps by less than this at small penalties, where fits are slowest."""
ENTRY_MARGIN = 1.001
"""An entry joins the working set once its gradient passes the penalty by more than rounding."""
LEAST_GROWTH = 100
"""The working set at most doubles, or gains this many entries if that is more."""


@dataclass(repr=False, eq=False)
class Lasso(LinearRegressor):
    """scikit-learn's LASSO: minimise ‖y − ⟨X, B⟩‖² / 2n + alpha ‖B‖₁.

    Its coordinate descent runs on a working set of entries, which grows until no other entry
    breaks the optimality conditions. The solution is the same, and the design is not copied.

    Parameters
    ----------
    alpha : float or "auto"
        The penalty, in scikit-learn's units. "auto" lowers it until the held-out error stops
        falling.
    max_iter : int
        The most sweeps of coordinate descent on one working set.
    tol : float
        scikit-learn's tolerance on the duality gap.
    """

    alpha: float | str = "auto"
    max_iter: int = 10000
    tol: float = 1e-4

    @property
    def _equalises(self) -> bool:
        return is_auto(self.alpha)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("alpha", self.alpha, auto=True)
        positive("tol", self.tol)
        count("max_iter", self.max_iter)

    def _solve(self, design: LeastSquares) -> Fit:
        unit = design.scale * design.y_scale
        alphas = np.abs(design.adjoint(design.y)).max() / design.n * PENALTIES

        def errors(fold: LeastSquares) -> Iterator[np.ndarray]:
            yield fold.y**2
            yield from (fold.squared_errors(fit.coef) for fit in self.path(fold, alphas[1:]))

        if is_auto(self.alpha):
            alpha = choose_penalty(
                self._folds(design), alphas, errors, PATIENCE, tol=VALIDATION_TOL
            )
        else:
            alpha = float(self.alpha) / unit
        *_, fit = self.path(design, np.append(alphas[alphas > alpha][::2], alpha))
        fit.chosen = {"alpha": float(alpha * unit)} if is_auto(self.alpha) else {}
        return fit

    def path(self, design: Design, alphas: np.ndarray) -> Iterator[Fit]:
        """The fit at each penalty in turn, each starting from the one before."""
        coef, y, trace = np.zeros(design.flat.shape[1]), design.y[design.train], [1.0]
        gradient = np.abs(design.adjoint(design.y)).ravel() / design.n
        for alpha in alphas:
            working, trouble = np.flatnonzero(coef), None
            solved = len(working) == 0
            while True:
                gradient[working] = 0
                entering = np.flatnonzero(gradient > alpha * ENTRY_MARGIN)
                if solved and not len(entering):
                    break
                steepest = np.argsort(-gradient[entering])[: max(len(working), LEAST_GROWTH)]
                working, solved = np.union1d(working, entering[steepest]), True
                columns = design.columns(working)
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    _, path, _, (sweeps,) = lasso_path(
                        np.asfortranarray(columns[design.train]),
                        y,
                        alphas=[alpha],
                        coef_init=coef[working],
                        max_iter=self.max_iter,
                        tol=self.tol,
                        return_n_iter=True,
                    )
                unfinished = f"the duality gap was open after {sweeps} sweeps; raise max_iter"
                coef[working], trouble = path[:, 0], unfinished if sweeps >= self.max_iter else None
                residual = design.y - columns @ coef[working]
                trace.append(float(np.mean(residual[design.train] ** 2)))
                gradient = np.abs(design.adjoint(residual)).ravel() / design.n
            yield Fit(coef.copy(), trace.copy(), trouble)
