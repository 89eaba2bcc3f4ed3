"""Responses as they could have been, if X said nothing about y beyond what the covariates say.

Samples are exchanged only within the categories of the covariates. A numeric response keeps its
fit on the covariates, and exchanges the residuals (Freedman and Lane, 1983). Labels are exchanged
with the odds that a logistic model of the covariates gives (Berrett, Wang, Barber and Samworth,
The conditional permutation test, 2020).

Where every group has one response, whole groups are exchanged. Otherwise groups of one size are
exchanged, and samples within each group (Winkler and others, Multi-level block permutation, 2015).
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
    unit = first = np.arange(len(rows))
    group = None
    if samples.groups is not None:
        _, starts, group = np.unique(samples.groups[rows], return_index=True, return_inverse=True)
        if (y == y[starts][group]).all():
            unit, first, group = group, starts, None
    block = _kinds(*(column[rows] for column in blocks))[first]
    y, Z = y[first], None if Z is None else Z[first]

    nothing, fit, odds = np.zeros((len(y), 1)), np.zeros_like(y), None
    if Z is not None and classifies:
        odds = CovariatesClassifier().fit(nothing, y, covariates=Z).decision_function(nothing, Z)
        odds = np.outer(odds, [0, 1]) if odds.ndim == 1 else odds
    elif Z is not None:
        fit = CovariatesRegressor().fit(nothing, y, covariates=Z).predict(nothing, Z)
    values, singles = y - fit, np.arange(len(y))[:, None]
    if group is not None:
        order, sizes = np.lexsort((block, group)), np.bincount(group)
        for size in np.unique(sizes):
            members = order[sizes[group[order]] == size].reshape(-1, size)
            _exchange(values, members, _kinds(*block[members].T), odds, rng)
        block = _kinds(block, group)
    _exchange(values, singles, block, odds, rng)
    result = samples.y.copy()
    result[rows] = (fit + values)[unit]
    return result


def _kinds(*columns: np.ndarray) -> np.ndarray:
    """A number for each distinct row of the columns."""
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns])
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def _exchange(
    values: np.ndarray,
    members: np.ndarray,
    kind: np.ndarray,
    odds: np.ndarray | None,
    rng: np.random.Generator,
) -> None:
    """Exchange the values of whole rows of `members`, among the rows of one kind, in place.

    Without `odds` all orders are equally likely. With each sample's log odds of each class, a
    Gibbs sampler swaps random pairs of rows.
    """

    def shuffled() -> np.ndarray:
        return np.lexsort((rng.random(len(kind)), kind))

    if odds is None:
        values[members[np.argsort(kind, kind="stable")]] = values[members[shuffled()]]
        return
    for count in range(SWAP_ROUNDS):
        order = shuffled()[count % 2 :]  # Kinds of two rows need both alignments.
        pairs = order[: len(order) // 2 * 2].reshape(-1, 2)
        a, b = members[pairs[kind[pairs[:, 0]] == kind[pairs[:, 1]]].T]
        gain = odds[a, values[b]] + odds[b, values[a]] - odds[a, values[a]] - odds[b, values[b]]
        swap = rng.random(len(a)) < expit(gain.sum(axis=1))
        values[a[swap]], values[b[swap]] = values[b[swap]], values[a[swap]]
