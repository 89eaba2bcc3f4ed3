"""Fill the missing entries of samples from a training set, so that no test value reaches a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tensorsweep.problems.splits import Samples, TestSets


@dataclass(frozen=True)
class FilledSets(TestSets):
    """Subsets in which each NaN is the entry's mean over the training set that goes with it."""

    trains: Sequence[np.ndarray] = field(kw_only=True)

    def __iter__(self) -> Iterator[Samples]:
        for rows, train in zip(self.rows, self.trains, strict=True):
            yield _filled(self.samples.take(rows), self.samples.X, train)

    def fold(self, number: int) -> "FilledSets":
        return replace(self, rows=[self.rows[number]], trains=[self.trains[number]])


def _filled(part: Samples, X: np.ndarray, train: np.ndarray) -> Samples:
    total, count = np.zeros(X.shape[1:]), np.zeros(X.shape[1:])
    for row in train:
        known = ~np.isnan(X[row])
        np.add(total, X[row], out=total, where=known)
        count += known
    means = (total / np.maximum(count, 1)).astype(X.dtype)
    # Nothing was learned of an entry that no training sample has, so it is 0 in all samples.
    return replace(part, X=np.where(np.isnan(part.X) | (count == 0), means, part.X))
