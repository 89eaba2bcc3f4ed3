"""What every linear classifier here shares: labels and prediction."""

from typing import Any

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import ClassifierMixin

from tensorsweep.errors import InputError
from tensorsweep.solvers.supervised.estimator import TensorEstimator


class OneAgainstRest(ClassifierMixin, TensorEstimator):
    """One binary model for two classes, and otherwise one for each class against the rest."""

    classes_: np.ndarray

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: (samples,), positive for `classes_[1]`, or else (samples, classes)."""
        scores = self._scores(self._new_data(X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _scores(self, flat: np.ndarray) -> np.ndarray:
        """(samples, models)."""
        raise NotImplementedError

    def _signs(self, y: np.ndarray) -> np.ndarray:
        """Each model's labels as a row of ±1. Sets `classes_`."""
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class, {y[0]}; a classifier needs two or more")
        positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        return np.array([np.where(y == label, 1.0, -1.0) for label in positives])


class LinearClassifier(OneAgainstRest):
    """Scores are ⟨coef_, X_i⟩ + intercept_. Beyond two classes, both have a leading class axis."""

    coef_: np.ndarray
    intercept_: Any

    def _scores(self, flat: np.ndarray) -> np.ndarray:
        # Weights of a wider type than the data would make numpy convert all of the data.
        weights = self.coef_.reshape(-1, flat.shape[1]).astype(flat.dtype)
        return (flat @ weights.T).astype(np.float64) + self.intercept_

    def _set_models(self, models: list[tuple[np.ndarray, float]]) -> None:
        coefs = np.array([coef.reshape(self.shape_) for coef, _ in models])
        intercepts = np.array([intercept for _, intercept in models])
        binary = len(models) == 1
        self.coef_, self.intercept_ = (coefs[0], intercepts[0]) if binary else (coefs, intercepts)


class LogisticClassifier(LinearClassifier):
    """A linear classifier whose scores are log odds."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability: (samples, classes), with rows that sum to one."""
        scores = self.decision_function(X)
        odds = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return softmax(log_expit(odds), axis=1)
