"""Labelled samples, and their division into training, validation and test sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.errors import InputError


@dataclass(frozen=True)
class Samples:
    """Tensors `X` of shape (n, *shape), with a response or a class code for each."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None
    """Samples of one group are never put on both sides of a split."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Samples":
        """The samples at these indices: a view if they are consecutive, else a copy."""
        consecutive = len(rows) > 0 and bool((np.diff(rows) == 1).all())
        index = slice(rows[0], rows[-1] + 1) if consecutive else rows
        groups = None if self.groups is None else self.groups[index]
        return Samples(self.X[index], self.y[index], groups)


@dataclass(frozen=True)
class Subsets:
    """Subsets of some samples, each copied only when iteration reaches it."""

    samples: Samples
    rows: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Samples]:
        return (self.samples.take(rows) for rows in self.rows)


@dataclass(frozen=True)
class TestSets(Subsets):
    """The truth of an instance of real data: a test set for each training set."""

    __test__ = False  # pytest would collect it by its name

    classes: tuple[str, ...] = ()
    """The name of each class code. Empty in regression."""

    def fold(self, number: int) -> "TestSets":
        return TestSets(self.samples, [self.rows[number]], self.classes)


def validation_folds(
    train: Samples, count: int, rng: np.random.Generator, stratify: bool = False
) -> Iterator[tuple[Samples, Samples]]:
    """Up to `count` pairs of (samples to fit, samples to validate on), keeping groups whole.

    With `stratify`, a fold that holds the whole of some class is never the one held out.
    """
    strata = np.unique(train.y, return_inverse=True)[1] if stratify else np.zeros(len(train), int)
    fold = assign_folds(strata, train.groups, count, rng)
    usable = [k for k in np.unique(fold) if np.isin(strata, strata[fold != k]).all()]
    if not usable:
        raise InputError(
            f"the {len(train)} training samples are too few to validate on: every fold holds "
            "all of them, or all of one class; set the parameter instead of tuning it"
        )
    for k in usable:
        yield train.take(np.flatnonzero(fold != k)), train.take(np.flatnonzero(fold == k))


def assign_folds(
    strata: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.Generator
) -> np.ndarray:
    """A fold below `count` for each sample, with every stratum spread evenly over the folds."""
    if groups is not None:
        return _deal_groups(strata, groups, np.full(count, 1 / count), rng)
    fold = np.empty(len(strata), int)
    fold[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % count
    return fold


def assign_test(
    strata: np.ndarray, groups: np.ndarray | None, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of about `fraction` of every stratum, which never covers a whole stratum."""
    if groups is not None:
        shares = np.array([1 - fraction, fraction])
        return _deal_groups(strata, groups, shares, rng, first_has_all=True) == 1
    sizes = np.bincount(strata)
    wanted = np.minimum(np.maximum(np.rint(fraction * sizes), 1), sizes - 1)
    return _random_ranks(strata, rng) < wanted[strata]


def nested_subset(strata: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted indices of `size` samples, in the strata's proportions and from each of them.

    From one state of `rng`, a larger subset contains every smaller one.
    """
    position = _random_ranks(strata, rng) / np.bincount(strata)[strata]
    return np.sort(np.argsort(position, kind="stable")[:size])


def _random_ranks(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each sample's place in a shuffle of its stratum."""
    order = np.lexsort((rng.random(len(strata)), strata))
    ranks = np.empty(len(strata), int)
    ranks[order] = np.arange(len(strata)) - np.searchsorted(strata[order], strata[order])
    return ranks


def _deal_groups(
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
