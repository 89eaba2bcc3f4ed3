"""How a regression solver is fitted, validated and scored."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tensorsweep.problems.api import Instance, Protocol, Score
from tensorsweep.problems.regression.metrics import (
    prediction_metrics,
    predictions,
    synthetic_metrics,
)
from tensorsweep.problems.regression.truth import Truth
from tensorsweep.problems.splits import Samples, held_out, validation_folds
from tensorsweep.problems.supervised.coefficients import coefficients, mean_coefficients
from tensorsweep.solvers.supervised.estimator import fit_with_groups


class Regression(Protocol):
    """A solver needs `fit(X, y)` and `predict(X)`. With `coef_` it also gets `rel_error`."""

    methods = ("fit", "predict")

    def fit(self, solver: Any, train: Samples) -> Any:
        fit_with_groups(solver, train.X, train.y, train.groups)
        return solver

    def score(self, fitted: Any, instance: Instance) -> Score:
        truth = instance.truth
        if isinstance(truth, Truth):
            shape = truth.coef.shape
            metrics = synthetic_metrics(fitted, coefficients(fitted, shape), truth)
            return Score(
                metrics, lambda: _estimate([fitted], shape) | {"truth": truth.coef.astype("f4")}
            )
        folds = [
            (fit, predictions(fit, test.X), test.y) for fit, test in held_out(fitted, instance)
        ]
        fits, predicted, observed = zip(*folds, strict=True)
        y = np.concatenate(observed)
        mean_square = float(np.mean((np.concatenate(predicted) - y) ** 2))
        metrics = prediction_metrics(mean_square, float(y.var()) if np.ptp(y) else 0.0)
        return Score(metrics, lambda: _estimate(fits, truth.samples.X.shape[1:]))

    def folds(
        self, train: Samples, count: int, rng: np.random.Generator
    ) -> Iterable[tuple[Samples, Samples]]:
        return validation_folds(train, count, rng)

    def loss(self, fitted: Any, held_out: Samples) -> float:
        return float(np.mean((predictions(fitted, held_out.X) - held_out.y) ** 2))


def _estimate(fits: Sequence[Any], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    coef = mean_coefficients(fits, shape)
    return {} if coef is None else {"coef": coef}
