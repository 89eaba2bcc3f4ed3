"""Sketch an instance's samples, so that `planning.sampling` can tell whether they recur."""

from itertools import combinations
from zlib import crc32

import numpy as np

from tensorsweep.problems.api import Instance
from tensorsweep.problems.splits import Samples, TestSets
from tensorsweep.sweep.ledger.records import Sketch

HASHED_ENTRIES = 256
"""So many entries of a sample, with its y, tell it from others."""
KEPT_HASHES = 6
"""The least hashes of a set are a random sample of it, and the same one wherever it recurs."""
CORRELATED_ENTRIES = 3


def sketch(instance: Instance) -> Sketch | None:
    """None unless the instance has labelled training samples and test sets."""
    tests = instance.truth
    if not isinstance(tests, TestSets):
        return None
    train = tests.samples if instance.pooled else instance.train
    if not isinstance(train, Samples) or train.X.shape[1:] != tests.samples.X.shape[1:]:
        return None
    train_rows, test_rows = _rows(train), _rows(tests.samples)[tests.rows[0]]
    others = max(len(tests.samples) - len(test_rows), 1 if instance.pooled else len(train))
    # Leave-one-out tests every sample, and trains on about as many.
    ratio = 1.0 if instance.pooled and len(test_rows) == 1 else len(test_rows) / others
    return Sketch(
        tests.kind,
        round(ratio, 4),
        train.X.size,
        sorted(set(map(crc32, train_rows)))[:KEPT_HASHES],
        sum(map(crc32, test_rows)),
        _correlations(train_rows if instance.pooled else np.r_[train_rows, test_rows]),
    )


def _rows(samples: Samples) -> np.ndarray:
    """Some entries of each sample, and then its y."""
    flat = samples.X.reshape(len(samples), -1)
    if flat.shape[1] > HASHED_ENTRIES:
        flat = flat[:, np.random.default_rng(0).integers(flat.shape[1], size=HASHED_ENTRIES)]
    return np.ascontiguousarray(np.column_stack([flat.real, samples.y]), np.float32)


def _correlations(rows: np.ndarray) -> list[float]:
    with np.errstate(all="ignore"):
        varying = np.flatnonzero(np.ptp(rows[:, :-1], axis=0) > 0)
        columns = rows[:, [*varying[:: len(varying) // CORRELATED_ENTRIES + 1], -1]].astype(float)
        standard = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        found = [np.mean(one * other) for one, other in combinations(standard.T, 2)]
    return [round(float(value), 7) for value in found if np.isfinite(value)]
