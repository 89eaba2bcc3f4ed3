"""`auto` beside the slowest of its members, each fitted alone with its default settings."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.base import is_classifier

from benchmarks.harness import Row, peak_bytes, timed
from tensorsweep.problems.api import Context
from tensorsweep.problems.regression.synthetic import Synthetic
from tensorsweep.solvers.classification import (
    AutoClassifier,
    CPLogistic,
    FlatLogistic,
    RegressionClassifier,
)
from tensorsweep.solvers.regression import AutoRegressor, KroneckerRidge, Lasso, Ridge, SparseTucker

CASES = [
    Synthetic(shape=(20, 20, 10), true_rank=2, true_sparsity=4, n_samples=300),
    Synthetic(shape=(32, 32), pattern="disk", n_samples=300, correlation=0.8, noise=1),
    Synthetic(shape=(12, 9), true_rank=2, n_samples=1000, correlation=0.5, noise=1),
]
MAPS = Synthetic(shape=(49, 58, 47), true_rank=1, true_sparsity=8, n_samples=382, correlation=0.6)
MEMBERS = {
    AutoRegressor: [SparseTucker(), KroneckerRidge(), Ridge(), Lasso()],
    AutoClassifier: [
        CPLogistic(),
        FlatLogistic(),
        RegressionClassifier(KroneckerRidge()),
        RegressionClassifier(Lasso()),
    ],
}


def rows(large: bool) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    for source in CASES + large * [MAPS]:
        train = source.instance(Context()).train
        case = f"{len(train)} × {'×'.join(map(str, source.shape))}, ρ = {source.correlation:g}"
        for auto, members in MEMBERS.items():
            y = train.y > np.median(train.y) if is_classifier(auto()) else train.y
            times = {repr(model): timed(partial(model.fit, train.X, y)) for model in members}
            slowest, fit = max(times, key=times.__getitem__), partial(auto().fit, train.X, y)
            note = f"adds {peak_bytes(fit) / train.X.nbytes:.1f} times the data's memory"
            yield Row(auto.__name__, case, timed(fit), slowest, times[slowest], note)
