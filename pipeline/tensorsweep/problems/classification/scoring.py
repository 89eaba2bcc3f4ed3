"""A classifier's score: against the true weights, or on test samples."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tensorsweep.problems.api import Arrays, Instance, Score
from tensorsweep.problems.classification.metrics import counted_metrics, exact_metrics
from tensorsweep.problems.classification.model import LinearModel, cosine
from tensorsweep.problems.splits import Samples
from tensorsweep.problems.supervised.conventions import check_recorded, checked_coefficients
from tensorsweep.problems.supervised.fits import mean_coefficients, recorded_fits, with_truth
from tensorsweep.problems.supervised.held_out import held_out
from tensorsweep.problems.supervised.jackknife import jackknife
from tensorsweep.problems.supervised.predictions import (
    Predictions,
    class_scores,
    predict_classes,
    probabilities,
)
from tensorsweep.problems.supervised.support import support_metrics

PROBE_SAMPLES = 16
"""Samples on which a fit shows whether it is linear. One random sample almost surely tells."""
TEST_ENTRIES = 10**8
TEST_SAMPLES = (2_000, 20_000)
"""The size of a drawn test set: as many as `TEST_ENTRIES` allows, within these bounds."""


def score(fitted: Any, instance: Instance) -> Score:
    truth = instance.truth
    if isinstance(truth, LinearModel):
        return _against_truth(fitted, truth, instance.train)
    if not truth.classes:  # a user's generator need not name them
        truth = replace(
            truth, classes=tuple(map(str, range(max(int(truth.samples.y.max()), 1) + 1)))
        )
        instance = replace(instance, truth=truth)
    fits = recorded_fits(fitted, instance)
    score = _on_test_sets(fits, instance)
    if (n_classes := len(truth.classes)) > 2:
        check_recorded(fits, truth.samples, partial(_scores, n_classes), False, n_classes)
        return score
    check_recorded(fits, truth.samples, _positive_scores, exact=False)
    if truth.coef is None:
        return score
    weights = np.asarray(truth.coef, float)
    score, coef = (
        with_truth(score, fits, weights, _direction),
        mean_coefficients(fits, weights.shape),
    )
    scaled = {} if coef is None else _at_one_scale(coef, weights)
    return replace(score, estimate=lambda: {**score.estimate(), **scaled})


def _scores(n_classes: int, fit: Any, samples: Samples) -> np.ndarray:
    return predict_classes(fit, samples, n_classes).scores


def _positive_scores(fit: Any, samples: Samples) -> np.ndarray:
    return _scores(2, fit, samples)[:, 1]


def _direction(coef: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {"cosine": cosine(coef, truth)} | support_metrics(coef, truth) if truth.any() else {}


def _on_test_sets(fits: list[Any], instance: Instance) -> Score:
    truth, n_classes = instance.truth, len(instance.truth.classes)
    pairs = zip(fits, truth, strict=True)
    answers = [(predict_classes(fit, t, n_classes), probabilities(fit, t)) for fit, t in pairs]
    folds, shares = (list(column) for column in zip(*answers, strict=True))
    if instance.pooled:
        folds = list(map(_from_training_mean, folds, fits, instance.train))

    def estimate() -> Arrays:
        _, predicted, scores = zip(*folds, strict=True)
        table = held_out(truth, predicted=predicted, score=scores, probability=shares)
        weights = _mean_weights(fits, truth.samples.X.shape[1:], n_classes)
        return {**weights, **table}

    return Score(
        counted_metrics(folds),
        estimate,
        [fit.predictions for fit in fits],
        {} if truth.permuted else jackknife(truth, _rates_of_subsets(folds)),
        only_metrics=truth.permuted,
    )


def _rates_of_subsets(folds: list[Predictions]) -> Callable[[np.ndarray], dict[str, float]]:
    """The rates as a function of which of all the folds' samples are kept."""
    if any(len(fold.actual) == 1 for fold in folds):  # AUC then joins them anyway.
        folds = [Predictions.joined(folds)]
    ends = np.cumsum([len(fold.actual) for fold in folds])[:-1]

    def rates(kept: np.ndarray) -> dict[str, float]:
        masks = zip(folds, np.split(kept, ends), strict=True)
        subsets = [Predictions(*(a[mask] for a in fold)) for fold, mask in masks if mask.any()]
        found = counted_metrics(subsets)
        return {name: v for name, v in found.items() if not name.startswith(("chance_", "n_"))}

    return rates


def _against_truth(fit: Any, model: LinearModel, train: Samples) -> Score:
    coef = checked_coefficients(fit, train, _positive_scores)
    intercept = None if coef is None else _intercept_if_linear(fit, coef, model)
    if coef is not None and intercept is not None:
        metrics = exact_metrics(*model.exact_rates(coef, intercept))
    else:
        count = int(np.clip(TEST_ENTRIES // model.weights.size, *TEST_SAMPLES))
        batches = [predict_classes(fit, batch, 2) for batch in model.test_batches(count)]
        metrics = counted_metrics([Predictions.joined(batches)])
    if coef is None:
        return Score(metrics)
    similarity = cosine(coef, model.weights)
    metrics |= {"cosine": similarity, "mse": 2 * (1 - similarity) / len(train)}
    metrics |= support_metrics(coef, model.weights)
    return Score(metrics, lambda: _at_one_scale(coef, model.weights))


def _intercept_if_linear(fit: Any, coef: np.ndarray, model: LinearModel) -> float | None:
    """b, if the fit does classify by ⟨coef, X⟩ + b. A plug-in's `coef_` need not mean that."""
    batch = next(model.test_batches(PROBE_SAMPLES))
    X = np.concatenate([np.zeros_like(batch.X[:1]), batch.X])
    _, predicted, scores = predict_classes(fit, Samples(X, np.zeros(len(X), int)), 2)
    intercept = float(scores[0, 1])
    linear = X.reshape(len(X), -1) @ coef.ravel() + intercept
    tolerance = 1e-4 * (np.linalg.norm(coef) + abs(intercept))
    agrees = np.abs(scores[:, 1] - linear).max() <= tolerance
    return intercept if agrees and np.array_equal(predicted, scores[:, 1] > 0) else None


def _from_training_mean(fold: Predictions, fit: Any, train: Samples) -> Predictions:
    """A linear fit's scores without its intercept, so that they compare across folds.

    Holding out a positive sample lowers the intercept. In leave-one-out that alone would give a
    model that has learnt nothing an AUC of 0 instead of one half.
    """
    if getattr(fit, "coef_", None) is None:
        return fold
    centre = train.X.mean(axis=0, keepdims=True, dtype=np.float64).astype(train.X.dtype)
    usual = None if train.covariates is None else train.covariates.mean(axis=0, keepdims=True)
    offset = class_scores(fit, centre, usual)
    return fold if offset is None else fold._replace(scores=fold.scores - offset)


def _mean_weights(fits: list[Any], shape: tuple[int, ...], n_classes: int) -> Arrays:
    name, models = ("coef", 1) if n_classes == 2 else ("class_coef", n_classes)
    coef = mean_coefficients(fits, shape, models)
    return {} if coef is None else {name: coef}


def _at_one_scale(coef: np.ndarray, truth: np.ndarray) -> Arrays:
    """Labels fix only the direction of the weights, so the estimate takes the truth's norm."""
    scaled = coef * (np.linalg.norm(truth) / (np.linalg.norm(coef) or 1.0))
    return {"coef": scaled.astype(np.float32), "truth": truth.astype(np.float32)}
