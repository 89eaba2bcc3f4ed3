"""scikit-learn's linear classifiers on flattened samples, with a cross-validated penalty."""

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from math import prod
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tensorsweep.solvers.parameters import is_auto
from tensorsweep.solvers.search import PATIENCE
from tensorsweep.solvers.supervised.classifier import LinearClassifier, LogisticClassifier
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.glm.linear import fit_linear, linear_fit, null_scores
from tensorsweep.solvers.supervised.losses import Loss, Outcome, hinge
from tensorsweep.solvers.supervised.validation import choose_penalty

SCORE_VARIANCES = np.r_[1e-3, np.logspace(-1, 6, 15)]
"""The penalties tried, as the variance of the scores under the prior that each stands for."""
FREE_INTERCEPT = 10
"""An intercept of one then costs at most 0.05, so even the strongest penalty leaves it free."""
PLATEAU = 0.02
"""The loss stays about this flat between the penalties that suit entries of different scales."""
VALIDATION_ITERATIONS = 300
"""Fits on folds stop here. Only penalties far too weak to be chosen need more."""
LEAST_WIDTH = 0.01
"""The corner of the hinge in a Newton fit, which then is within 0.007 of the hinge itself."""


@dataclass(repr=False, eq=False)
class FlatClassifier(LinearClassifier):
    """A baseline that ignores the samples' shape.

    scikit-learn cannot leave covariates unpenalised, so with them the fit is by Newton's method.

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
        (features, to_coef), outcome = design.compact(), self._outcome(design)
        if is_auto(self.penalty):
            self.penalty_ = self._choose_penalty(design, features, outcome, self._folds(design))
        else:
            self.penalty_ = float(self.penalty)
        path = self._path(design, features, outcome, [self.penalty_], self.max_iter)
        weights, scores, steps = next(path)
        objective = outcome.losses(scores).mean() + self.penalty_ / 2 * np.vdot(weights, weights)
        coef = np.array([to_coef(row) for row in weights])
        fit = linear_fit(design, coef, scores, [objective / len(coef)])
        fit.n_iter = steps
        fit.trouble = f"it took {steps} steps; raise max_iter" if steps >= self.max_iter else None
        fit.chosen = {"penalty": self.penalty_} if is_auto(self.penalty) else {}
        return fit

    def validated(
        self, design: Design, outcome: Outcome, folds: list[Design]
    ) -> tuple[Fit, list[np.ndarray]]:
        """The fit at the best penalty, and each fold's W at that penalty."""
        features, to_coef = design.compact()
        penalty, coefs = self._choose_penalty(design, features, outcome, folds), []
        for fold in design, *folds:
            training = outcome.reweighted(fold.train)
            path = self._path(design, features, training, [penalty], VALIDATION_ITERATIONS)
            coefs.append(np.array([to_coef(row) for row in next(path)[0]]))
        return Fit(coefs[0], []), coefs[1:]

    def _choose_penalty(
        self, design: Design, features: np.ndarray, outcome: Outcome, folds: list[Design]
    ) -> float:
        penalties = prod(design.shape) / design.n / SCORE_VARIANCES

        def losses(fold: Design) -> Iterator[np.ndarray]:
            training = outcome.reweighted(fold.train)
            yield outcome.losses(null_scores(design, training))
            most = min(self.max_iter, VALIDATION_ITERATIONS)
            for _, scores, _ in self._path(design, features, training, penalties[1:], most):
                yield outcome.losses(scores)

        options = {"floor": self._loss.separated(design.n), "plateau": PLATEAU}
        return choose_penalty(folds, penalties, losses, PATIENCE, **options)

    def _path(
        self, design: Design, features: np.ndarray, outcome: Outcome, penalties: Any, max_iter: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """At each penalty in turn: each model's weights, its scores, and the most steps taken."""
        if design.covariates.size:
            loss = Loss(self._loss.corner, max(self._loss.width, LEAST_WIDTH))
            outcome = Outcome([replace(risk, loss=loss) for risk in outcome.risks])
            for penalty in penalties:
                yield *fit_linear(features, outcome, penalty * design.n, design.covariates), 1
            return
        models = [self._model().set_params(max_iter=max_iter) for _ in outcome.risks]
        rows = outcome.risks[0].weights > 0
        for penalty in penalties:
            for model, risk in zip(models, outcome.risks, strict=True):
                model.C = 1 / (penalty * design.n)
                # liblinear penalises the intercept, as the weight of a constant of this size.
                model.intercept_scaling = max(prod(design.shape), FREE_INTERCEPT * penalty) ** 0.5
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    model.fit(features[rows], risk.targets[rows], sample_weight=risk.weights[rows])
            weights = np.vstack([model.coef_ for model in models])
            scores = weights @ features.T + [model.intercept_ for model in models]
            yield weights, scores, max(int(np.max(model.n_iter_)) for model in models)


class FlatLogistic(LogisticClassifier, FlatClassifier):
    """scikit-learn's `LogisticRegression`. The parameters are those of `FlatClassifier`."""

    def _model(self) -> Any:
        return LogisticRegression(warm_start=True)


class FlatSVM(FlatClassifier):
    """scikit-learn's `LinearSVC` with hinge loss. The parameters are those of `FlatClassifier`."""

    _loss = hinge(smoothing=1e-6)

    def _model(self) -> Any:
        return LinearSVC(loss="hinge", tol=1e-2, random_state=self.random_state)
