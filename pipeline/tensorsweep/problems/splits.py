"""Labelled samples, and their division into training, validation and test sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tensorsweep.data.mapped import take_rows
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Uncopied
from tensorsweep.solvers.supervised.folds import deal_groups, held_out_masks


@dataclass(frozen=True)
class Samples:
    """Tensors `X` of shape (n, *shape), with a response or a class code for each."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None
    """Samples of one group are never put on both sides of a split."""
    covariates: np.ndarray | None = None
    """(n, columns) of numbers, in which categories are indicators."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Samples":
        """The samples at these indices: a view if they are consecutive, else a copy."""
        consecutive = len(rows) > 0 and bool((np.diff(rows) == 1).all())
        index = slice(rows[0], rows[-1] + 1) if consecutive else rows
        groups = None if self.groups is None else self.groups[index]
        X = self.X[index] if consecutive else take_rows(self.X, rows)
        covariates = None if self.covariates is None else self.covariates[index]
        return Samples(X, self.y[index], groups, covariates)


class UncopiedSamples(Samples, Uncopied):
    """Some rows of a large dataset. Their `X` is copied when it is first read."""

    whole: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, samples: Samples, rows: np.ndarray) -> "UncopiedSamples":
        rest = replace(samples, X=np.arange(len(samples))).take(rows)
        uncopied = object.__new__(cls)
        vars(uncopied).update(vars(rest), whole=samples.X, rows=rows)
        del vars(uncopied)["X"]
        return uncopied

    @cached_property
    def X(self) -> np.ndarray:
        return take_rows(self.whole, self.rows)

    def copied(self) -> Samples:
        X = vars(self)["X"] if "X" in vars(self) else take_rows(self.whole, self.rows)
        return Samples(X, self.y, self.groups, self.covariates)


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
    sampling: str | None = None
    """As in `Layout`. By default it follows from the test sets: see `kind`."""
    names: np.ndarray | None = None
    """Each sample's id, where the data has them."""
    permuted: bool = False
    """Whether y has been shuffled for a permutation test, so that only the scores matter."""
    coef: np.ndarray | None = field(default=None, kw_only=True)
    """The true coefficients, of one sample's shape, if a generator knows them."""

    def __post_init__(self) -> None:
        if self.coef is not None and np.shape(self.coef) != self.samples.X.shape[1:]:
            raise InputError(
                f"coef must have one sample's shape {self.samples.X.shape[1:]}, "
                f"not {np.shape(self.coef)}"
            )

    @property
    def kind(self) -> str:
        if self.sampling or len(self.rows) == 1:
            return self.sampling or "splits"
        return "fixed" if all(len(rows) == 1 for rows in self.rows) else "folds"

    def fold(self, number: int) -> "TestSets":
        return replace(self, rows=[self.rows[number]])


def validation_folds(
    train: Samples, count: int, rng: np.random.Generator, stratify: bool = False
) -> Iterator[tuple[Samples, Samples]]:
    """Up to `count` pairs of (samples to fit, samples to validate on): see `held_out_masks`."""
    strata = np.unique(train.y, return_inverse=True)[1] if stratify else np.zeros(len(train), int)
    masks = held_out_masks(strata, train.groups, count, rng)
    if not masks:
        raise InputError(
            f"the {len(train)} training samples are too few to validate on; "
            "set the parameter instead of tuning it"
        )
    for mask in masks:
        yield train.take(np.flatnonzero(~mask)), train.take(np.flatnonzero(mask))


def assign_test(
    strata: np.ndarray, groups: np.ndarray | None, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of about `fraction` of every stratum, which never covers a whole stratum."""
    if groups is not None:
        shares = np.array([1 - fraction, fraction])
        return deal_groups(strata, groups, shares, rng, first_has_all=True) == 1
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
