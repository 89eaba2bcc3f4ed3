"""Give a classifier that only has `predict` the labels that it was written for."""

import random
import warnings
from typing import Any, NamedTuple

import numpy as np

from tensorsweep.errors import InfeasibleError
from tensorsweep.sweep.adapters.adapter import ForeignCrashError
from tensorsweep.sweep.adapters.servers.python_objects import Around
from tensorsweep.sweep.execution.fitting.stopwatch import discount, reading, untimed

PROBES = 64
"""Training samples of each class on which a fit shows whether it tells the classes apart."""
WORST_VARIANCE = 0.25
"""No fit of labels 0 and 1 on their own scale has a larger mean squared error."""


class _Attempt(NamedTuple):
    separates: bool
    state: dict[str, Any]
    failure: Exception | None
    warned: list[warnings.WarningMessage]
    time: np.ndarray


def _fit(solver: Any, fit: Any, X: np.ndarray, y: np.ndarray, **options: Any) -> Any:
    """Fit to ±1. If that fails or puts every sample on one side, try 0 and 1 from the same start.

    The second fit counts only if it tells the samples apart. Only the fit that counts is timed.
    """
    with untimed:
        start, streams = dict(vars(solver)), (random.getstate(), np.random.get_state())  # noqa: NPY002
        rows = np.concatenate([np.flatnonzero(side)[:PROBES] for side in (y > 0, y < 0)])
        probes, signs = X[rows], y.copy()
        covariates = options["covariates"][rows] if "covariates" in options else None

    def attempt(labels: np.ndarray) -> _Attempt:
        began, failure, separates, expected = reading(), None, False, labels[rows]
        with warnings.catch_warnings(record=True) as caught:
            try:
                fit(X.view(), labels, **options)
                fitted = reading()  # the clock runs on, so that a timeout can end a hang
                separates = _separates(solver, probes.copy(), expected, covariates)
                discount(reading() - fitted)
            except (InfeasibleError, ForeignCrashError, MemoryError):
                raise
            except Exception as error:
                failure = error
        return _Attempt(separates, dict(vars(solver)), failure, caught, reading() - began)

    kept = attempt(y)
    if not kept.separates:
        with untimed:
            solver.__dict__ = start
            random.setstate(streams[0])
            np.random.set_state(streams[1])  # noqa: NPY002
        other = attempt((signs > 0).astype(int))
        kept, dropped = (other, kept) if other.separates else (kept, other)
        solver.__dict__ = kept.state
        discount(dropped.time)
    for warning in kept.warned:
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    if kept.failure:
        raise kept.failure
    return solver


def _separates(solver: Any, X: np.ndarray, labels: np.ndarray, covariates: Any) -> bool:
    """Whether its predictions fall on both sides. After labels of 0 and 1, also find the cut."""
    from tensorsweep.solvers.supervised.estimator import with_covariates  # imports scikit-learn

    values = np.asarray(with_covariates(solver.predict, X, covariates), float).ravel()
    if labels.min() == 0:
        # A label, a probability or a regression on the labels is cut at ½, and a logit at 0.
        is_bounded = values.min() >= 0 and values.max() <= 1
        is_on_scale = is_bounded or np.mean((values - labels) ** 2) <= WORST_VARIANCE
        solver._cut = 0.5 * is_on_scale
        values = values - solver._cut
    return bool(values.min() < 0 < values.max())


def _predict(solver: Any, predict: Any, X: np.ndarray, **options: Any) -> Any:
    cut = vars(solver).get("_cut")
    return np.asarray(predict(X, **options), float) - cut if cut else predict(X, **options)


class EitherLabels:
    """A regressor on targets of ±1, whose sign decides, even if it was written for 0 and 1."""

    fit, predict = Around(_fit), Around(_predict)
