"""How regressors and classifiers are fitted and validated."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from tensorsweep.problems.api import Protocol
from tensorsweep.problems.splits import Samples, validation_folds
from tensorsweep.problems.supervised.predictions import auc, predict_classes, predict_values
from tensorsweep.solvers.supervised.estimator import fit_with_groups
from tensorsweep.solvers.supervised.from_regressor import RegressionClassifier


class Supervised(Protocol):
    """A solver has `fit(X, y)` and `predict(X)`, and is given the groups if it takes them."""

    methods = ("fit", "predict")
    classifies = False

    def fit(self, solver: Any, train: Samples) -> Any:
        if self.classifies and not _is_classifier(solver):
            solver = RegressionClassifier(solver)
        fit_with_groups(solver, train.X, train.y, train.groups)
        return solver

    def folds(
        self, train: Samples, count: int, rng: np.random.Generator
    ) -> Iterable[tuple[Samples, Samples]]:
        return validation_folds(train, count, rng, stratify=self.classifies)

    def loss(self, fitted: Any, held_out: Samples) -> float:
        """The mean squared error; or one less the mean of accuracy and AUC, which breaks ties."""
        if not self.classifies:
            return float(np.mean((predict_values(fitted, held_out.X) - held_out.y) ** 2))
        found = predict_classes(fitted, held_out)
        accuracy, area = float(np.mean(found.predicted == found.actual)), auc([found])
        return 1 - (accuracy if area is None else (accuracy + area) / 2)


class Classification(Supervised):
    """A solver that shows no sign of being a classifier is fitted to targets of ±1."""

    classifies = True


def _is_classifier(solver: Any) -> bool:
    scored = hasattr(solver, "decision_function") or hasattr(solver, "predict_proba")
    return scored or isinstance(solver, ClassifierMixin)
