"""scikit-learn's linear classifiers on flattened samples, with a cross-validated penalty."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils import check_random_state

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.supervised.class_weights import check_class_weight, sample_weights
from tensorsweep.solvers.supervised.classifier import LinearClassifier, LogisticClassifier
from tensorsweep.solvers.supervised.glm.losses import LOGISTIC, Loss, Risk, hinge
from tensorsweep.solvers.supervised.selection import best_on_path, held_out_masks
from tensorsweep.solvers.supervised.standardised import Standardised

SCORE_VARIANCES = np.logspace(-1, 6, 15)
"""The penalties tried, as the variance of the scores under the prior that each stands for."""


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

    _loss: Loss

    def __init__(
        self,
        penalty: float | str = "auto",
        *,
        class_weight: Any = None,
        cv: int = 5,
        max_iter: int = 10_000,
        random_state: Any = 0,
    ) -> None:
        self.penalty, self.class_weight, self.cv = penalty, class_weight, cv
        self.max_iter, self.random_state = max_iter, random_state

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("penalty", self.penalty, auto=True)
        check_class_weight(self.class_weight)
        count("cv", self.cv, minimum=2)
        count("max_iter", self.max_iter)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to X of shape (samples, *shape) and labels y of any type.

        Samples with the same entry in `groups` stay together in cross-validation.
        """
        X, y = self._training_data(X, y)
        weights = sample_weights(self.class_weight, y)
        risks = [Risk(self._loss, signs, weights) for signs in self._signs(y)]
        samples = Standardised(X)
        features, to_weights = _features(samples)
        random = check_random_state(self.random_state)

        self.chosen_: dict[str, float] = {}
        if is_auto(self.penalty):
            folds = held_out_masks(y, groups, self.cv, random)
            self.chosen_["penalty"] = self._choose_penalty(features, risks, folds, random)
        self.penalty_ = float(self.chosen_.get("penalty", self.penalty))
        models = [
            self._model(random)
            .set_params(C=1 / (self.penalty_ * len(y)))
            .fit(features, risk.signs, sample_weight=weights)
            for risk in risks
        ]
        self._set_models(
            [samples.in_own_units(to_weights(m.coef_[0]), m.intercept_[0]) for m in models]
        )
        iterations = max(int(np.max(model.n_iter_)) for model in models)
        self.n_iter_, self.converged_ = max(iterations, 1), iterations < self.max_iter
        return self

    def _model(self, random: np.random.RandomState) -> Any:
        raise NotImplementedError

    def _choose_penalty(
        self,
        features: np.ndarray,
        risks: list[Risk],
        folds: list[np.ndarray],
        random: np.random.RandomState,
    ) -> float:
        entries_per_sample = float(np.prod(self.shape_)) / len(features)
        if not folds:
            return entries_per_sample
        trials = [(self._model(random), risk, fold) for risk in risks for fold in folds]

        def held_out_loss(penalty: float) -> float:
            total = 0.0
            for model, risk, out in trials:
                model.set_params(C=1 / (penalty * len(features)), max_iter=min(self.max_iter, 300))
                model.fit(features[~out], risk.signs[~out], sample_weight=risk.weights[~out])
                margins = risk.signs[out] * model.decision_function(features[out])
                total += risk.weights[out] @ risk.loss.value(margins)
            return total

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return float(best_on_path(entries_per_sample / SCORE_VARIANCES, held_out_loss, 0.02)[0])


class FlatLogistic(LogisticClassifier, FlatClassifier):
    """scikit-learn's `LogisticRegression`. The parameters are those of `FlatClassifier`."""

    _loss = LOGISTIC

    def _model(self, random: np.random.RandomState) -> Any:
        return LogisticRegression(max_iter=self.max_iter, warm_start=True)


class FlatSVM(FlatClassifier):
    """scikit-learn's `LinearSVC` with hinge loss. The parameters are those of `FlatClassifier`."""

    _loss = hinge(smoothing=1e-6)

    def _model(self, random: np.random.RandomState) -> Any:
        # liblinear penalises the intercept, as the weight of a constant feature of this size.
        constant = float(np.sqrt(np.prod(self.shape_)))
        return LinearSVC(
            loss="hinge",
            tol=1e-2,
            intercept_scaling=constant,
            max_iter=self.max_iter,
            random_state=random,
        )


def _features(samples: Standardised) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The standardised samples as rows, and the map from weights on those to weights on entries.

    Weights under an ℓ2 penalty lie in the span of the samples. With fewer samples than entries,
    coordinates in that span give the same fit from a far smaller matrix.
    """
    if len(samples.flat) >= samples.flat.shape[1]:
        return samples.columns(slice(None)), lambda weights: weights
    values, vectors = np.linalg.eigh(samples.gram())
    kept = values >= 1e-10 * values[-1]
    roots, vectors = np.sqrt(np.maximum(values[kept], 1e-30)), vectors[:, kept]
    return vectors * roots, lambda weights: samples.combination(vectors @ (weights / roots))
