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
"""Training samples of each class on which a fit shows how it treats the classes."""
WORST_VARIANCE = 0.25
"""No fit of labels 0 and 1 on their own scale has a larger mean squared error."""
HARMLESS_SHIFT = 0.1
"""A shift of the outputs by less than this share of the gap between the classes does no harm."""
STANDARD_ERRORS = 3
"""A shift within this many standard errors may be chance."""


class _Attempt(NamedTuple):
    positives: np.ndarray
    negatives: np.ndarray
    """The outputs on each class's probes, measured from the cut; NaN if the fit failed."""
    state: dict[str, Any]
    failure: Exception | None
    warned: list[warnings.WarningMessage]
    time: np.ndarray

    @property
    def separates(self) -> bool:
        values = np.r_[self.positives, self.negatives]
        return bool(self.negatives.size and values.min() < 0 < values.max())

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.positives > 0) + np.mean(self.negatives <= 0)) / 2

    @property
    def middle(self) -> float:
        return float(self.positives.mean() + self.negatives.mean()) / 2

    @property
    def gap(self) -> float:
        return float(self.positives.mean() - self.negatives.mean())

    @property
    def error(self) -> float:
        """The standard error of `gap`, which is twice that of `middle`."""
        return float(np.sqrt(sum(v.var() / len(v) for v in (self.positives, self.negatives))))

    def is_small(self, shift: float) -> bool:
        return abs(shift) <= HARMLESS_SHIFT * abs(self.gap) + STANDARD_ERRORS * self.error / 2

    def is_centred(self, mean_label: float) -> bool:
        """Whether it has learnt something, and centres on zero or, as a regression, on y."""
        overall = self.middle + mean_label * self.gap / 2
        is_placed = self.is_small(self.middle) or self.is_small(overall - mean_label)
        return is_placed and self.gap > self.error


def _fit(solver: Any, fit: Any, X: np.ndarray, y: np.ndarray, **options: Any) -> Any:
    """Fit to ±1, and to 0 and 1 instead if that is what the solver turns out to expect.

    A solver for ±1 treats the classes alike, so swapping the labels mirrors its outputs. That is
    tried only after a suspect fit. All fits have the same start, and only the one kept is timed.
    """
    with untimed:
        start, streams = dict(vars(solver)), (random.getstate(), np.random.get_state())  # noqa: NPY002
        sides = [np.flatnonzero(side) for side in (y > 0, y < 0)]
        positives, negatives = (side[:: len(side) // PROBES + 1] for side in sides)
        rows, signs = np.r_[positives, negatives], y.copy()
        probes = X[rows]
        covariates = options["covariates"][rows] if "covariates" in options else None
    attempts: list[_Attempt] = []

    def attempt(labels: np.ndarray) -> _Attempt:
        if attempts:
            with untimed:
                solver.__dict__ = dict(start)
                random.setstate(streams[0])
                np.random.set_state(streams[1])  # noqa: NPY002
        began, failure, expected = reading(), None, labels[rows]
        values = np.full(len(rows), np.nan)
        with warnings.catch_warnings(record=True) as caught:
            try:
                fit(X.view(), labels, **options)
                fitted = reading()  # the clock runs on, so that a timeout can end a hang
                values = _outputs(solver, probes.copy(), expected, covariates)
                discount(reading() - fitted)
            except (InfeasibleError, ForeignCrashError, MemoryError):
                raise
            except Exception as error:
                failure = error
        outputs = values[: len(positives)], values[len(positives) :]
        attempts.append(_Attempt(*outputs, dict(vars(solver)), failure, caught, reading() - began))
        return attempts[-1]

    kept = attempt(y)
    with np.errstate(all="ignore"):
        is_sound = kept.separates and kept.is_centred(float(signs.mean()))
    if not is_sound and not (kept.separates and _are_mirrored(kept, attempt(-signs))):
        other = attempt((signs > 0).astype(int))
        if other.separates and not (kept.separates and other.accuracy < kept.accuracy):
            kept = other
    solver.__dict__ = kept.state
    for dropped in attempts:
        if dropped is not kept:
            discount(dropped.time)
    for warning in kept.warned:
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    if kept.failure:
        raise kept.failure
    return solver


def _are_mirrored(one: _Attempt, swapped: _Attempt) -> bool:
    return one.is_small((one.middle + swapped.middle) / 2) and one.is_small(one.gap + swapped.gap)


def _outputs(solver: Any, X: np.ndarray, labels: np.ndarray, covariates: Any) -> np.ndarray:
    """Its predictions, measured from the cut. After labels of 0 and 1, that has to be found."""
    from tensorsweep.solvers.supervised.estimator import with_covariates  # imports scikit-learn

    values = np.asarray(with_covariates(solver.predict, X, covariates), float).ravel()
    if labels.min() == 0:
        # A label, a probability or a regression on the labels is cut at ½, and a logit at 0.
        is_bounded = values.min() >= 0 and values.max() <= 1
        is_on_scale = is_bounded or np.mean((values - labels) ** 2) <= WORST_VARIANCE
        solver._cut = 0.5 * is_on_scale
        values = values - solver._cut
    return values


def _predict(solver: Any, predict: Any, X: np.ndarray, **options: Any) -> Any:
    cut = vars(solver).get("_cut")
    return np.asarray(predict(X, **options), float) - cut if cut else predict(X, **options)


class EitherLabels:
    """A regressor on targets of ±1, whose sign decides, even if it was written for 0 and 1."""

    fit, predict = Around(_fit), Around(_predict)
