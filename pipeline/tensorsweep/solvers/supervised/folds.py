"""The division of samples into folds, for the solvers' own searches and for the sweep's."""

import warnings
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

LEAST_TRAINING_SHARE = 0.25
"""A fit to a smaller share of the samples says little about the fit to all of them."""
LEAST_HELD_OUT_SHARE = 0.1
"""Folds of whole groups must together hold out this share, or a few samples would decide."""
PROBED_ENTRIES = 64
"""Samples that differ in this many entries are distinct, which spares hashing them in full."""


def held_out_masks(
    strata: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Up to `count` disjoint sets to hold out, each leaving some of every stratum to fit.

    Groups stay whole, unless that leaves nothing to validate on, as when there is only one.
    """
    if groups is not None:
        fold = assign_folds(strata, groups, count, rng)
        masks = _usable((fold == k for k in range(count)), strata)
        if np.sum(masks) >= LEAST_HELD_OUT_SHARE * len(strata):
            return masks
        message = "the groups are too few to hold any out, so validation holds out single samples"
        warnings.warn(message, stacklevel=2)
    fold = assign_folds(strata, None, count, rng)
    has_peer = np.bincount(strata)[strata] > 1
    return _usable(((fold == k) & has_peer for k in range(count)), strata)


def _usable(masks: Iterable[np.ndarray], strata: np.ndarray) -> list[np.ndarray]:
    least = max(LEAST_TRAINING_SHARE * len(strata), 2)  # One sample is zero once centred.
    masks = (mask for mask in masks if mask.any() and np.sum(~mask) >= least)
    return [mask for mask in masks if np.isin(strata[mask], strata[~mask]).all()]


def assign_folds(
    strata: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.Generator
) -> np.ndarray:
    """A fold below `count` for each sample, with every stratum spread evenly over the folds."""
    if groups is not None:
        return deal_groups(strata, groups, np.full(count, 1 / count), rng)
    fold = np.empty(len(strata), int)
    fold[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % count
    return fold


def deal_groups(
    strata: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    rng: np.random.Generator,
    first_has_all: bool = False,
) -> np.ndarray:
    """A part for each sample. Groups go, in random order, to the part that most lacks them.

    scikit-learn's StratifiedGroupKFold shuffles only among groups with tied class counts, so
    with groups of unequal sizes its replicates would all be the same split.
    """
    group = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group.max() + 1, strata.max() + 1))
    np.add.at(counts, (group, strata), 1)
    weights = counts / np.maximum(counts.sum(axis=0), 1)
    filled = np.zeros((len(shares), weights.shape[1]))
    part = np.empty(len(weights), int)
    for index in rng.permutation(len(weights)):
        weight, sizes = weights[index], filled.sum(axis=1)
        if first_has_all and weight[filled[0] == 0].any():
            part[index] = 0
        else:
            # Counting half of the group rounds to the nearest share. An empty part comes first.
            fullness = (filled + weight / 2) @ weight / shares
            part[index] = np.lexsort((sizes, fullness, sizes > 0))[0]
        filled[part[index]] += weight
    return part[group]


def first_twins(X: np.ndarray, covariates: np.ndarray) -> np.ndarray | None:
    """For each sample the first that equals it, covariates included; None if nothing repeats.

    Among n samples of p random signs two coincide with probability n² / 2^p, and such repeats are
    independent draws. They are therefore ignored where that probability is above 2⁻²⁰.
    """
    flat = X.reshape(len(X), -1)
    probe = flat[:, :: max(flat.shape[1] // PROBED_ENTRIES, 1)]
    if flat.shape[1] < 2 * np.log2(len(X)) + 20 or len({row.tobytes() for row in probe}) == len(X):
        return None
    first: dict[bytes, int] = {}
    keys = (blake2b(x.data).digest() + z.tobytes() for x, z in zip(flat, covariates, strict=True))
    twins = np.array([first.setdefault(key, index) for index, key in enumerate(keys)])
    return None if len(first) == len(X) else twins
