"""What the shared design, folds and search promise of every regressor and classifier."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from tensorsweep.solvers.classification import (
    CPSVM,
    CPLogistic,
    FlatLogistic,
    FlatSVM,
    TuckerLogistic,
)
from tensorsweep.solvers.regression import PGDCP, SVR, TPGD, Lasso, PGDTucker, Ridge, SparseTucker
from tensorsweep.solvers.supervised.design import Design

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DESCENTS = [PGDTucker(), PGDCP(), TPGD()]
VALIDATED = [*DESCENTS, Lasso(), Ridge(), SVR(), CPLogistic(), TuckerLogistic(), FlatLogistic()]


def draw(n, shape, model=None, noise=0.1, gains=0.0, seed=0):
    """Samples with log-normal gains, and the responses or labels of a tensor of rank two."""
    rng = np.random.default_rng(seed)
    truth = np.zeros(shape)
    truth[(0,) * len(shape)], truth[(1,) * len(shape)] = 1.0, -1.0
    X = rng.standard_normal((n, *shape))
    X *= np.exp(gains * rng.standard_normal(n)).reshape(n, *[1] * len(shape))
    y = np.tensordot(X, truth, len(shape)) + noise * rng.standard_normal(n)
    return X, y > 0 if model is not None and is_classifier(model) else y, truth


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_mean_and_scale_are_those_of_all_samples(dtype):
    X, y, _ = draw(40, (30, 20, 10), gains=1.5)
    X = (X + 100).astype(dtype)
    design = Design(X, y)
    np.testing.assert_allclose(design.mean, X.mean(axis=0, dtype=float).ravel(), rtol=1e-5)
    assert design.scale == pytest.approx(X.var(axis=0, dtype=float).mean() ** 0.5, rel=1e-4)


@pytest.mark.parametrize("model", [PGDTucker(1, alpha=30.0), TPGD(1, 10, alpha=30.0)], ids=repr)
def test_a_given_penalty_means_the_same_in_any_order_of_large_unequal_samples(model):
    X, y, _ = draw(120, (30, 30, 30), gains=1.0)
    rows = np.random.default_rng(1).permutation(len(y))
    first, second = clone(model).fit(X, y), clone(model).fit(X[rows], y[rows])
    assert np.linalg.norm(second.coef_ - first.coef_) < 1e-6 * np.linalg.norm(first.coef_)


@pytest.mark.parametrize("model", VALIDATED, ids=repr)
def test_the_order_of_the_samples_does_not_change_what_a_search_chooses(model):
    X, y, _ = draw(90, (6, 5), model, noise=0.5, gains=0.5)
    rows = np.random.default_rng(1).permutation(len(y))
    first, second = clone(model).fit(X, y), clone(model).fit(X[rows], y[rows])
    assert np.linalg.norm(second.coef_ - first.coef_) < 1e-3 * np.linalg.norm(first.coef_)


@pytest.mark.parametrize("model", VALIDATED, ids=repr)
def test_one_group_is_validated_on_single_samples(model):
    X, y, truth = draw(120, (4, 3), model, noise=0.2)
    with pytest.warns(UserWarning, match="groups are too few"):
        coef = clone(model).fit(X, y, groups=np.zeros(len(y))).coef_
    if is_classifier(model):
        assert np.vdot(coef, truth) > 0.9 * np.linalg.norm(coef) * np.linalg.norm(truth)
    else:
        assert np.linalg.norm(coef - truth) < 0.1 * np.linalg.norm(truth)


@pytest.mark.parametrize("model", [*DESCENTS, SparseTucker(), Lasso(), Ridge(), SVR()], ids=repr)
@pytest.mark.parametrize(("n", "shape"), [(54, (3, 10)), (100, (16, 16))])
def test_a_response_of_pure_noise_is_predicted_by_its_mean(model, n, shape):
    scores = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = rng.standard_normal((n + 2000, *shape)), rng.standard_normal(n + 2000)
        scores.append(clone(model).fit(X[:n], y[:n]).score(X[n:], y[n:]))
    assert np.mean(scores) > -0.1


@pytest.mark.parametrize("model", [CPLogistic(), CPSVM(), FlatLogistic(), FlatSVM()], ids=repr)
def test_labels_of_pure_noise_often_give_constant_scores(model):
    spreads = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.standard_normal((60, 6, 5)), rng.random(60) < 0.4
        spreads.append(clone(model).fit(X, y).decision_function(X).std())
    assert np.sum(np.less(spreads, 0.01)) >= 3


def test_a_rank_is_refitted_under_the_penalty_that_it_was_validated_with(monkeypatch):
    # Rank 2 has 36 parameters: fewer than the samples, and more than a fold's.
    X, y, _ = draw(42, (10, 10))
    penalties, fit = {}, PGDTucker._fit

    def recording(self, objective, size, start):
        penalties.setdefault(size.rank, []).append(objective.alpha)
        return fit(self, objective, size, start)

    monkeypatch.setattr(PGDTucker, "_fit", recording)
    PGDTucker().fit(X, y)
    assert (2, 2) in penalties
    assert all(len(set(alphas)) == 1 for alphas in penalties.values())


def test_rank_zero_gives_the_class_shares_and_still_orders_the_samples():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    models = (CPLogistic().fit(rng.standard_normal((60, 6, 5)), y) for _ in range(8))
    model, X = next(m for m in models if m.rank_ == 0), rng.standard_normal((50, 6, 5))
    np.testing.assert_allclose(model.predict_proba(X), 1 / 3, atol=1e-3)
    assert len(np.unique(model.decision_function(X)[:, 0])) == len(X)


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_fold_lends_its_training_samples_and_leaves_the_design_as_it_was(is_copy):
    X, y, _ = draw(20, (3, 2))
    design = Design(X.copy(), y)
    design.is_copy = is_copy
    with design.holding_out(np.arange(20) % 3 == 0).training_samples() as (rows, responses):
        np.testing.assert_array_equal(
            rows[np.argsort(responses)], X[[k for k in np.argsort(y) if k % 3]]
        )
        assert np.shares_memory(rows, design.X) == is_copy
    np.testing.assert_array_equal(design.X, X)
