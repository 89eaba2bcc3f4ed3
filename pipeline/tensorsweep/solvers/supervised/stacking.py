"""Weights for several models, from their held-out predictions (Wolpert's stacking, 1992).

The weights maximise the held-out likelihood under a prior that pulls them toward equality. Models
that the samples cannot tell apart are therefore averaged, and one that is far worse gets nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

from tensorsweep.solvers.supervised.design import Design

WEIGHT_DEVIATION = 1 / 3
"""The prior's deviation of a weight from an equal share: about that of a uniform one on [0, 1]."""
UNIT_SUM = 1e4
"""The weight of the equation Σw = 1, beside errors of unit length."""
LEAST_PULL = 0.1
"""Keeps a model's scale positive: a third of a standard error, where the samples say zero."""


def stack_residuals(residuals: np.ndarray) -> np.ndarray:
    """Weights that sum to one, from held-out residuals (models, samples), which may be NaN."""
    errors = residuals.T
    errors, count = errors[~np.isnan(errors).any(axis=1)], errors.shape[1]
    if not len(errors):
        return np.full(count, 1 / count)
    # The best model's error stands for the noise.
    errors /= max(np.sqrt(np.mean(errors**2, axis=0)).min(), 1e-8 * np.abs(errors).max()) or 1.0
    total = UNIT_SUM * np.sqrt(len(errors))
    rows = np.vstack([errors, np.eye(count) / WEIGHT_DEVIATION, np.full(count, total)])
    targets = np.r_[np.zeros(len(errors)), np.full(count, 1 / count / WEIGHT_DEVIATION), total]
    weights = nnls(rows, targets)[0]
    return weights / weights.sum()


class Stack(NamedTuple):
    """Log odds Σ weights[m] scores[m] + intercept + effect · covariates, for each output."""

    weights: np.ndarray
    intercept: np.ndarray
    effect: np.ndarray
    shares: np.ndarray
    """The weights of the models once each is calibrated, as shares of one."""


def stack_scores(
    scores: Sequence[np.ndarray], design: Design, weights: np.ndarray | None = None
) -> Stack:
    """From each model's held-out scores, (samples, outputs), for the design's class codes.

    Each model is first calibrated alone, so that equal weights mean the same for all.
    """
    stacked = np.array(scores)
    known = ~np.isnan(stacked).any(axis=(0, 2))
    stacked, sizes = stacked[:, known], np.bincount(design.y)
    centres = stacked.mean(axis=1)
    stacked -= centres[:, None]
    spread = stacked.std(axis=(1, 2))
    scales = 1 / np.where(spread > 0, spread, np.inf)

    # Laplace's rule of succession doubts each label, which keeps separable classes' scale finite.
    own, doubt = np.eye(len(sizes))[design.y], 1 / (design.n + 2)
    targets = own * (1 - doubt) + (1 - own) * doubt / (len(sizes) - 1)
    targets = (targets if weights is None else targets * weights[:, None])[known]
    free = np.column_stack([np.ones(design.n), design.covariates * np.sqrt(design.n)])[known]

    for m, each in enumerate(stacked):
        scales[m] *= _logistic(scales[m] * each[None], free, targets)[0][0]
    found, offsets = _logistic(scales[:, None, None] * stacked, free, targets)
    intercept = offsets[0] - (found * scales) @ centres
    return Stack(found * scales, intercept, offsets[1:].T * np.sqrt(design.n), found / found.sum())


def _logistic(
    scores: np.ndarray, free: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The non-negative weights of `scores`, and each output's weights of the columns `free`."""
    count, _, outputs = scores.shape
    mass = targets.sum(axis=1, keepdims=True)

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, offsets = parameters[:count], parameters[count:].reshape(-1, outputs)
        odds = np.tensordot(weights, scores, 1) + free @ offsets
        logs = log_softmax(odds * [0, 1] if outputs == 1 else odds, axis=1)
        slopes = (mass * np.exp(logs) - targets)[:, -outputs:]
        apart, total = (weights - weights.mean()) / WEIGHT_DEVIATION, weights.sum()
        value = -np.vdot(targets, logs) + apart @ apart / 2 - LEAST_PULL * np.log(total)
        pull = np.tensordot(scores, slopes, 2) + apart / WEIGHT_DEVIATION - LEAST_PULL / total
        return value, np.r_[pull, (free.T @ slopes).ravel()]

    start = np.r_[np.full(count, 1 / count), np.zeros(free.shape[1] * outputs)]
    bounds = [(1e-6, None)] * count + [(None, None)] * (len(start) - count)
    found = minimize(objective, start, jac=True, bounds=bounds, tol=1e-12).x
    return found[:count], found[count:].reshape(-1, outputs)
