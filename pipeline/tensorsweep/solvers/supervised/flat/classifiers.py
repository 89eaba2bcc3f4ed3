"""scikit-learn's linear classifiers on flattened samples, with a cross-validated penalty."""

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from math import prod
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tensorsweep.solvers.parameters import is_auto
from tensorsweep.solvers.search import PATIENCE
from tensorsweep.solvers.supervised.classifier import LinearClassifier, LogisticClassifier, stacked
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.losses import Risk, hinge
from tensorsweep.solvers.supervised.validation import choose_penalty

SCORE_VARIANCES = np.r_[1e-3, np.logspace(-1, 6, 15)]
"""The penalties tried, as the variance of the scores under the prior that each stands for."""
FREE_INTERCEPT = 10
"""An intercept of one then costs at most 0.05, so even the strongest penalty leaves it free."""
PLATEAU = 0.02
"""The loss stays about this flat between the penalties that suit entries of different scales."""
VALIDATION_ITERATIONS = 300
"""Fits on folds stop here. Only penalties far too weak to be chosen need more."""


@dataclass(repr=False, eq=False)
class FlatClassifier(LinearClassifier):
    """A baseline that ignores the samples' shape.

    Parameters
    ----------
    penalty : λ in mean loss + λ/2 ‖W‖², for X centred and scaled to unit mean square, or "auto"
        to choose it by cross-validation.
    class_weight : None, "balanced", or {label: weight}.
    cv : folds for `penalty="auto"`.
    max_iter : scikit-learn's limit on iterations.
    random_state : seeds the folds and scikit-learn's solver.
    """

    penalty: float | str = "auto"
    _: KW_ONLY
    class_weight: Any = None
    cv: int = 5
    max_iter: int = 10_000
    random_state: Any = 0

    def _model(self) -> Any:
        raise NotImplementedError

    def _solve(self, design: Design) -> Fit:
        (features, to_coef), risks = design.compact(), self._risks(design)

        def path(risk: Risk, rows: np.ndarray, penalties: Any, max_iter: int) -> Iterator[Any]:
            model = self._model().set_params(max_iter=max_iter)
            for penalty in penalties:
                model.C = 1 / (penalty * design.n)
                # liblinear penalises the intercept, as the weight of a constant of this size.
                model.intercept_scaling = max(prod(design.shape), FREE_INTERCEPT * penalty) ** 0.5
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    model.fit(features[rows], risk.signs[rows], sample_weight=risk.weights[rows])
                yield model, risk.losses(features @ model.coef_[0] + model.intercept_)

        def losses(fold: Design) -> Iterator[np.ndarray]:
            most = min(self.max_iter, VALIDATION_ITERATIONS)
            yield np.sum([r.losses(r.reweighted(fold.train).best_constant()) for r in risks], 0)
            paths = [path(risk, fold.train, penalties[1:], most) for risk in risks]
            for fits in zip(*paths, strict=True):
                yield np.sum([part for _, part in fits], axis=0)

        if is_auto(self.penalty):
            penalties = prod(design.shape) / design.n / SCORE_VARIANCES
            options = {"floor": self._loss.separated(design.n), "plateau": PLATEAU}
            folds = self._folds(design)
            self.penalty_ = choose_penalty(folds, penalties, losses, PATIENCE, **options)
        else:
            self.penalty_ = float(self.penalty)
        fits = []
        for risk in risks:
            model, parts = next(path(risk, design.train, [self.penalty_], self.max_iter))
            weights, steps = model.coef_[0], int(np.max(model.n_iter_))
            objective = parts.mean() + self.penalty_ / 2 * weights @ weights
            trouble = f"it took {steps} steps; raise max_iter" if steps >= self.max_iter else None
            fits.append(Fit(to_coef(weights), [objective], trouble, {}, model.intercept_[0], steps))
        fit = stacked(fits)
        fit.chosen = {"penalty": self.penalty_} if is_auto(self.penalty) else {}
        return fit


class FlatLogistic(LogisticClassifier, FlatClassifier):
    """scikit-learn's `LogisticRegression`. The parameters are those of `FlatClassifier`."""

    def _model(self) -> Any:
        return LogisticRegression(warm_start=True)


class FlatSVM(FlatClassifier):
    """scikit-learn's `LinearSVC` with hinge loss. The parameters are those of `FlatClassifier`."""

    _loss = hinge(smoothing=1e-6)

    def _model(self) -> Any:
        return LinearSVC(loss="hinge", tol=1e-2, random_state=self.random_state)
