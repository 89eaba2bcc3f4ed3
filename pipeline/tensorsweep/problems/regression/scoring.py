"""The error of a fit in its coefficients and on new samples."""

from typing import Any

import numpy as np

from tensorsweep.problems.api import Arrays, Instance, Score
from tensorsweep.problems.regression.designs import inner_products
from tensorsweep.problems.regression.truth import Truth
from tensorsweep.problems.supervised.fits import coefficients, mean_coefficients, recorded_fits
from tensorsweep.problems.supervised.jackknife import jackknife
from tensorsweep.problems.supervised.predictions import predict_values
from tensorsweep.solvers.supervised.regressor import LinearRegressor

LINEAR_TOLERANCE = 1e-4
"""How far, relative to the response, single precision can put predictions from a linear rule."""


def score(fitted: Any, instance: Instance) -> Score:
    truth = instance.truth
    if isinstance(truth, Truth):
        shape = truth.coef.shape
        metrics = synthetic_metrics(fitted, coefficients(fitted, shape), truth)
        return Score(metrics, lambda: _estimate([fitted], shape, truth=truth.coef.astype("f4")))
    fits = recorded_fits(fitted, instance)
    folds = [(predict_values(fit, test.X), test.y) for fit, test in zip(fits, truth, strict=True)]
    predicted, y = map(np.concatenate, zip(*folds, strict=True))

    def metrics_of(kept: np.ndarray | slice) -> dict[str, float]:
        variance = float(y[kept].var()) if np.ptp(y[kept]) else 0.0
        return prediction_metrics(float(np.mean((predicted[kept] - y[kept]) ** 2)), variance)

    return Score(
        metrics_of(slice(None)),
        lambda: _estimate(fits, truth.samples.X.shape[1:]),
        [fit.predictions for fit in fits],
        jackknife(truth, metrics_of),
    )


def _estimate(fits: list[Any], shape: tuple[int, ...], **more: np.ndarray) -> Arrays:
    coef = mean_coefficients(fits, shape)
    return more if coef is None else {"coef": coef, **more}


def prediction_metrics(mean_square: float, variance: float) -> dict[str, float]:
    """R² is left out where the response is constant."""
    metrics = {"test_rmse": mean_square**0.5}
    return metrics | {"test_r2": 1 - mean_square / variance} if variance else metrics


def synthetic_metrics(fitted: Any, coef: np.ndarray | None, truth: Truth) -> dict[str, float]:
    """Test error in closed form for a linear predictor, and otherwise on fresh samples."""
    metrics, intercept = {}, None
    if coef is not None:
        error = coef - truth.coef
        metrics["rel_error"] = float(np.vdot(error, error) / np.vdot(truth.coef, truth.coef)) ** 0.5
        intercept = _intercept(fitted, coef, truth)
    if intercept is None:
        excess, power = _sampled_error(fitted, truth)
    else:
        excess, power = truth.population.power(error) + intercept * intercept, truth.power
    return metrics | prediction_metrics(excess + truth.noise**2, power + truth.noise**2)


def _intercept(fitted: Any, coef: np.ndarray, truth: Truth) -> float | None:
    """b, if the solver predicts ⟨X, coef⟩ + b. A plug-in has to show that it does."""
    if getattr(fitted.predict, "__func__", None) is LinearRegressor.predict:
        return float(fitted.intercept_)
    offsets = predict_values(fitted, truth.probes.copy()) - inner_products(truth.probes, coef)
    return float(offsets.mean()) if np.ptp(offsets) <= LINEAR_TOLERANCE * truth.power**0.5 else None


def _sampled_error(fitted: Any, truth: Truth) -> tuple[float, float]:
    """The mean squares of the error and of the response, before the noise is added to both."""
    excess = power = 0.0
    for X in truth.test_blocks():
        response = inner_products(X, truth.coef)
        excess += float(np.sum((predict_values(fitted, X) - response) ** 2))
        power += float(response @ response)
    return excess / truth.n_test, power / truth.n_test
