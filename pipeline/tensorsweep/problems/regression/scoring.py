"""The error of a fit in its coefficients and on new samples."""

from typing import Any

import numpy as np

from tensorsweep.problems.api import Arrays, Instance, Score
from tensorsweep.problems.regression.designs import inner_products
from tensorsweep.problems.regression.truth import Truth
from tensorsweep.problems.splits import Samples, TestSets
from tensorsweep.problems.supervised.conventions import check_recorded, checked_coefficients
from tensorsweep.problems.supervised.fits import (
    affine_fit,
    coefficients,
    mean_coefficients,
    recorded_fits,
    with_truth,
)
from tensorsweep.problems.supervised.held_out import held_out
from tensorsweep.problems.supervised.jackknife import jackknife
from tensorsweep.problems.supervised.predictions import intervals, predict_values
from tensorsweep.problems.supervised.support import coef_coverage, support_metrics
from tensorsweep.solvers.supervised.regressor import LinearRegressor

LINEAR_TOLERANCE = 1e-4
"""How far, relative to the response, single precision can put predictions from a linear rule."""


def score(fitted: Any, instance: Instance) -> Score:
    truth = instance.truth
    if isinstance(truth, Truth):
        coef = coefficients(fitted, truth.coef.shape)
        offsets = None if coef is None else _offsets(fitted, coef, truth)
        if offsets is None:  # its coef_ may follow another convention
            coef = checked_coefficients(fitted, instance.train, _values, exact=True)
            offsets = None if coef is None else _offsets(fitted, coef, truth)
        arrays = {"truth": truth.coef} | ({} if coef is None else {"coef": coef})
        metrics = _synthetic_metrics(fitted, coef, offsets, truth)
        return Score(metrics, lambda: {name: array.astype("f4") for name, array in arrays.items()})
    fits = recorded_fits(fitted, instance)
    check_recorded(fits, truth.samples, _values, exact=truth.coef is not None)
    score = _on_test_sets(fits, truth)
    return score if truth.coef is None else with_truth(score, fits, truth.coef, coefficient_metrics)


def _values(fit: Any, samples: Samples) -> np.ndarray:
    return predict_values(fit, samples.X, samples.covariates)


def coefficient_metrics(coef: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """There are none against a truth of zero."""
    if not (size := float(np.vdot(truth, truth))):
        return {}
    error = float(np.vdot(coef - truth, coef - truth))
    return {"rel_error": (error / size) ** 0.5} | support_metrics(coef, truth)


def _on_test_sets(fits: list[Any], truth: TestSets) -> Score:
    pairs = zip(fits, truth, strict=True)
    folds = [(predict_values(fit, t.X, t.covariates), intervals(fit, t)) for fit, t in pairs]
    values, ends = zip(*folds, strict=True)
    predicted, y = np.concatenate(values), truth.samples.y[np.concatenate(truth.rows)]
    bounds = None if any(part is None for part in ends) else np.concatenate(ends)

    def metrics_of(kept: np.ndarray | slice) -> dict[str, float]:
        variance = float(y[kept].var()) if np.ptp(y[kept]) else 0.0
        metrics = prediction_metrics(float(np.mean((predicted[kept] - y[kept]) ** 2)), variance)
        if bounds is not None:
            metrics["test_coverage"] = float(
                ((bounds[:, 0] <= y) & (y <= bounds[:, 1]))[kept].mean()
            )
        return metrics

    def estimate() -> Arrays:
        table = held_out(truth, predicted=values, interval=ends)
        return _estimate(fits, truth.samples.X.shape[1:], **table)

    return Score(
        metrics_of(slice(None)),
        estimate,
        [fit.predictions for fit in fits],
        {} if truth.permuted else jackknife(truth, metrics_of),
        only_metrics=truth.permuted,
    )


def _estimate(fits: list[Any], shape: tuple[int, ...], **more: np.ndarray) -> Arrays:
    coef = mean_coefficients(fits, shape)
    return more if coef is None else {"coef": coef, **more}


def prediction_metrics(mean_square: float, variance: float) -> dict[str, float]:
    """R² is left out where the response is constant."""
    metrics = {"test_rmse": mean_square**0.5}
    return metrics | {"test_r2": 1 - mean_square / variance} if variance else metrics


def _synthetic_metrics(
    fitted: Any, coef: np.ndarray | None, offsets: np.ndarray | None, truth: Truth
) -> dict[str, float]:
    """Test error in closed form for a linear predictor, and otherwise on fresh samples."""
    metrics = {}
    if coef is not None:
        error = coef - truth.coef
        metrics = coefficient_metrics(coef, truth.coef) | coef_coverage(fitted, truth.coef)
    if offsets is None:
        excess, power = _sampled_error(fitted, truth)
    else:
        others = float(offsets[0] ** 2 + sum((gain - 1) ** 2 for gain in offsets[1:]))
        excess, power = truth.population.power(error) + others, truth.power
    return metrics | prediction_metrics(excess + truth.noise**2, power + truth.noise**2)


def _offsets(fitted: Any, coef: np.ndarray, truth: Truth) -> np.ndarray | None:
    """(b, *γ), if the solver predicts ⟨X, coef⟩ + ⟨z, γ⟩ + b. A plug-in has to show that."""
    if getattr(fitted.predict, "__func__", None) is LinearRegressor.predict:
        return np.r_[fitted.intercept_, fitted.covariate_coef_]
    X, Z = truth.probes.X, truth.probes.covariates
    own = predict_values(fitted, X.copy(), None if Z is None else Z.copy())
    rest = own - inner_products(X, coef)
    offsets, departure = affine_fit(rest, Z)
    return offsets if departure <= LINEAR_TOLERANCE * truth.power**0.5 else None


def _sampled_error(fitted: Any, truth: Truth) -> tuple[float, float]:
    """The mean squares of the error and of the response, before the noise is added to both."""
    excess = power = 0.0
    for block in truth.test_blocks():
        excess += float(np.sum((predict_values(fitted, block.X, block.covariates) - block.y) ** 2))
        power += float(block.y @ block.y)
    return excess / truth.n_test, power / truth.n_test
