"""A fit's answers on some samples, checked, since the fit may be a plug-in."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tensorsweep.errors import DivergedError, InputError
from tensorsweep.problems.splits import Samples
from tensorsweep.solvers.supervised.estimator import with_covariates


class Predictions(NamedTuple):
    """A classifier's answers. Classes are codes from 0, and of two, 1 is positive."""

    actual: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    """(samples, classes). Higher means more like that class."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def predict_values(fit: Any, X: np.ndarray, covariates: Any = None) -> np.ndarray:
    """One number for each sample. A column would otherwise broadcast against y."""
    values = _finite(with_covariates(fit.predict, X, covariates))
    if values.size != len(X):
        raise InputError(f"predict returned shape {values.shape} for {len(X)} samples")
    return values.ravel()


def predict_classes(fit: Any, samples: Samples, n_classes: int = 0) -> Predictions:
    """`n_classes` matters only for a classifier that gives nothing but labels."""
    predicted = np.ravel(with_covariates(fit.predict, samples.X, samples.covariates))
    scores = class_scores(fit, samples.X, samples.covariates)
    if scores is None:
        count = n_classes or int(max(samples.y.max(), _finite(predicted).max(), 1)) + 1
        scores = (predicted[:, None] == np.arange(count)).astype(float)
    if len(predicted) != len(samples) or not np.isin(predicted, range(scores.shape[1])).all():
        raise InputError("predict must give one of its training labels 0, 1, … for each sample")
    return Predictions(samples.y, predicted.astype(int), scores)


def class_scores(fit: Any, X: np.ndarray, covariates: Any = None) -> np.ndarray | None:
    """(samples, classes), from the finest output that the fit has beyond its labels."""
    method = getattr(fit, "decision_function", None) or getattr(fit, "predict_proba", None)
    if method is None:
        return None
    scores = _finite(with_covariates(method, X, covariates)).reshape(len(X), -1)
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


def probabilities(fit: Any, samples: Samples) -> np.ndarray | None:
    """(samples, classes), if the fit gives them."""
    if not hasattr(fit, "predict_proba"):
        return None
    found = np.asarray(with_covariates(fit.predict_proba, samples.X, samples.covariates), float)
    found = found.reshape(len(samples), -1)
    return np.hstack([1 - found, found]) if found.shape[1] == 1 else found


def intervals(fit: Any, samples: Samples) -> np.ndarray | None:
    """(samples, 2): the ends of the 95% prediction intervals, if the fit gives them."""
    if not hasattr(fit, "predict_interval"):
        return None
    ends = with_covariates(fit.predict_interval, samples.X, samples.covariates)
    return np.transpose(ends) if np.shape(ends) == (2, len(samples)) else None


def auc(folds: Sequence[Predictions]) -> float | None:
    """The share of (member, non-member) pairs that are ranked rightly, with ties as halves.

    Beyond two classes it is the mean over those present, each against the rest. Different fits'
    scores are on different scales, so pairs are taken within folds, unless some fold has none, as
    in leave-one-out.
    """
    whole, areas = Predictions.joined(folds), []
    for label in [1] if whole.scores.shape[1] == 2 else np.unique(whole.actual):
        counts = np.array([_ordered_pairs(fold, label) for fold in folds])
        right, pairs = counts.sum(axis=0) if counts[:, 1].all() else _ordered_pairs(whole, label)
        areas += [right / pairs] if pairs else []
    return float(np.mean(areas)) if areas else None


def _ordered_pairs(predictions: Predictions, label: int) -> tuple[float, int]:
    """(Mann and Whitney's U, the number of pairs)."""
    scores, is_member = predictions.scores[:, label], predictions.actual == label
    members, others = scores[is_member], np.sort(scores[~is_member])
    below = others.searchsorted(members, "left") + others.searchsorted(members, "right")
    return below.sum() / 2, len(members) * len(others)


def _finite(output: Any) -> np.ndarray:
    values = np.asarray(output, dtype=np.float64)
    if not np.isfinite(values).all():
        raise DivergedError("the predictions are not finite")
    return values
