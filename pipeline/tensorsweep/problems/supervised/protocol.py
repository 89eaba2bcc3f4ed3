"""How regressors and classifiers are fitted and validated."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, is_classifier

from tensorsweep.errors import InputError
from tensorsweep.problems.api import Protocol
from tensorsweep.problems.splits import Samples, validation_folds
from tensorsweep.problems.supervised.predictions import auc, predict_classes, predict_values
from tensorsweep.solvers.supervised.adjusted import taking_covariates
from tensorsweep.solvers.supervised.classifier import OneAgainstRest
from tensorsweep.solvers.supervised.estimator import fit_with_groups
from tensorsweep.solvers.supervised.from_regressor import RegressionClassifier


class Supervised(Protocol):
    """A solver has `fit(X, y)` and `predict(X)`, and may take groups and covariates."""

    methods = ("fit", "predict")
    classifies = False

    def fit(self, solver: Any, train: Samples) -> Any:
        if self.classifies and not _is_classifier(solver):
            solver = RegressionClassifier(solver)
        elif not self.classifies and isinstance(solver, OneAgainstRest) and is_classifier(solver):
            raise InputError(f"{solver!r} predicts classes, so it needs problem: classification")
        solver = taking_covariates(solver, train.covariates, self.classifies)
        fit_with_groups(solver, train.X, train.y, train.groups, train.covariates)
        return solver

    def folds(
        self, train: Samples, count: int, rng: np.random.Generator
    ) -> Iterable[tuple[Samples, Samples]]:
        return validation_folds(train, count, rng, stratify=self.classifies)

    def loss(self, fitted: Any, held_out: Samples) -> float:
        """The mean squared error; or one less the mean of accuracy and AUC, which breaks ties."""
        if not self.classifies:
            predicted = predict_values(fitted, held_out.X, held_out.covariates)
            return float(np.mean((predicted - held_out.y) ** 2))
        found = predict_classes(fitted, held_out)
        accuracy, area = float(np.mean(found.predicted == found.actual)), auc([found])
        return 1 - (accuracy if area is None else (accuracy + area) / 2)


class Classification(Supervised):
    """A solver that shows no sign of being a classifier is fitted to targets of ±1."""

    classifies = True


def _is_classifier(solver: Any) -> bool:
    scored = hasattr(solver, "decision_function") or hasattr(solver, "predict_proba")
    return scored or isinstance(solver, ClassifierMixin)
