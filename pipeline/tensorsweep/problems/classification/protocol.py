"""How classifiers are fitted, validated and scored."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays, Instance, Protocol, Score
from tensorsweep.problems.classification.metrics import Predictions, counted_metrics, exact_metrics
from tensorsweep.problems.classification.model import LinearModel, cosine
from tensorsweep.problems.splits import Samples, held_out, validation_folds
from tensorsweep.problems.supervised.coefficients import coefficients, mean_coefficients
from tensorsweep.solvers.supervised.estimator import fit_with_groups
from tensorsweep.solvers.supervised.from_regressor import RegressionClassifier

PROBE_SAMPLES = 16
TEST_ENTRIES = 10**8
TEST_SAMPLES = (2_000, 20_000)
"""The size of a drawn test set: as many as `TEST_ENTRIES` allows, within these bounds."""


class Classification(Protocol):
    """A solver that shows no sign of being a classifier is fitted to targets of ±1."""

    methods = ("fit", "predict")

    def fit(self, solver: Any, train: Samples) -> Any:
        scored = hasattr(solver, "decision_function") or hasattr(solver, "predict_proba")
        if not (scored or isinstance(solver, ClassifierMixin)):
            solver = RegressionClassifier(solver)
        fit_with_groups(solver, train.X, train.y, train.groups)
        return solver

    def score(self, fitted: Any, instance: Instance) -> Score:
        if isinstance(instance.truth, LinearModel):
            return _against_truth(fitted, instance.truth, len(instance.train))
        n_classes, shape = len(instance.truth.classes), instance.truth.samples.X.shape[1:]
        folds = [_predict(fit, test, n_classes) for fit, test in held_out(fitted, instance)]
        if instance.pooled:
            folds = list(map(_from_training_mean, folds, fitted, instance.train))
        fits = fitted if instance.pooled else [fitted]
        return Score(counted_metrics(folds), lambda: _mean_weights(fits, shape, n_classes))

    def folds(
        self, train: Samples, count: int, rng: np.random.Generator
    ) -> Iterable[tuple[Samples, tuple[Samples, int]]]:
        for training, validation in validation_folds(train, count, rng, stratify=True):
            yield training, (validation, int(train.y.max()) + 1)

    def loss(self, fitted: Any, held_out: tuple[Samples, int]) -> float:
        """One minus the mean of accuracy and AUC, which separates fits that tie in accuracy."""
        metrics = counted_metrics([_predict(fitted, *held_out)])
        return 1 - (metrics["accuracy"] + metrics.get("auc", metrics["accuracy"])) / 2


def _against_truth(fit: Any, model: LinearModel, n_samples: int) -> Score:
    coef = coefficients(fit, model.weights.shape)
    intercept = None if coef is None else _intercept_if_linear(fit, coef, model)
    if coef is not None and intercept is not None:
        metrics = exact_metrics(*model.exact_rates(coef, intercept))
    else:
        count = int(np.clip(TEST_ENTRIES // model.weights.size, *TEST_SAMPLES))
        batches = [_predict(fit, batch, 2) for batch in model.test_batches(count)]
        metrics = counted_metrics([Predictions.joined(batches)])
    if coef is None:
        return Score(metrics)
    similarity = cosine(coef, model.weights)
    metrics |= {"cosine": similarity, "mse": 2 * (1 - similarity) / n_samples}
    return Score(metrics, lambda: _at_one_scale(coef, model.weights))


def _intercept_if_linear(fit: Any, coef: np.ndarray, model: LinearModel) -> float | None:
    """b, if the fit does classify by ⟨coef, X⟩ + b. A plug-in's `coef_` need not mean that."""
    batch = next(model.test_batches(PROBE_SAMPLES))
    X = np.concatenate([np.zeros_like(batch.X[:1]), batch.X])
    _, predicted, scores = _predict(fit, Samples(X, np.zeros(len(X), int)), 2)
    intercept = float(scores[0, 1])
    linear = X.reshape(len(X), -1) @ coef.ravel() + intercept
    tolerance = 1e-4 * (np.linalg.norm(coef) + abs(intercept))
    agrees = np.abs(scores[:, 1] - linear).max() <= tolerance
    return intercept if agrees and np.array_equal(predicted, scores[:, 1] > 0) else None


def _predict(fit: Any, samples: Samples, n_classes: int) -> Predictions:
    predicted = np.ravel(fit.predict(samples.X))
    known = np.isin(predicted, np.arange(n_classes))
    if len(predicted) != len(samples) or not known.all():
        raise InputError(
            f"{type(fit).__name__}.predict must give one of its training labels for each sample"
        )
    return Predictions(samples.y, predicted.astype(int), _scores(fit, samples.X, n_classes))


def _scores(fit: Any, X: np.ndarray, n_classes: int) -> np.ndarray:
    """(samples, classes), from the finest output that the fit has."""
    method = getattr(fit, "decision_function", None) or getattr(fit, "predict_proba", None)
    if method is None:
        return np.eye(n_classes)[np.ravel(fit.predict(X)).astype(int)]
    scores = np.asarray(method(X), dtype=np.float64).reshape(len(X), -1)
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


def _from_training_mean(fold: Predictions, fit: Any, train: Samples) -> Predictions:
    """A linear fit's scores without its intercept, so that they compare across folds.

    Holding out a positive sample lowers the intercept. In leave-one-out that alone would give a
    model that has learnt nothing an AUC of 0 instead of one half.
    """
    if getattr(fit, "coef_", None) is None:
        return fold
    centre = train.X.mean(axis=0, keepdims=True, dtype=np.float64).astype(train.X.dtype)
    return fold._replace(scores=fold.scores - _scores(fit, centre, fold.scores.shape[1]))


def _mean_weights(fits: list[Any], shape: tuple[int, ...], n_classes: int) -> Arrays:
    name, models = ("coef", 1) if n_classes == 2 else ("class_coef", n_classes)
    coef = mean_coefficients(fits, shape, models)
    return {} if coef is None else {name: coef}


def _at_one_scale(coef: np.ndarray, truth: np.ndarray) -> Arrays:
    """Labels fix only the direction of the weights, so the estimate takes the truth's norm."""
    scaled = coef * (np.linalg.norm(truth) / (np.linalg.norm(coef) or 1.0))
    return {"coef": scaled.astype(np.float32), "truth": truth.astype(np.float32)}
