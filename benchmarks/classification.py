"""The low-rank classifiers beside scikit-learn's flat ones, all with default settings."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.svm import LinearSVC

from benchmarks.harness import Row, peak_bytes, timed
from tensorsweep.problems.api import Context
from tensorsweep.problems.classification.model import cosine
from tensorsweep.problems.classification.synthetic import Synthetic
from tensorsweep.solvers.classification import (
    CPSVM,
    CPLogistic,
    FlatLogistic,
    TuckerLogistic,
    TuckerSVM,
)

DIGIT = Synthetic(pattern="mnist", n_samples=2000)
CASES = [
    (DIGIT, 5, np.float64),
    (DIGIT, 5, np.float32),
    (Synthetic(shape=(16, 16, 12), true_rank=3, n_samples=2000), 3, np.float64),
    (Synthetic(shape=(8, 8, 8, 6), true_rank=2, n_samples=2000), 2, np.float64),
    (Synthetic(shape=(9, 7), true_rank=2, n_samples=150), 2, np.float64),
    (Synthetic(shape=(67, 3, 19), true_rank=2, n_samples=900), 2, np.float32),
]
TENFOLD = [
    (Synthetic(pattern="mnist", n_samples=20_000), 5, np.float64),
    (Synthetic(shape=(32, 32, 30), true_rank=3, n_samples=2000), 3, np.float32),
]
MAPS = Synthetic(shape=(49, 58, 47), true_rank=1, n_samples=382)
MAP_CONTRAST = 0.3


def rows(large: bool) -> Iterator[Row]:
    for source, rank, dtype in CASES + large * TENFOLD:
        case = Case(source, dtype)
        yield from case.beside(LogisticRegression(), CPLogistic(rank), TuckerLogistic(rank))
        # liblinear copies the data into 16 bytes an entry.
        if case.X.size < 2e7:
            yield from case.beside(LinearSVC(loss="hinge"), CPSVM(rank), TuckerSVM(rank))
    yield from Case(DIGIT, np.float64).beside(LogisticRegressionCV(), CPLogistic(), FlatLogistic())
    if large:
        maps = Case(MAPS, np.float32)
        # Labels alone say too little about so many entries, so the classes' means differ too.
        for sample, label in zip(maps.X, maps.y, strict=True):
            sample += (label - 0.5) * MAP_CONTRAST * maps.truth
        yield from maps.beside(LogisticRegression(), CPLogistic(1), CPSVM(3), TuckerLogistic(3))


class Case:
    def __init__(self, source: Synthetic, dtype: type) -> None:
        instance = source.instance(Context())
        self.X, self.y = instance.train.X.astype(dtype, copy=False), instance.train.y
        self.truth = instance.truth.weights
        self.name = f"{len(self.X)} of {'×'.join(map(str, self.truth.shape))}, {self.X.dtype}"

    def beside(self, peer: Any, *ours: Any) -> Iterator[Row]:
        with warnings.catch_warnings(action="ignore"):
            peer_seconds = timed(partial(peer.fit, self.X.reshape(len(self.X), -1), self.y), 5)
        for model in ours:
            fit = partial(model.fit, self.X, self.y)
            seconds = timed(fit, 5)
            ours_cosine, peer_cosine = (cosine(each.coef_, self.truth) for each in (model, peer))
            note = f"cosine {ours_cosine:.3f} against {peer_cosine:.3f}"
            if self.X.nbytes > 1e8:
                note += f"; allocates {peak_bytes(fit) / self.X.nbytes:.2f} of the data's size"
            yield Row(repr(model), self.name, seconds, repr(peer), peer_seconds, note)
