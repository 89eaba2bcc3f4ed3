"""The default classifier."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorsweep.solvers.supervised.auto.members import combine, from_folds, lasso_fits
from tensorsweep.solvers.supervised.classifier import LogisticClassifier
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.flat.classifiers import FlatLogistic
from tensorsweep.solvers.supervised.folds import first_twins
from tensorsweep.solvers.supervised.glm.classifiers import CPLogistic
from tensorsweep.solvers.supervised.glm.linear import linear_fit
from tensorsweep.solvers.supervised.intervals import CoefIntervals
from tensorsweep.solvers.supervised.kronecker.ridge import kronecker_fit
from tensorsweep.solvers.supervised.losses import Outcome
from tensorsweep.solvers.supervised.stacking import stack_scores
from tensorsweep.solvers.supervised.validation import when_held_out


@dataclass(repr=False, eq=False, kw_only=True)
class AutoClassifier(CoefIntervals, LogisticClassifier):
    """One logistic model, the weighted mean of four that assume different things of its weights.

    The members are `CPLogistic`, `FlatLogistic`, and `KroneckerRidge` and the LASSO on the classes'
    indicators. Each is calibrated on its held-out scores, and so are their weights, which are
    shrunk toward equality. Beyond two classes the model is multinomial.

    Parameters
    ----------
    class_weight : None, "balanced", or {label: weight}.
    random_state : seeds the folds.

    Attributes
    ----------
    chosen_ : each member's weight, the CP rank, and the likeliest Kronecker prior.
    """

    class_weight: Any = None
    random_state: Any = 0

    cv, _softmax, _equalises = CPLogistic.cv, True, True

    def check_shape(self, shape: tuple[int, ...]) -> None:
        self._check_class_weight()

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> Design:
        groups = first_twins(X, basis) if groups is None else groups
        return super()._design(X if X.ndim > 2 else X[:, :, None], y, groups, basis)

    def _solve(self, design: Design) -> Fit:
        if not (folds := self._folds(design)):
            fit = self._no_signal(design)
            return replace(fit, variance=np.full(fit.coef.shape, np.inf))
        outcome = self._outcome(design)
        apart = Outcome(outcome.risks)
        fits = {
            "low_rank": from_folds(design, folds, *CPLogistic().validated(design, apart, folds)),
            "kronecker": kronecker_fit(design, folds),
            "flat": from_folds(design, folds, *FlatLogistic().validated(design, apart, folds)),
            "sparse": from_folds(design, folds, *lasso_fits(design, folds)),
        }
        targets = when_held_out(folds, (fold.centre(design.targets) for fold in folds))
        held_out = [targets - fit.held_out for fit in fits.values()]
        stack = stack_scores(held_out, design, outcome.risks[0].weights)
        for fit, scale in zip(fits.values(), stack.weights / stack.shares, strict=True):
            fit.coef, fit.variance = scale * fit.coef, scale**2 * fit.variance

        whole = combine(fits, stack.shares)
        scores = np.array([design.forward(coef) for coef in whole.coef])
        scores += stack.intercept[:, None] + stack.effect @ design.covariates.T
        fit = linear_fit(design, whole.coef, scores, [outcome.losses(scores).mean()])
        return replace(fit, chosen=whole.chosen, variance=whole.variance)
