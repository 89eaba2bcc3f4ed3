"""The LASSO on the flattened samples."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.regressor import Fit, LinearRegressor
from tensorsweep.solvers.supervised.validation import first_minimum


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

    def __init__(
        self, alpha: float | str = "auto", max_iter: int = 10000, tol: float = 1e-4
    ) -> None:
        self.alpha, self.max_iter, self.tol = alpha, max_iter, tol

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("alpha", self.alpha, auto=True)
        positive("tol", self.tol)
        count("max_iter", self.max_iter)

    def _solve(self, design: Design) -> Fit:
        unit = design.scale * design.y_scale
        alphas = np.abs(design.adjoint(design.y)).max() / design.n * 0.7 ** np.arange(32)
        if is_auto(self.alpha):
            folds = design.folds()
            paths = [self._path(fold, alphas) for fold in folds]
            errors = (
                sum(fold.held_out_error(fit.coef) for fold, fit in zip(folds, fits, strict=True))
                for fits in zip(*paths, strict=True)
            )
            alphas = alphas[: first_minimum(errors, patience=4) + 1]
        else:
            alpha = float(self.alpha) / unit
            alphas = np.append(alphas[alphas > alpha][::2], alpha)
        *_, fit = self._path(design, alphas)
        fit.chosen = {"alpha": float(alphas[-1] * unit)} if is_auto(self.alpha) else {}
        return fit

    def _path(self, design: Design, alphas: np.ndarray) -> Iterator[Fit]:
        """The fit at each penalty in turn, each starting from the one before."""
        coef, y = np.zeros(design.flat.shape[1]), design.y[design.train]
        pull, losses = np.abs(design.adjoint(design.y)).ravel() / design.n, [1.0]
        for alpha in alphas:
            working, settled = np.flatnonzero(coef), True
            stale = len(working) > 0
            while True:
                pull[working] = 0
                entering = np.flatnonzero(pull > alpha * 1.001)
                if not (len(entering) or stale):
                    break
                entering = entering[np.argsort(-pull[entering])[: max(len(working), 100)]]
                working, stale = np.union1d(working, entering), False
                columns = design.columns(working)
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", ConvergenceWarning)
                    _, path, _, sweeps = lasso_path(
                        np.asfortranarray(columns[design.train]),
                        y,
                        alphas=[alpha],
                        coef_init=coef[working],
                        max_iter=self.max_iter,
                        tol=self.tol,
                        return_n_iter=True,
                    )
                coef[working], settled = path[:, 0], sweeps[0] < self.max_iter
                residual = design.y - columns @ coef[working]
                losses.append(float(np.mean(residual[design.train] ** 2)))
                pull = np.abs(design.adjoint(residual)).ravel() / design.n
            trouble = f"the duality gap was open after {self.max_iter} sweeps; raise max_iter"
            yield Fit(coef.copy(), losses.copy(), None if settled else trouble)
