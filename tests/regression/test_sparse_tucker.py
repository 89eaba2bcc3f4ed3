import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.algebra.tensor import unfold
from tensorsweep.solvers.regression import TPGD, SparseTucker
from tensorsweep.solvers.supervised.bayesian.alternating import _ridge
from tensorsweep.solvers.supervised.bayesian.gibbs import draw_coupled_rows, slab_variance

SCARCE = {"shape": (30, 30, 10), "true_sparsity": 3, "n_samples": 110}


def test_a_row_is_drawn_from_its_exact_posterior():
    rng = np.random.default_rng(0)
    features, y = rng.standard_normal((1, 2, 3)), np.array([1.5, -1.0, 0.5])
    weights, Z = np.array([0.5, 0.3, 0.2]), features[0]
    slab, evidence, means = slab_variance(weights, 1, 2), [], []
    for mask, prior in [((0, 0), 0.5), ((1, 0), 0.15), ((0, 1), 0.15), ((1, 1), 0.2)]:
        covariance = np.eye(3) + slab * (Z.T * mask) @ Z
        pull = np.linalg.solve(covariance, y)
        evidence.append(prior * np.exp(-y @ pull / 2) / np.sqrt(np.linalg.det(covariance)))
        means.append(slab * np.array(mask) * (Z @ pull))
    evidence = np.array(evidence) / sum(evidence)

    rows, grams = np.zeros((6000, 1, 2)), features @ features.transpose(0, 2, 1)
    for row in rows:
        draw_coupled_rows(rng, features, grams, y.copy(), row, weights.copy())
    kinds = np.bincount((rows[:, 0] != 0) @ [1, 2]) / len(rows)
    np.testing.assert_allclose(kinds, evidence, atol=0.02)
    np.testing.assert_allclose(rows.mean(axis=0)[0], evidence @ means, atol=0.04)


@pytest.mark.parametrize("shape", [(2, 5), (4, 2)])
def test_block_draws_have_the_gaussian_posterior(shape):
    rng = np.random.default_rng(1)
    features, y = rng.standard_normal(shape), rng.standard_normal(shape[1])
    covariance = np.linalg.inv(features @ features.T + np.eye(shape[0]) / 0.5)
    draws = np.array([_ridge(features, y, 0.5, rng) for _ in range(4000)])
    np.testing.assert_allclose(_ridge(features, y, 0.5), covariance @ features @ y)
    np.testing.assert_allclose(np.cov(draws.T), covariance, atol=0.04)


@pytest.mark.parametrize(
    "variant", [{}, {"core": "gaussian"}, {"design": "rademacher"}, {"design": "uniform"}], ids=str
)
def test_it_recovers_where_tpgd_cannot(variant, draw, error):
    X, y, B = draw(**SCARCE, **variant)
    assert error(SparseTucker(2).fit(X, y).coef_, B) < 0.05
    assert error(TPGD(2, 8).fit(X, y).coef_, B) > 0.2


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_it_learns_the_rows_and_the_noise(correlation, draw):
    X, y, B = draw(shape=(14, 12, 10), n_samples=300, noise=0.05, correlation=correlation)
    model = SparseTucker(2).fit(X, y)
    for mode, rows in enumerate(model.support_):
        for tensor in B, model.coef_:
            np.testing.assert_array_equal(rows, np.flatnonzero(unfold(tensor, mode).any(axis=1)))
        assert model.row_probabilities_[mode][rows].min() > 0.9
        assert np.linalg.matrix_rank(unfold(model.coef_, mode)) == 2
    assert model.noise_ == pytest.approx(0.05, rel=0.15)


def test_dense_factors_keep_every_row(draw, error):
    X, y, B = draw(true_sparsity=None)
    model = SparseTucker(2).fit(X, y)
    assert [len(rows) for rows in model.support_] == [8, 7, 6]
    assert error(model.coef_, B) < 0.03


@pytest.mark.parametrize("changes", [{"n_samples": 25}, {"noise": 30.0}], ids=str)
def test_where_recovery_is_impossible_it_shrinks_and_says_so(changes, draw):
    X, y, B = draw(**SCARCE | changes)
    with pytest.warns(ConvergenceWarning, match="do not determine"):
        model = SparseTucker(2).fit(X, y)
    assert not model.converged_
    assert np.linalg.norm(model.coef_) < 0.3 * np.linalg.norm(B)


@pytest.mark.parametrize("fault", ["common signal", "unequal gains", "repeats"])
def test_dependent_samples_do_not_break_it(fault, draw, error):
    X, _, B = draw(shape=(16, 16, 8), n_samples=300)
    rng = np.random.default_rng(0)
    gains = rng.standard_normal((len(X), 1, 1, 1))
    X = {
        "common signal": X + gains * rng.standard_normal(B.shape),
        "unequal gains": X * np.exp(gains),
        "repeats": np.repeat(X[:150], 2, axis=0),
    }[fault]
    y = np.tensordot(X, B, 3) + 0.05 * rng.standard_normal(len(X))
    assert error(SparseTucker(2).fit(X, y).coef_, B) < 0.05


def test_copies_of_too_few_samples_do_not_pass_for_more(draw):
    X, y, _ = draw(**SCARCE | {"n_samples": 25})
    with pytest.warns(ConvergenceWarning, match="do not determine"):
        once = SparseTucker(2).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="do not determine"):
        copied = SparseTucker(2).fit(np.repeat(X, 4, axis=0), np.repeat(y, 4))
    np.testing.assert_array_equal(copied.coef_, once.coef_)


def test_the_noise_of_repeated_samples_is_that_of_one(draw):
    X, _, B = draw()
    X = np.tile(X, (4, 1, 1, 1))
    y = np.tensordot(X, B, 3) + 0.1 * np.random.default_rng(0).standard_normal(len(X))
    assert SparseTucker(2).fit(X, y).noise_ == pytest.approx(0.1, rel=0.1)


def test_the_coefficients_are_zero_outside_the_support_of_a_strongly_correlated_design(draw):
    X, y, _ = draw(shape=(20, 12), n_samples=80, noise=2.0, correlation=0.95)
    model = SparseTucker(2).fit(X, y)
    assert model.coef_[np.ix_(*model.support_)].size == np.count_nonzero(model.coef_) < X[0].size


def test_the_seed_decides_the_result(draw):
    X, y, _ = draw()
    a, b, c = (SparseTucker(2, random_state=seed).fit(X, y).coef_ for seed in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)
