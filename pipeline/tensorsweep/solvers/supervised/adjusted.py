"""Covariates for a solver that knows nothing of them.

The solver sees X with the covariates' linear effect removed, as estimated on the training samples,
and their effect on y is added to its predictions.
"""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import has_fit_parameter

from tensorsweep.solvers.supervised.covariates import (
    Rotation,
    learn_covariates,
    loadings,
    new_basis,
    subtract,
)
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import fit_with_groups
from tensorsweep.solvers.supervised.stacking import stack_scores
from tensorsweep.solvers.supervised.validation import make_folds, when_held_out

N_FOLDS = 5
LEAST_PROBABILITY = 0.01
"""A forest's or a neighbour vote's probability of zero counts as this."""
_REPORTED = ("coef_", "n_iter_", "converged_", "trace_", "chosen_")


class Adjusted:
    """Shows the solver's own report of its fit."""

    def __init__(self, solver: Any) -> None:
        self.solver = solver

    def _adopt_results(self) -> None:
        for name in _REPORTED:
            if (value := getattr(self.solver, name, None)) is not None:
                setattr(self, name, value)


class AdjustedRegressor(Adjusted):
    """For a least-squares solver this is exactly the fit with unpenalised covariates."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: Any = None, covariates: Any = None) -> Self:
        self.covariates_, basis = learn_covariates(covariates, len(y))
        self.loadings_, self.effect_, rotate = loadings(basis, X), y @ basis, Rotation(basis, y)
        groups = None if groups is None else np.asarray(groups)[rotate.kept]
        fit_with_groups(self.solver, rotate(X), rotate(y.astype(np.float64)), groups)
        self._adopt_results()
        return self

    def predict(self, X: np.ndarray, covariates: Any = None) -> np.ndarray:
        basis = new_basis(self.covariates_, covariates, len(X))
        own = self.solver.predict(subtract(X.copy(), basis, self.loadings_))
        return np.ravel(own) + basis @ self.effect_


class AdjustedClassifier(ClassifierMixin, Adjusted):
    """A logistic model joins the covariates to the solver's scores. Labels are codes from 0.

    It is fitted to held-out scores, since a flexible solver's training scores are all but the
    labels. That costs five more fits.
    """

    def fit(self, X: np.ndarray, y: np.ndarray, groups: Any = None, covariates: Any = None) -> Self:
        self.covariates_, basis = learn_covariates(covariates, len(y))
        self.classes_, design = np.unique(y), Design(X, y, groups, basis)
        folds = list(make_folds(design, y, N_FOLDS, np.random.default_rng(0)))

        def scores(fold: Design, solver: Any) -> np.ndarray:
            adjusted, rows = subtract(X.copy(), *fold.covariate_effect()), fold.train
            fit_with_groups(
                solver, adjusted[rows], y[rows], None if groups is None else groups[rows]
            )
            return _scores(solver, adjusted)

        found = [scores(fold, deepcopy(self.solver)) for fold in folds]
        own, self.loadings_ = scores(design, self.solver), loadings(basis, X)
        stack = stack_scores([when_held_out(folds, found) if folds else own], design)
        self.scale_, self.offset_, self.effect_ = stack.weights[0], stack.intercept, stack.effect
        self._adopt_results()
        return self

    def decision_function(self, X: np.ndarray, covariates: Any = None) -> np.ndarray:
        basis = new_basis(self.covariates_, covariates, len(X))
        own = _scores(self.solver, subtract(X.copy(), basis, self.loadings_))
        scores = self.scale_ * own + self.offset_ + basis @ self.effect_.T
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: np.ndarray, covariates: Any = None) -> np.ndarray:
        scores = self.decision_function(X, covariates)
        return softmax(np.outer(scores, [0, 1]) if scores.ndim == 1 else scores, axis=1)

    def predict(self, X: np.ndarray, covariates: Any = None) -> np.ndarray:
        return self.classes_[self.predict_proba(X, covariates).argmax(axis=1)]


def taking_covariates(solver: Any, covariates: Any, classifies: bool = False) -> Any:
    """`solver`, or a wrapper of it if there are covariates and its `fit` does not take them."""
    if covariates is None or has_fit_parameter(solver, "covariates"):
        return solver
    return AdjustedClassifier(solver) if classifies else AdjustedRegressor(solver)


def _scores(solver: Any, X: np.ndarray) -> np.ndarray:
    """(samples, 1) for two classes and otherwise (samples, classes), on a scale like log odds."""
    if hasattr(solver, "decision_function"):
        scores = np.reshape(solver.decision_function(X), (len(X), -1))
    elif hasattr(solver, "predict_proba"):
        scores = np.log(np.reshape(solver.predict_proba(X), (len(X), -1)) + LEAST_PROBABILITY)
    else:
        scores = 1.0 * (np.reshape(solver.predict(X), (-1, 1)) == solver.classes_)
    return scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores
