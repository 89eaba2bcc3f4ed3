"""What scoring reads from a fitted regressor or classifier, which may be a plug-in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from statistics import fmean
from typing import Any

import numpy as np

from tensorsweep.problems.api import Instance, Score, prediction_key
from tensorsweep.solvers.supervised.estimator import with_covariates

Shape = tuple[int, ...]


def coefficients(fit: Any, shape: Shape, models: int = 1) -> np.ndarray | None:
    """The fit's `coef_`, if it has the samples' shape or is that shape flattened in C order.

    Several models, one for each class, make a leading axis.
    """
    if getattr(fit, "coef_", None) is None:
        return None
    coef = np.asarray(fit.coef_, dtype=np.float64)
    layouts = (models, *shape), (models, prod(shape))
    if coef.squeeze().shape not in [tuple(size for size in sizes if size > 1) for sizes in layouts]:
        return None
    return coef.reshape(shape if models == 1 else layouts[0])


def mean_coefficients(fits: Sequence[Any], shape: Shape, models: int = 1) -> np.ndarray | None:
    """The mean over the folds of a pooled split, in single precision, if every fit has some."""
    total: Any = 0.0
    for fit in fits:
        if (coef := coefficients(fit, shape, models)) is None:
            return None
        total = total + coef
    return (total / len(fits)).astype(np.float32)


def affine_fit(values: np.ndarray, covariates: np.ndarray | None) -> tuple[np.ndarray, float]:
    """The intercept and the covariates' weights that fit `values`, and the residuals' range."""
    if (columns := covariates) is None:
        ranges = values.max(axis=0) - values.min(axis=0)
        return values.sum(axis=0, keepdims=True) / len(values), float(ranges.max())
    centre, spread = columns.mean(axis=0), np.where(np.ptp(columns, axis=0), columns.std(axis=0), 1)
    slopes = (
        np.linalg.lstsq((columns - centre) / spread, values - values.mean(axis=0))[0].T / spread
    ).T
    rest = values - columns @ slopes
    return np.r_[rest.mean(axis=0, keepdims=True), slopes], float(np.ptp(rest, axis=0).max())


def with_truth(
    score: Score,
    fits: Sequence[Any],
    truth: np.ndarray,
    compare: Callable[[np.ndarray, np.ndarray], dict[str, float]],
) -> Score:
    """A score on test sets, with the true coefficients' picture and each fit's mean comparison."""
    truth = np.asarray(truth, np.float64)
    coefs = [coefficients(fit, truth.shape) for fit in fits]
    rows = [{} if coef is None else compare(coef, truth) for coef in coefs]
    shared = [name for name in rows[0] if all(name in row for row in rows)]
    return replace(
        score,
        metrics={**{name: fmean(row[name] for row in rows) for name in shared}, **score.metrics},
        estimate=lambda: {**score.estimate(), "truth": truth.astype(np.float32)},
    )


class Recorded:
    """A fit that remembers its predictions, for `Score.predictions`."""

    def __init__(self, fit: Any) -> None:
        self.fit, self.predictions = fit, dict[str, np.ndarray]()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.fit, name)
        if name not in ("predict", "decision_function", "predict_proba", "predict_interval"):
            return value

        def recorded(X: np.ndarray, covariates: Any = None) -> np.ndarray:
            answer = np.array(with_covariates(value, X, covariates))
            self.predictions[prediction_key(name, X)] = answer
            return answer

        return recorded


def recorded_fits(fitted: Any, instance: Instance) -> list[Recorded]:
    """A fit for each test set of the instance: one, or one a fold if they are pooled."""
    return [Recorded(fit) for fit in (fitted if instance.pooled else [fitted])]
