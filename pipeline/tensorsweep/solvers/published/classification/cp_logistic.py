"""CP-logistic regression as published: Algorithm 1 on equation 3.13. CP-SVM runs the same loop.

Kwon, "Optimization Problems with Low-Dimensional Tensor Structure", 2022. What the text leaves open
follows the author's code: a mean loss, a squared penalty, the minimiser and the tolerances.
"""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import norm
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.algebra.decompositions import cp_to_tensor, khatri_rao
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.parameters import count, positive
from tensorsweep.solvers.supervised.classifier import OneAgainstRest
from tensorsweep.solvers.supervised.estimator import check_finite

MAX_FACTOR_ENTRIES = 2000
"""SLSQP holds dense matrices of this side, and a step's cost grows with its cube."""


@dataclass(repr=False, eq=False)
class PublishedAlternation(OneAgainstRest):
    """From standard normal factors, minimise mean ℓ(y ⟨W, X⟩) + λ‖A_i‖² over each factor in turn.

    There is no intercept. The constants suit entries of mean square one, so X is read on that
    scale. Beyond two classes, each is fitted against the rest.

    Parameters
    ----------
    rank : the number of rank-one terms.
    penalty : λ.
    max_iter : the most sweeps, T.
    tol : stop once a sweep changes the last factor's objective by no more than this.
    factor_tol : the tolerance of SLSQP, which minimises over one factor.
    random_state : seeds the start.
    """

    rank: int
    _: KW_ONLY
    penalty: float = 1e-5
    max_iter: int = 200
    tol: float = 1e-6
    factor_tol: float = 1e-4
    random_state: Any = 0

    def check_shape(self, shape: tuple[int, ...]) -> None:
        count("max_iter", self.max_iter)
        for name in ("penalty", "tol", "factor_tol"):
            positive(name, getattr(self, name), zero=name != "factor_tol")
        if count("rank", self.rank) * max(shape) > MAX_FACTOR_ENTRIES:
            raise InfeasibleError(
                f"a factor of {max(shape)} × {self.rank} has over {MAX_FACTOR_ENTRIES} entries; "
                "lower the rank, or use cp_logistic or cp_svm"
            )

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to X of shape (samples, *shape) and labels y of any type."""
        X, y = self._training_data(X, y)
        check_finite(X)
        rng = np.random.default_rng(self.random_state)
        scale = float(norm(X.ravel(), check_finite=False)) / X.size**0.5 or 1.0
        fits = [self._alternate(X, scale, signs, rng) for signs in self._signs(self._encode(y))]
        weights, traces, settled = zip(*fits, strict=True)
        self.coef_ = (weights[0] if len(fits) == 1 else np.array(weights)) / scale
        self.intercept_ = 0.0 if len(fits) == 1 else np.zeros(len(fits))
        self.trace_ = np.array(max(traces, key=len))
        self.n_iter_, self.converged_ = len(self.trace_), all(settled)
        if not self.converged_:
            message = f"{type(self).__name__} was still changing after {self.max_iter} sweeps"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _alternate(
        self, X: np.ndarray, scale: float, signs: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, list[float], bool]:
        """W, the objective after each sweep, and whether that settled."""
        factors = [rng.standard_normal((size, self.rank)) for size in self.shape_]
        trace = [np.inf]
        for _ in range(self.max_iter):
            for mode, factor in enumerate(factors):
                design = _factor_design(X, factors, mode) * (signs[:, None] / scale)
                options = {"jac": True, "method": "SLSQP", "tol": self.factor_tol}
                found = minimize(self._objective, factor.ravel(), (design,), **options)
                factors[mode] = found.x.reshape(factor.shape)
            trace.append(float(found.fun))
            if settled := abs(trace[-1] - trace[-2]) <= self.tol:
                break
        return cp_to_tensor(factors), trace[1:], settled

    def _objective(self, factor: np.ndarray, design: np.ndarray) -> tuple[float, np.ndarray]:
        losses, slopes = self._loss(design @ factor)
        value = losses.mean() + self.penalty * (factor @ factor)
        return value, slopes @ design / len(design) + 2 * self.penalty * factor

    def _loss(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """ℓ and ℓ′ at each margin."""
        raise NotImplementedError

    def _scores(self, flat: np.ndarray, covariates: Any) -> np.ndarray:
        if covariates is not None:
            raise InputError("covariates were given, but the published classifiers have none")
        return np.einsum("ij,kj->ik", flat, self.coef_.reshape(-1, flat.shape[1]))


class CPLogisticPublished(PublishedAlternation):
    """Algorithm 1 with ℓ(m) = log(1 + exp(−m)). See `PublishedAlternation` for the parameters."""

    def _loss(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -log_expit(margins), -expit(-margins)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability: (samples, classes), with rows that sum to one."""
        scores = self.decision_function(X)
        odds = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return softmax(log_expit(odds), axis=1)


def _factor_design(X: np.ndarray, factors: list[np.ndarray], mode: int) -> np.ndarray:
    """Equation 3.17: the matrix that takes one factor, flattened, to each sample's ⟨W, X⟩."""
    others = [np.ones((1, factors[0].shape[1])), *factors[:mode], *factors[mode + 1 :]]
    unfolded = np.moveaxis(X, mode + 1, 1).reshape(len(X), X.shape[mode + 1], -1)
    return (unfolded @ khatri_rao(others).astype(X.dtype)).reshape(len(X), -1)
