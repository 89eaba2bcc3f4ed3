"""What every classifier shares: labels, class weights, folds and prediction."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from tensorsweep.errors import InputError
from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit, LinearModel, TensorEstimator, generator
from tensorsweep.solvers.supervised.glm.linear import linear_fit, null_scores
from tensorsweep.solvers.supervised.losses import LOGISTIC, Loss, Outcome, Risk
from tensorsweep.solvers.supervised.validation import make_folds


class OneAgainstRest(ClassifierMixin, TensorEstimator):
    """One binary model for two classes, and otherwise one for each class against the rest."""

    classes_: np.ndarray

    def decision_function(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Scores: (samples,), positive for `classes_[1]`, or else (samples, classes)."""
        scores = self._scores(self._new_data(X), covariates)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        scores = self.decision_function(X, covariates)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _scores(self, flat: np.ndarray, covariates: Any) -> np.ndarray:
        """(samples, models)."""
        raise NotImplementedError

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """Each label's place in `classes_`, which this sets."""
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class, {y[0]}; a classifier needs two or more")
        return codes

    def _signs(self, codes: np.ndarray) -> np.ndarray:
        """Each model's labels as a row of ±1."""
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        return np.array([np.where(codes == code, 1.0, -1.0) for code in positives])


class LinearClassifier(OneAgainstRest, LinearModel):
    """Scores are ⟨coef_, X_i⟩ + intercept_. Beyond two classes, both have a leading class axis."""

    penalty: float | str
    class_weight: Any
    cv: int
    max_iter: int
    random_state: Any
    penalty_: Any
    _softmax = False
    """Whether several classes are fitted as one multinomial, and not each against the rest."""

    @property
    def _equalises(self) -> bool:
        return is_auto(self.penalty)

    @property
    def _loss(self) -> Loss:
        raise NotImplementedError

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("penalty", self.penalty, auto=True)
        count("cv", self.cv, minimum=2)
        count("max_iter", self.max_iter)
        self._check_class_weight()

    def _check_class_weight(self) -> None:
        if isinstance(given := self.class_weight, Mapping):
            for label, weight in given.items():
                positive(f"class_weight of {label!r}", weight)
        elif given not in (None, "balanced"):
            raise InputError(
                f"class_weight must be balanced, or a weight for each label, not {given!r}"
            )

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> Design:
        return Design(X, self._encode(y), groups, basis)

    def _folds(self, design: Design) -> list[Design]:
        return list(make_folds(design, design.y, self.cv, generator(self.random_state)))

    def _outcome(self, design: Design) -> Outcome:
        """Each model's training loss, under class weights of mean one."""
        labels, given = self.classes_.tolist(), self.class_weight
        weights = 1 / np.bincount(design.y) if given == "balanced" else np.ones(len(labels))
        if isinstance(given, Mapping):
            # A mapping that has been through JSON has text for keys.
            keys = [label if label in given else str(label) for label in labels]
            unknown = [key for key in given if key not in keys]
            if unknown and any(key not in given for key in keys):
                raise InputError(f"class_weight names {unknown}, but the labels are {labels}")
            weights = np.array([given.get(key, 1.0) for key in keys])
        weights = weights[design.y] / weights[design.y].mean()
        risks = [Risk(self._loss, signs, weights) for signs in self._signs(design.y)]
        return Outcome(risks, self._softmax and len(risks) > 1)

    def _no_signal(self, design: Design) -> Fit:
        self.penalty_, outcome = np.inf, self._outcome(design)
        scores = null_scores(design, outcome)
        loss = outcome.losses(scores).mean() / (1 if outcome.softmax else len(scores))
        return linear_fit(design, np.zeros((len(scores), *design.shape)), scores, [loss])

    def _scores(self, flat: np.ndarray, covariates: Any) -> np.ndarray:
        # Weights of a wider type than the data would make numpy convert all of the data.
        weights = self.coef_.reshape(-1, flat.shape[1]).astype(flat.dtype)
        return (flat @ weights.T).astype(np.float64) + self._offsets(covariates, len(flat)).reshape(
            len(flat), -1
        )


class LogisticClassifier(LinearClassifier):
    """A linear classifier whose scores are log odds."""

    _loss = LOGISTIC

    def predict_proba(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Each class's probability: (samples, classes), with rows that sum to one."""
        scores = self.decision_function(X, covariates)
        odds = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return softmax(odds if self._softmax and scores.ndim > 1 else log_expit(odds), axis=1)
