"""Responses as they could have been, if X said nothing about y beyond what the covariates say.

Samples are exchanged only within the categories of the covariates. A numeric response keeps its
fit on the covariates, and exchanges the residuals (Freedman and Lane, 1983). Labels are exchanged
with the odds that a logistic model of the covariates gives (Berrett, Wang, Barber and Samworth,
The conditional permutation test, 2020).

Where every group has one response, whole groups are exchanged. Otherwise samples are exchanged
within their group, which tests for an effect within groups.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from tensorsweep.problems.splits import Samples
from tensorsweep.solvers.supervised.flat.covariates_only import (
    CovariatesClassifier,
    CovariatesRegressor,
)

SWAP_ROUNDS = 50
"""Rounds of swaps between random pairs, as many as Berrett and others use."""


def permuted(
    samples: Samples,
    used: np.ndarray,
    blocks: Sequence[np.ndarray],
    classifies: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """A new y. Only `used` samples that agree in every one of `blocks` are exchanged."""
    rows = np.flatnonzero(used)
    y, Z = samples.y[rows], None if samples.covariates is None else samples.covariates[rows]
    labels = [block[rows] for block in blocks]
    unit = first = np.arange(len(rows))
    if samples.groups is not None:
        _, starts, group = np.unique(samples.groups[rows], return_index=True, return_inverse=True)
        if (y == y[starts][group]).all():
            unit, first = group, starts
        else:
            labels.append(group)
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in labels])
    block = np.unique(codes[first], axis=0, return_inverse=True)[1].ravel()
    y, Z = y[first], None if Z is None else Z[first]

    nothing, result = np.zeros((len(y), 1)), samples.y.copy()
    if classifies and Z is not None:
        scores = CovariatesClassifier().fit(nothing, y, covariates=Z).decision_function(nothing, Z)
        new = _swapped(y, np.outer(scores, [0, 1]) if scores.ndim == 1 else scores, block, rng)
    else:
        fit = np.zeros_like(y)
        if Z is not None:
            fit = CovariatesRegressor().fit(nothing, y, covariates=Z).predict(nothing, Z)
        new = fit.copy()
        new[np.argsort(block, kind="stable")] += (y - fit)[_shuffled(block, rng)]
    result[rows] = new[unit]
    return result


def _shuffled(block: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The samples by their block, in random order within it."""
    return np.lexsort((rng.random(len(block)), block))


def _swapped(
    y: np.ndarray, scores: np.ndarray, block: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A Gibbs sampler over the orders of y, given each sample's log odds of each class."""
    y = y.copy()
    for count in range(SWAP_ROUNDS):
        order = _shuffled(block, rng)[count % 2 :]  # Blocks of two need both alignments.
        a, b = order[: len(order) // 2 * 2].reshape(-1, 2).T
        gain = scores[a, y[b]] + scores[b, y[a]] - scores[a, y[a]] - scores[b, y[b]]
        swap = (block[a] == block[b]) & (rng.random(len(a)) < expit(gain))
        y[a[swap]], y[b[swap]] = y[b[swap]], y[a[swap]]
    return y
