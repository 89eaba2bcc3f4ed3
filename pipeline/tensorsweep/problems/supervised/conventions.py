"""Check a plug-in's `coef_` against what it predicts: it may follow a convention of its own."""

import warnings
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np

from tensorsweep.errors import PluginWarning
from tensorsweep.problems.splits import Samples
from tensorsweep.problems.supervised.fits import Recorded, coefficients
from tensorsweep.solvers.supervised.adjusted import Adjusted, AdjustedClassifier
from tensorsweep.solvers.supervised.from_regressor import RegressionClassifier

Outputs = Callable[[Any, Samples], np.ndarray]
PROBES = 24
"""Samples to compare on. Unrelated coefficients order so many alike once in billions of times."""
LINEAR_TOLERANCE = 0.01
"""The typical departure from ⟨X, coef⟩ + b, over the spread of the predictions."""
LEAST_CONCORDANCE = 0.95
"""The share of pairs that the two must order alike, where a link function may lie between."""


def checked_coefficients(
    fit: Any, samples: Samples, outputs: Outputs, exact: bool = False, models: int = 1
) -> np.ndarray | None:
    """`coef_` in the layout that explains the fit's `outputs`; None, with a warning, if none.

    With `exact`, it must give the outputs themselves and not only their order. Several `models`,
    one for each class, have a column of outputs each.
    """
    shape, given = samples.X.shape[1:], getattr(fit, "coef_", None)
    own = coefficients(fit, shape, models)
    if given is None or _is_built_in(fit):
        return own
    given = np.asarray(given, np.float64).squeeze()
    layouts = {} if own is None else {"": own}
    for name, coef in _layouts(given, shape, models):
        layouts.setdefault(name, coef)
    if not layouts:
        each = f", for each of {models} classes" * (models > 1)
        return _left_out(f"has the shape {given.shape}, and a sample has {shape}{each}")
    if own is not None and not np.isfinite(own).all():
        return own  # the fit has diverged
    rows = np.arange(0, len(samples), max(len(samples) // PROBES, 1))[:PROBES]
    flat, covariates = samples.X[rows].reshape(len(rows), -1), samples.covariates
    if isinstance(inner := fit.fit if isinstance(fit, Recorded) else fit, AdjustedClassifier):
        fit, covariates = inner.solver, None  # the adjustment may give its scores no weight
    held = None if covariates is None else covariates[np.zeros_like(rows)]
    values = outputs(fit, Samples(samples.X[rows], samples.y[rows], covariates=held))
    values = values.reshape(len(rows), -1)
    for agrees in (_is_linear, *[_is_monotone] * (not exact)):
        for name, coef in layouts.items():
            if _explains(flat @ coef.reshape(models, -1).T, values, agrees):
                if name:
                    _warn(f"is {name}, as its predictions show, and was read that way")
                return coef
    return _left_out("does not give its predictions, as ⟨X, coef_⟩ plus a constant")


def check_recorded(
    fits: list[Recorded], samples: Samples, outputs: Outputs, exact: bool, models: int = 1
) -> None:
    """From now on, let each fit show its checked coefficients."""
    for fit in fits:
        vars(fit)["coef_"] = checked_coefficients(fit, samples, outputs, exact, models)


def _layouts(
    given: np.ndarray, shape: tuple[int, ...], models: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Each way to read `given`, by name. The documented one has the name ""."""
    sizes = tuple(size for size in shape if size > 1)
    stacks = {"": given[None]}
    if models > 1:
        given = np.atleast_1d(given)
        stacks = {"": given, "by class along its last axis": np.moveaxis(given, -1, 0)}
    for axis, stack in stacks.items():
        each = stack.shape[1:]
        if stack.shape[:1] != (models,) or each not in (sizes, sizes[::-1], (prod(shape),)):
            continue
        readings = {
            "": [one.reshape(shape) for one in stack] * (each != sizes[::-1] or each == sizes),
            "transposed or in Fortran order": [o.ravel().reshape(shape, order="F") for o in stack],
            "reshaped in Fortran order": [one.ravel("F").reshape(shape) for one in stack],
        }
        for order, coefs in readings.items():
            if coefs:
                name = " and ".join(filter(None, (axis, order)))
                yield name, np.stack(coefs) if models > 1 else coefs[0]


def _explains(
    linear: np.ndarray, values: np.ndarray, agrees: Callable[[np.ndarray, np.ndarray], bool]
) -> bool:
    """Class by class, or in the odds of neighbouring classes, from which a softmax cancels."""
    if linear.shape != values.shape:
        return False
    if all(map(agrees, linear.T, values.T)):
        return True
    if linear.shape[1] == 1 or values.min() < 0:
        return False
    logarithms = np.log(np.maximum(values, np.finfo(float).tiny))
    return all(map(agrees, np.diff(linear).T, np.diff(logarithms).T))


def _is_linear(linear: np.ndarray, values: np.ndarray) -> bool:
    """Of most samples, so that extreme predictions may be clipped."""
    residuals, middle = np.sort(values - linear), len(values) // 2
    rounding = np.finfo(np.float32).resolution * np.abs(values).max()
    departure = np.sort(np.abs(residuals - residuals[middle]))[middle]
    return bool(departure <= LINEAR_TOLERANCE * values.std() + rounding)


def _is_monotone(linear: np.ndarray, values: np.ndarray) -> bool:
    above = values[:, None] > values
    return (linear[:, None] > linear)[above].sum() >= LEAST_CONCORDANCE * above.sum()


def _is_built_in(fit: Any) -> bool:
    fit = fit.fit if isinstance(fit, Recorded) else fit
    fit = fit.regressors_[0] if isinstance(fit, RegressionClassifier) else fit
    fit = fit.solver if isinstance(fit, Adjusted) else fit
    return fit.__class__.__module__.startswith("tensorsweep.solvers.")


def _left_out(reason: str) -> Any:
    _warn(f"{reason}, so it is neither scored nor drawn")


def _warn(text: str) -> None:
    warnings.warn(f"coef_ {text}", PluginWarning, stacklevel=1)
