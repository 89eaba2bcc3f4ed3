"""What all sources of real labelled data share: a split for each replicate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from tensorsweep.data.geometry import Geometry
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Arrays, Context, Instance, Layout, Source
from tensorsweep.problems.splits import (
    Samples,
    Subsets,
    TestSets,
    UncopiedSamples,
    assign_test,
    nested_subset,
)
from tensorsweep.problems.supervised.permutations import permuted
from tensorsweep.problems.supervised.sources.covariates import covariate_table
from tensorsweep.problems.supervised.sources.filling import FilledSets
from tensorsweep.problems.supervised.sources.leakage import check_apart, split_groups
from tensorsweep.solvers.supervised.covariates import Covariates
from tensorsweep.solvers.supervised.folds import assign_folds

WORKING_MEMORY = 500_000_000
"""The most that a built-in solver adds to its training set, since it copies only small data."""
_SAMPLING: dict[str, Literal["splits", "folds", "fixed"]] = {
    "random": "splits",
    "k_fold": "folds",
    "leave_one_out": "fixed",
    "given": "fixed",
}


def _as_texts(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list | tuple) else [value])]


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
"""One value or a list. YAML's numbers and booleans are taken as they would stand in a table."""


@dataclass(frozen=True)
class Targets:
    """What a source predicts for each sample that it read."""

    y: np.ndarray
    strata: np.ndarray
    """What a split keeps in proportion; -1 for a sample that is not used."""
    classes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class LabelledSource(Source):
    """Real samples with a numeric response. A replicate is a fresh split of them."""

    split: Literal["random", "k_fold", "leave_one_out", "given"] | None = Field(
        None,
        description="How to divide the samples. By default `given` if the data comes with a test "
        "set, else `random`. `k_fold` and `leave_one_out` pool their predictions.",
    )
    test_fraction: float = Field(0.25, gt=0, lt=1, description="The test share of a random split.")
    n_folds: int = Field(5, ge=2, description="The number of folds of `k_fold`.")
    n_samples: int | None = Field(
        None, ge=2, description="Train on only this many samples, nested along an axis."
    )
    permutation: int = Field(
        0, ge=0, description="Set by `permutations`: which shuffle of y to use, with 0 for none."
    )

    def read(self, context: Context) -> Arrays:
        """The arrays of `checked`, perhaps with `groups`, the mask `test` and a NIfTI `affine`."""
        raise NotImplementedError

    def read_whole(self, context: Context) -> tuple[Arrays, Geometry]:
        """`read`, and where the entries of a sample lie."""
        data = self.read(context)
        return data, Geometry(data["X"].shape[1:], data.get("affine"))

    def samples(self, data: Arrays, targets: Targets) -> Samples:
        """All that were read. The coding of categories depends on no response."""
        table = covariate_table(data)
        covariates = Covariates(table).encode(table) if table else None
        return Samples(data["X"], targets.y, split_groups(data), covariates)

    def targets(self, y: np.ndarray) -> Targets:
        if np.ptp(y) == 0:
            raise InputError(f"every response is {y[0]:g}, so there is nothing to predict")
        return Targets(y.astype(np.float64), np.zeros(len(y), int))

    def layout(self, context: Context) -> Layout:
        data = self.read(context)
        targets = self.targets(data["y"])
        trains, tests = self._divide(data, targets, context)
        if not self.permutation:
            self.samples(data, targets)
        notes = (*filter(None, map(str, data["notes"])), *targets.notes)
        if self._kind(data) in ("given", "leave_one_out") and self.n_samples is None:
            notes += ("Every replicate has the same split; only the solvers' random starts vary.",)
        X = data["X"]
        training, testing = (X[0].nbytes * len(rows[0]) for rows in (trains, tests))
        working = max(min(2 * X.nbytes, WORKING_MEMORY), testing)
        working += training * ("covariate_names" in data)  # A regressor rotates a copy.
        layout = Layout(X.shape[1:], X.nbytes + training + working, notes)
        held_out = np.mean([len(rows) for rows in tests])
        ratio = float(held_out / ((targets.strata >= 0).sum() - held_out))
        # Leave-one-out tests every sample, and trains on about as many.
        ratio = 1.0 if self._kind(data) == "leave_one_out" else ratio
        return replace(layout, sampling=_SAMPLING[self._kind(data)], test_ratio=ratio)

    def instance(self, context: Context) -> Instance:
        data = self.read(context)
        targets = self.targets(data["y"])
        samples = self.samples(data, targets)
        if self.permutation:
            rng = np.random.default_rng([context.seed, self.permutation])
            sides = data["test"] if self._kind(data) == "given" else np.zeros(len(samples))
            blocks = [sides, *(v for v in covariate_table(data).values() if v.dtype.kind == "U")]
            y = permuted(samples, targets.strata >= 0, blocks, bool(targets.classes), rng)
            samples = replace(samples, y=y)
            targets = replace(targets, y=y, strata=y if targets.classes else targets.strata)
        trains, tests = self._divide(data, targets, context)
        train, truth = Subsets(samples, trains), TestSets(samples, tests, targets.classes)
        if "gaps" in data:
            train = FilledSets(samples, trains, trains=trains)
            truth = FilledSets(samples, tests, targets.classes, trains=trains)
        truth = replace(truth, sampling=_SAMPLING[self._kind(data)])
        truth = replace(truth, names=data.get("names"), permuted=bool(self.permutation))
        if self._kind(data) in ("k_fold", "leave_one_out"):
            return Instance(train, truth, pooled=True)
        # A large training set is let go before the test set is copied, and copied for each solver.
        if "gaps" not in data and samples.X[0].nbytes * len(tests[0]) > WORKING_MEMORY:
            return Instance(UncopiedSamples.of(samples, trains[0]), truth)
        return Instance(next(iter(train)), truth)

    def _kind(self, data: Arrays) -> str:
        if self.split == "given" and "test" not in data:
            raise InputError("split is `given`, but this data comes with no test set")
        return self.split or ("given" if "test" in data else "random")

    def _divide(
        self, data: Arrays, targets: Targets, context: Context
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The rows of each training set, and of the test set that goes with it."""
        rng, kind = context.rng("split"), self._kind(data)
        rows = np.flatnonzero(targets.strata >= 0)
        strata = targets.strata[rows]
        groups = split_groups(data)
        groups = None if groups is None else groups[rows]
        if kind == "given":
            masks = [data["test"][rows].astype(bool)]
            check_apart(data, rows)
        elif kind == "random":
            masks = [assign_test(strata, groups, self.test_fraction, rng)]
        else:
            fold = rows if groups is None else groups
            if kind == "k_fold":
                units = len(np.unique(fold))
                if self.n_folds > units:
                    raise InfeasibleError(
                        f"{self.n_folds} folds need more than {units} samples or groups"
                    )
                fold = assign_folds(strata, groups, self.n_folds, rng)
            masks = [fold == value for value in np.unique(fold)]
        for mask in masks:
            _check_split(mask, strata, targets.classes, kind)
        trains = [self._subset(rows[~mask], targets.strata, rng) for mask in masks]
        return trains, [rows[mask] for mask in masks]

    def _subset(self, rows: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.n_samples is None:
            return rows
        if not strata.max() < self.n_samples <= len(rows):
            raise InfeasibleError(
                f"n_samples is {self.n_samples}, but must lie between {strata.max() + 1} and "
                f"the {len(rows)} samples of the training set"
            )
        return rows[nested_subset(strata[rows], self.n_samples, rng)]


def _check_split(test: np.ndarray, strata: np.ndarray, classes: Sequence[str], kind: str) -> None:
    if not test.any() or (~test).sum() < 2:
        raise InputError(
            f"the {kind} split leaves {(~test).sum()} training and {test.sum()} test samples; "
            "more samples or groups are needed"
        )
    for code in np.setdiff1d(strata[test], strata[~test]):
        raise InputError(
            f"the {kind} split leaves no training sample of class {classes[code]}; "
            "leave that class out with `classes`, or merge it with `positive`"
        )
