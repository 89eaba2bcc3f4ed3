"""What every linear classifier here shares: labels, class weights and prediction."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from tensorsweep.errors import InputError
from tensorsweep.solvers.supervised import TensorEstimator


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


def sample_weights(class_weight: Any, y: np.ndarray) -> np.ndarray:
    """Each sample's class weight, scaled to a mean of one."""
    if isinstance(class_weight, Mapping):
        labels, codes = np.unique(y, return_inverse=True)
        # A mapping that has been through JSON has text for keys.
        keys = [label if label in class_weight else str(label) for label in labels.tolist()]
        strangers = [key for key in class_weight if key not in keys]
        if strangers and any(key not in class_weight for key in keys):
            raise InputError(
                f"class_weight names {strangers}, but the labels are {labels.tolist()}"
            )
        weights = np.array([class_weight.get(key, 1.0) for key in keys])[codes]
    else:
        weights = compute_sample_weight(class_weight, y)
    return weights / weights.mean()


def check_class_weight(class_weight: Any) -> None:
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            check_amount(f"class_weight of {label!r}", weight)
    elif class_weight not in (None, "balanced"):
        raise InputError(
            f"class_weight must be balanced, or a weight for each label, not {class_weight!r}"
        )


def check_amount(name: str, value: Any, zero: bool = False, auto: bool = False) -> None:
    """Refuse all but a finite positive number and, where allowed, zero or "auto"."""
    number = isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
    if not ((number and (value > 0 or (zero and value == 0))) or (auto and is_auto(value))):
        kinds = "a positive number" + zero * " or zero" + auto * ' or "auto"'
        raise InputError(f"{name} must be {kinds}, not {value!r}")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
