"""The fits that `auto` combines, where they need more than their own solver gives."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from tensorsweep.solvers.search import PATIENCE, Ranks
from tensorsweep.solvers.supervised.bayesian.inference import Inference
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.flat.lasso import PENALTIES, VALIDATION_TOL, Lasso
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.validation import CrossValidation, when_held_out

LASSO_SHARES = PENALTIES[2::2]
"""Every second penalty of the LASSO's own search. An average does not need a finer one."""
LASSO_SWEEPS, LASSO_TOL = 300, 1e-3
"""Coordinate descent crawls on strongly correlated entries, where the other members do better."""
COLLINEAR_SHARE = 0.01
"""Directions with less than this share of an entry's variance are left shrunk."""
STUDENT_VARIANCE = 2.0
"""Five folds give a variance with four degrees of freedom, and Student's t₄ has variance 2."""


def tucker_residuals(
    design: LeastSquares, folds: Sequence[LeastSquares], ranks: Ranks, inference: Inference
) -> np.ndarray:
    """The held-out residuals of the sparse Tucker posterior mean, from chains half as long."""

    def residuals(fold: LeastSquares) -> np.ndarray:
        with fold.training_samples() as (X, y):
            part, coef = LeastSquares(X, y), np.zeros(design.shape)
            if part.scale and part.y_scale:
                own = Inference(part, inference.rng, inference.max_iter // 2, inference.sweeps // 2)
                coef = part.y_scale * design.scale / part.scale * own.posterior(ranks).mean
        return fold.y - fold.forward(coef)

    return when_held_out(folds, map(residuals, folds))


def lasso_fits(design: Design, folds: Sequence[Design]) -> tuple[Fit, list[np.ndarray]]:
    """The LASSO of each column of the targets under one validated penalty, and each fold's B."""
    targets, lasso = design.centre(design.targets).T, Lasso(max_iter=LASSO_SWEEPS, tol=LASSO_TOL)
    largest = max(np.abs(design.adjoint(column)).max() for column in targets) / design.n
    alphas = largest * LASSO_SHARES

    def path(fold: Design, alphas: np.ndarray) -> Iterator[np.ndarray]:
        views = [copy(fold) for _ in targets]
        for view, column in zip(views, targets, strict=True):
            view.y = fold.centre(column)
        for fits in zip(*(lasso.path(view, alphas) for view in views), strict=True):
            yield np.reshape([fit.coef for fit in fits], (-1, *design.shape))

    def fit(fold: Design, *_: object) -> tuple[np.ndarray, np.ndarray]:
        coefs = next(paths[fold])
        return coefs, ((fold.centre(targets.T) - scores(fold, coefs)) ** 2).sum(axis=1)

    paths = {fold: path(fold, alphas) for fold in folds}
    search = CrossValidation(folds, fit, tol=VALIDATION_TOL)
    search.grow(range(len(alphas)), PATIENCE)
    *_, coef = path(design, alphas[: search.best.size + 1])
    bias = np.array([_shrinkage(design, *pair) for pair in zip(coef, targets, strict=True)])
    leverage = np.count_nonzero(coef) / targets.size
    return Fit(coef, [], variance=bias**2, leverage=leverage), search.best.model


def _shrinkage(design: Design, coef: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far the penalty holds each non-zero from least squares, which no jackknife shows."""
    support, bias = np.flatnonzero(coef), np.zeros(coef.shape)
    if len(support):
        columns = design.columns(support)
        residual = y - columns @ coef.flat[support]
        gram = columns.T @ columns
        ridge = COLLINEAR_SHARE * np.trace(gram) / len(gram) * np.eye(len(gram))
        bias.flat[support] = np.linalg.solve(gram + ridge, residual @ columns)
    return bias


def scores(fold: Design, coefs: np.ndarray) -> np.ndarray:
    """(samples, outputs), less what the fold's training mean and covariates account for."""
    return np.column_stack([fold.forward(coef) for coef in coefs])


def from_folds(design: Design, folds: Sequence[Design], fit: Fit, coefs: list[np.ndarray]) -> Fit:
    """`fit` with the folds' held-out residuals, and their `coefs`' jackknife variance added."""
    parts = (f.centre(design.targets) - scores(f, c) for f, c in zip(folds, coefs, strict=True))
    kept = np.mean([fold.n for fold in folds]) / design.n
    variance = kept / (1 - kept) * np.var(coefs, axis=0) if len(folds) > 1 else fit.coef**2
    variance = STUDENT_VARIANCE * variance + (0 if fit.variance is None else fit.variance)
    return replace(fit, held_out=when_held_out(folds, parts), variance=variance)


def combine(fits: dict[str, Fit], weights: np.ndarray) -> Fit:
    """The weighted mean of the fits, whose errors are taken to be perfectly correlated.

    Where the members disagree by more than their errors allow, the disagreement is the error.
    """
    pairs = list(zip(weights, fits.values(), strict=True))
    coef: Any = sum(weight * fit.coef for weight, fit in pairs)
    own = sum(weight * np.sqrt(np.maximum(fit.variance, 0)) for weight, fit in pairs)
    error = np.maximum(own, sum(weight * np.abs(fit.coef - coef) for weight, fit in pairs))
    chosen = {name: round(float(weight), 2) for name, weight in zip(fits, weights, strict=True)}
    for fit in fits.values():
        chosen |= fit.chosen
    leverage = float(sum(weight * fit.leverage for weight, fit in pairs))
    return Fit(coef, [], chosen=chosen, variance=error**2, leverage=leverage)
