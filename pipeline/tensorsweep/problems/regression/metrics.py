"""The error of a fit in its coefficients and on new samples."""

from typing import Any

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.problems.regression.designs import inner_products
from tensorsweep.problems.regression.truth import Truth


def predictions(fitted: Any, X: np.ndarray) -> np.ndarray:
    """One number for each sample. A column would otherwise broadcast against y."""
    values = np.asarray(fitted.predict(X), dtype=np.float64)
    if values.size != len(X):
        raise InputError(f"predict returned shape {values.shape} for {len(X)} samples")
    return values.ravel()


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
    if getattr(fitted.predict, "__module__", None) == "tensorsweep.solvers.supervised.regressor":
        return float(fitted.intercept_)
    offsets = predictions(fitted, truth.probes.copy()) - inner_products(truth.probes, coef)
    return float(offsets.mean()) if np.ptp(offsets) <= 1e-4 * truth.power**0.5 else None


def _sampled_error(fitted: Any, truth: Truth) -> tuple[float, float]:
    """The mean squares of the error and of the response, before the noise is added to both."""
    excess = power = 0.0
    for X in truth.test_blocks():
        response = inner_products(X, truth.coef)
        excess += float(np.sum((predictions(fitted, X) - response) ** 2))
        power += float(response @ response)
    return excess / truth.n_test, power / truth.n_test
