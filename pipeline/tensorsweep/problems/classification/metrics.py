"""Test metrics of a classifier, each with its chance level.

Beyond two classes, sensitivity, specificity and AUC are means over the classes that the test set
holds, each taken against the rest.
"""

from collections.abc import Sequence

import numpy as np

from tensorsweep.problems.supervised.predictions import Predictions, auc


def counted_metrics(folds: Sequence[Predictions]) -> dict[str, float]:
    """The metrics of all folds' predictions together. Those that are undefined are left out."""
    actual, predicted, scores = Predictions.joined(folds)
    n_classes, sizes = scores.shape[1], np.bincount(actual, minlength=scores.shape[1])
    metrics = {
        "accuracy": np.mean(predicted == actual),
        "chance_accuracy": sizes.max() / len(actual),
        "n_test": len(actual),
    }
    classes = [1] if n_classes == 2 else np.flatnonzero(sizes).tolist()
    found = [np.mean(predicted[actual == c] == c) for c in classes if sizes[c]]
    cleared = [np.mean(predicted[actual != c] != c) for c in classes if sizes[c] < len(actual)]
    metrics |= _rates(_mean(found), _mean(cleared), auc(folds), n_classes)
    if n_classes == 2:
        metrics |= {"n_negative": sizes[0], "n_positive": sizes[1]}
    return {name: float(value) for name, value in metrics.items()}


def exact_metrics(sensitivity: float, specificity: float, area: float) -> dict[str, float]:
    """The metrics of known rates on two equally likely classes. They have no sampling error."""
    accuracy = {"accuracy": (sensitivity + specificity) / 2, "chance_accuracy": 0.5}
    return accuracy | _rates(sensitivity, specificity, area, n_classes=2)


def _rates(
    sensitivity: float | None, specificity: float | None, area: float | None, n_classes: int
) -> dict[str, float]:
    """The rates that exist, each beside what uniform guessing would score."""
    guess = 1 / n_classes
    pairs = {
        "auc": (area, 0.5),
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
