"""The regression solvers beside tensorly's and scikit-learn's, and beside one pass over X."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from tensorly.regression import CPRegressor, TuckerRegressor

from benchmarks.harness import Row, peak_bytes, timed
from tensorsweep.problems.api import Context
from tensorsweep.problems.regression.synthetic import Synthetic
from tensorsweep.solvers.regression import PGDCP, SVR, TPGD, Lasso, PGDTucker, Ridge, SparseTucker

PUBLISHED: dict[str, Any] = {"shape": (50, 50, 30), "true_rank": 3, "true_sparsity": (6, 6, 4)}


@dataclass(frozen=True)
class Case:
    name: str
    X: np.ndarray
    y: np.ndarray
    truth: np.ndarray

    def error(self, coef: np.ndarray) -> float:
        return float(np.linalg.norm(coef.ravel() - self.truth.ravel()) / np.linalg.norm(self.truth))


@dataclass(frozen=True)
class Peer:
    name: str
    seconds: float
    note: str = ""


def draw(dtype: type = np.float32, **parameters: Any) -> Case:
    source = Synthetic(**parameters)
    instance = source.instance(Context(seed=1))
    name = f"{'×'.join(map(str, source.shape))}, n = {source.n_samples}, {np.dtype(dtype)}"
    name += f", correlation {source.correlation}" if source.correlation else ""
    X = instance.train.X.astype(dtype, copy=False)
    return Case(name, X, instance.train.y, instance.truth.coef)


def one_pass(case: Case) -> Peer:
    flat = case.X.reshape(len(case.X), -1)
    vector = np.ones(flat.shape[1], flat.dtype)
    return Peer("one pass", timed(lambda: flat @ vector, repeats=9))


def tensorly_peer(case: Case, rank: int, cp: bool = False, sweeps: int | None = None) -> Peer:
    """With unit-variance entries and its default penalty.

    Its own stopping rule rarely fires, so unless `sweeps` is given it gets the fewest of 2, 4, 8, …
    that come within 5% of its error after 64.
    """
    deviation = case.X[:50].std()
    X = case.X / deviation

    def run(limit: int) -> tuple[float, float]:
        options = {"n_iter_max": limit, "random_state": 0, "verbose": 0}
        ranks = [rank] * (X.ndim - 1)
        model = CPRegressor(rank, **options) if cp else TuckerRegressor(ranks, **options)
        seconds = timed(lambda: model.fit(X, case.y), budget=0.3)
        return seconds, case.error(model.weight_tensor_ / deviation)

    if sweeps is None:
        final = run(64)[1]
        sweeps = next((limit for limit in (2, 4, 8, 16, 32) if run(limit)[1] < 1.05 * final), 64)
    seconds, error = run(sweeps)
    name = f"tensorly {'CP' if cp else 'Tucker'}Regressor"
    return Peer(name, seconds, f"against {error:.3g} after {sweeps} sweeps")


def flat_peer(case: Case, model: Any) -> Peer:
    flat = case.X.reshape(len(case.X), -1)
    seconds = timed(lambda: model.fit(flat, case.y))
    return Peer(
        f"scikit-learn {type(model).__name__}", seconds, f"against {case.error(model.coef_):.3g}"
    )


def compare(case: Case, model: Any, *peers: Peer, memory: bool = False) -> Iterator[Row]:
    seconds = timed(lambda: model.fit(case.X, case.y))
    notes = f"error {case.error(model.coef_):.3g}"
    if memory:
        extra = peak_bytes(lambda: clone(model).fit(case.X, case.y)) / case.X.nbytes
        notes = f"allocates {extra:.1%} of the design; {notes}"
    for peer in peers:
        note = f"{notes} {peer.note}".strip()
        yield Row(repr(model), case.name, seconds, peer.name, peer.seconds, note)


def structured(case: Case, rank: int, sparsity: Any) -> Iterator[Row]:
    tucker = tensorly_peer(case, rank)
    for model in SparseTucker(rank), TPGD(rank, sparsity), PGDTucker(rank):
        yield from compare(case, model, tucker)
    yield from compare(case, PGDCP(rank), tensorly_peer(case, rank, cp=True))


def flat(case: Case) -> Iterator[Row]:
    yield from compare(case, Lasso(), flat_peer(case, linear_model.LassoCV(alphas=20, eps=0.01)))
    yield from compare(case, Ridge(), flat_peer(case, linear_model.RidgeCV(np.logspace(-6, 6, 37))))
    peer = svm.SVR(kernel="linear", C=1.0, epsilon=0.1 * case.y.std())
    yield from compare(case, SVR(1.0), flat_peer(case, peer))


def rows(large: bool) -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    small = draw(shape=(10, 8), true_rank=2, true_sparsity=3, n_samples=100)
    for correlation in 0, 0.9:  # Load the compiled kernels of both of SparseTucker's routes.
        warm = draw(shape=(5, 5), n_samples=100, correlation=correlation)
        SparseTucker(1).fit(warm.X, warm.y)

    case = draw(**PUBLISHED, n_samples=1100)
    reading = one_pass(case)
    tucker = tensorly_peer(case, 3, sweeps=16)
    yield from compare(case, TPGD(3, [22, 22, 18]), reading, tucker, memory=True)
    yield from compare(case, PGDTucker(3), reading, tucker)
    yield from compare(case, PGDCP(3), reading)
    for n in 700, 300:
        case = draw(**PUBLISHED, n_samples=n)
        yield from compare(case, SparseTucker(3), one_pass(case), memory=True)
    yield from compare(case, SparseTucker(), one_pass(case))

    yield from structured(small, 2, 6)
    odd: dict[str, Any] = {
        "shape": (13, 7, 9, 5),
        "true_rank": 2,
        "true_sparsity": 2,
        "core": "gaussian",
    }
    case = draw(np.float64, **odd, n_samples=500, design="uniform")
    yield from structured(case, 2, 4)
    yield from flat(case)
    case = draw(shape=(64, 48), true_rank=4, true_sparsity=6, n_samples=1500, correlation=0.7)
    yield from structured(case, 4, 24)

    if large:
        for shape, n in ((100, 100, 60), 900), ((50, 50, 30), 7000):
            case = draw(shape=shape, true_rank=3, true_sparsity=(6, 6, 4), n_samples=n)
            for model in SparseTucker(3), TPGD(3, [22, 22, 18]):
                yield from compare(case, model, one_pass(case))
            del case
