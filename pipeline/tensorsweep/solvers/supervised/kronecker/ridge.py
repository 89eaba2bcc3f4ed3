"""Ridge regression whose prior has a covariance along each mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.folds import first_twins
from tensorsweep.solvers.supervised.intervals import IntervalRegressor
from tensorsweep.solvers.supervised.kronecker.posterior import posterior
from tensorsweep.solvers.supervised.kronecker.selection import likely_priors
from tensorsweep.solvers.supervised.least_squares import LeastSquares


@dataclass(repr=False, eq=False)
class KroneckerRidge(IntervalRegressor):
    """The posterior of B in y = ⟨X, B⟩ + noise, under vec B ~ N(0, s² Σ₁ ⊗ … ⊗ Σ_K).

    X is (samples, *shape) and B is `shape`, of any rank. There is nothing to tune.

    1. For each mode, choose Σ_k by marginal likelihood: independent, shared, smooth, scaled by
       the rows' variances, or a power of the samples' covariance along that mode.
    2. Under each of the likeliest priors, find s² likewise, or on held-out groups if there are
       groups, and the exact Gaussian posterior.
    3. Average those posteriors.

    `chosen_["prior"]` names each mode's likeliest covariance.
    """

    _equalises = True

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> LeastSquares:
        """A repeated sample would pass for proof that there is no noise, so repeats are groups."""
        return super()._design(X, y, first_twins(X, basis) if groups is None else groups, basis)

    def _solve(self, design: LeastSquares) -> Fit:
        fit = kronecker_fit(design, [] if design.groups is None else self._folds(design))
        return single_output(fit)


def kronecker_fit(design: Design, folds: Sequence[Design]) -> Fit:
    """Steps 1 to 3 for all the design's targets. Without folds, residuals leave one out."""
    priors, fits = likely_priors(design), []
    for prior in priors:
        found = posterior(design, prior.roots, folds)
        related = folds and design.groups is not None
        fits.append(found.fit(found.validated_penalty() if related else found.likeliest_penalty()))
    fit = average(fits, [prior.weight for prior in priors])
    fit.chosen = {"prior": ", ".join(priors[0].names)}
    return fit


def flat_fit(design: Design, folds: Sequence[Design]) -> Fit:
    """Plain ridge regression in the same form, with its penalty from the folds if there are any."""
    found = posterior(design, [np.ones(size) for size in design.shape], folds)
    return found.fit(found.validated_penalty() if folds else found.likeliest_penalty())


def average(fits: Sequence[Fit], weights: Sequence[float]) -> Fit:
    """The mean and variance of a mixture of posteriors."""

    def mean(values: list[Any]) -> Any:
        return sum(weight * value for weight, value in zip(weights, values, strict=True))

    coef = mean([fit.coef for fit in fits])
    return Fit(
        coef,
        [float(mean([fit.trace[-1] for fit in fits]))],
        variance=mean([fit.variance + (fit.coef - coef) ** 2 for fit in fits]),
        held_out=mean([fit.held_out for fit in fits]),
        leverage=float(mean([fit.leverage for fit in fits])),
    )


def single_output(fit: Fit) -> Fit:
    """`fit` without its axis of outputs."""
    assert fit.variance is not None and fit.held_out is not None
    fit.coef, fit.variance, fit.held_out = fit.coef[0], fit.variance[0], fit.held_out[:, 0]
    return fit
