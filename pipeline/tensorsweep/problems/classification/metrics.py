"""Test metrics of a classifier, each with its chance level.

Beyond two classes, sensitivity, specificity and AUC are means over the classes that the test set
holds, each taken against the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import rankdata


class Predictions(NamedTuple):
    """One fit's answers on some samples. Classes are codes from 0, and of two, 1 is positive."""

    actual: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    """(samples, classes). Higher means more like that class."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def counted_metrics(folds: Sequence[Predictions]) -> dict[str, float]:
    """The metrics of all folds' predictions together. Those that are undefined are left out."""
    actual, predicted, scores = Predictions.joined(folds)
    if not np.isfinite(scores).all():
        return {"accuracy": np.nan}
    n_classes, sizes = scores.shape[1], np.bincount(actual, minlength=scores.shape[1])
    metrics = {
        "accuracy": np.mean(predicted == actual),
        "chance_accuracy": sizes.max() / len(actual),
        "n_test": len(actual),
    }
    classes = [1] if n_classes == 2 else np.flatnonzero(sizes).tolist()
    found = [np.mean(predicted[actual == c] == c) for c in classes if sizes[c]]
    cleared = [np.mean(predicted[actual != c] != c) for c in classes if sizes[c] < len(actual)]
    areas = [_auc(folds, c) for c in classes if 0 < sizes[c] < len(actual)]
    metrics |= _rates(_mean(found), _mean(cleared), _mean(areas), n_classes)
    if n_classes == 2:
        metrics |= {"n_negative": sizes[0], "n_positive": sizes[1]}
    return {name: float(value) for name, value in metrics.items()}


def exact_metrics(sensitivity: float, specificity: float, auc: float) -> dict[str, float]:
    """The metrics of known rates on two equally likely classes. They have no sampling error."""
    accuracy = {"accuracy": (sensitivity + specificity) / 2, "chance_accuracy": 0.5}
    return accuracy | _rates(sensitivity, specificity, auc, n_classes=2)


def _rates(
    sensitivity: float | None, specificity: float | None, auc: float | None, n_classes: int
) -> dict[str, float]:
    """The rates that exist, each beside what uniform guessing would score."""
    guess = 1 / n_classes
    pairs = {
        "auc": (auc, 0.5),
        "sensitivity": (sensitivity, guess),
        "specificity": (specificity, 1 - guess),
    }
    if sensitivity is not None and specificity is not None:
        pairs["harmonic_mean"] = _harmonic(sensitivity, specificity), _harmonic(guess, 1 - guess)
    metrics: dict[str, float] = {}
    for name, (value, chance) in pairs.items():
        if value is not None:
            metrics |= {name: value, f"chance_{name}": chance}
    return metrics


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _harmonic(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def _auc(folds: Sequence[Predictions], label: int) -> float:
    """The share of (member, non-member) pairs that are ranked rightly, with ties as halves.

    Different fits' scores are on different scales, so pairs are taken within folds, unless some
    fold has none, as in leave-one-out.
    """
    counts = np.array([_ordered_pairs(fold, label) for fold in folds])
    if not counts[:, 1].all():
        counts = np.array([_ordered_pairs(Predictions.joined(folds), label)])
    return float(counts[:, 0].sum() / counts[:, 1].sum())


def _ordered_pairs(predictions: Predictions, label: int) -> tuple[float, int]:
    """(Mann and Whitney's U, the number of pairs)."""
    members = predictions.actual == label
    count = int(members.sum())
    ranks = rankdata(predictions.scores[:, label])
    return ranks[members].sum() - count * (count + 1) / 2, count * (len(members) - count)
