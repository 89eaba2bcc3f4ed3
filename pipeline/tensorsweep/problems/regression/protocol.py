"""How a regression solver is fitted, validated and scored."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorsweep.problems.api import Arrays, Instance, Protocol, Score
from tensorsweep.problems.regression.metrics import (
    coefficients,
    prediction_metrics,
    predictions,
    synthetic_metrics,
)
from tensorsweep.problems.regression.truth import Truth
from tensorsweep.problems.splits import Samples, held_out, validation_folds


class Regression(Protocol):
    """A solver needs `fit(X, y)` and `predict(X)`. With `coef_` it also gets `rel_error`."""

    methods = ("fit", "predict")

    def fit(self, solver: Any, train: Samples) -> Any:
        if train.groups is not None and "groups" in inspect.signature(solver.fit).parameters:
            solver.fit(train.X, train.y, groups=train.groups)
        else:
            solver.fit(train.X, train.y)
        return solver

    def score(self, fitted: Any, instance: Instance) -> Score:
        truth = instance.truth
        if isinstance(truth, Truth):
            coef = coefficients(fitted, truth.coef.shape)
            metrics = synthetic_metrics(fitted, coef, truth)
            return Score(metrics, lambda: _estimate([coef], truth=truth.coef.astype(np.float32)))
        predicted, observed, coefs = [], [], []
        for fit, test in held_out(fitted, instance):
            predicted.append(predictions(fit, test.X))
            observed.append(test.y)
            coefs.append(coefficients(fit, test.X.shape[1:]))
        y = np.concatenate(observed)
        mean_square = float(np.mean((np.concatenate(predicted) - y) ** 2))
        metrics = prediction_metrics(mean_square, float(y.var()) if np.ptp(y) else 0.0)
        return Score(metrics, lambda: _estimate(coefs))

    def folds(
        self, train: Samples, count: int, rng: np.random.Generator
    ) -> Iterable[tuple[Samples, Samples]]:
        return validation_folds(train, count, rng)

    def loss(self, fitted: Any, held_out: Samples) -> float:
        return float(np.mean((predictions(fitted, held_out.X) - held_out.y) ** 2))


def _estimate(coefs: list[np.ndarray | None], **others: np.ndarray) -> Arrays:
    """The coefficients, averaged over the folds of a pooled split."""
    found = [coef for coef in coefs if coef is not None]
    return {"coef": np.mean(found, axis=0).astype(np.float32), **others} if found else others
