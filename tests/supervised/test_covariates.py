"""Covariates in every estimator, and around solvers that know nothing of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from tensorsweep.errors import InputError
from tensorsweep.problems.splits import Samples
from tensorsweep.problems.supervised.permutations import permuted
from tensorsweep.problems.supervised.protocol import Classification, Supervised
from tensorsweep.solvers import classification as c
from tensorsweep.solvers import regression as r
from tensorsweep.solvers.supervised.covariates import Rotation, learn_covariates


def confounded(n, shape=(5, 4), seed=0):
    """A site that shifts both X and y, an age that shifts y, and coefficients of rank one."""
    rng = np.random.default_rng(seed)
    site, age = rng.integers(3, size=n), rng.normal(50, 10, n)
    X = rng.standard_normal((n, *shape)) + np.multiply.outer(site, rng.standard_normal(shape))
    B = np.outer(*(rng.choice([-0.5, 0.5], size) for size in shape))
    y = (
        np.tensordot(X, B, 2)
        + 0.1 * age
        + np.array([0, 3, -2])[site]
        + 0.1 * rng.standard_normal(n)
    )
    return X, y, pd.DataFrame({"age": age, "site": np.array(["a", "b", "c"])[site]}), B


def coded(table):
    return np.column_stack([table["age"], table["site"] == "b", table["site"] == "c"])


def test_the_rotation_is_orthonormal_and_removes_the_covariates():
    _, y, table, _ = confounded(30)
    rotate = Rotation(learn_covariates(table, 30)[1], y)
    centred = rotate(np.eye(30)) - 1 / 30
    np.testing.assert_allclose(centred @ centred.T, np.eye(27) - 1 / 27, atol=1e-12)
    np.testing.assert_allclose(centred @ coded(table), 0, atol=1e-10)


@pytest.mark.parametrize("n", [15, 80])
def test_ridge_leaves_the_covariates_unpenalised(n):
    X, y, table, _ = confounded(n)
    whole = np.column_stack([X.reshape(n, -1), coded(table), np.ones(n)])
    exact = np.linalg.solve(whole.T @ whole + np.diag([3.0] * 20 + [0] * 4), whole.T @ y)
    model = r.Ridge(3.0).fit(X, y, covariates=table)
    found = np.r_[model.coef_.ravel(), model.covariate_coef_, model.intercept_]
    np.testing.assert_allclose(found, exact, atol=1e-6)
    assert model.covariate_names_ == ["age", "site=b", "site=c"]
    np.testing.assert_allclose(model.predict(X, table[["site", "age"]]), whole @ exact, atol=1e-6)


REGRESSORS = [r.SVR(1.0) if name == "SVR" else getattr(r, name)() for name in r.__all__]


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_every_regressor_separates_the_tensor_from_a_confounder(model):
    X, y, table, B = confounded(150)
    model = clone(model).fit(X, y, covariates=table)
    assert np.linalg.norm(model.coef_ - B) < 0.1 * np.linalg.norm(B)
    np.testing.assert_allclose(model.covariate_coef_, [0.1, 3, -2], rtol=0.1, atol=0.03)


@pytest.mark.parametrize("model", [r.Ridge(), r.KroneckerRidge(), r.AutoRegressor()], ids=repr)
def test_many_covariates_do_not_make_validation_favour_overfitting(model):
    rng = np.random.default_rng(0)
    X, Z, y = (rng.standard_normal((60, *shape)) for shape in ((9, 9), (15,), ()))
    assert np.linalg.norm(clone(model).fit(X, y, covariates=Z).coef_) < 0.5


CLASSIFIERS = [
    c.AutoClassifier(),
    c.CPLogistic(1),
    c.TuckerSVM(1),
    c.FlatLogistic(),
    c.FlatSVM(0.1),
]


@pytest.mark.parametrize("model", [*CLASSIFIERS, c.RegressionClassifier(r.Ridge())], ids=repr)
def test_every_classifier_uses_both_the_tensor_and_the_covariates(model):
    X, y, table, B = confounded(700)
    labels = y > np.median(y)
    model = clone(model).fit(X[:300], labels[:300], covariates=table[:300])
    assert np.mean(model.predict(X[300:], table[300:]) == labels[300:]) > 0.9
    assert np.vdot(model.coef_, B) > 0.85 * np.linalg.norm(model.coef_) * np.linalg.norm(B)


class Flat:
    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        self.model.fit(X.reshape(len(X), -1), y)

    def predict(self, X):
        return self.model.predict(X.reshape(len(X), -1))


class FlatScores(Flat):
    def decision_function(self, X):
        return self.model.decision_function(X.reshape(len(X), -1))


def test_a_plain_least_squares_plug_in_gets_the_exact_fit():
    X, y, table, _ = confounded(60)
    Z = coded(table)
    fit = Supervised().fit(Flat(linear_model.Ridge(3.0)), Samples(X[:40], y[:40], None, Z[:40]))
    ours = r.Ridge(3.0).fit(X[:40], y[:40], covariates=Z[:40])
    np.testing.assert_allclose(fit.predict(X[40:], Z[40:]), ours.predict(X[40:], Z[40:]), atol=1e-6)


def test_a_plain_classifier_is_joined_to_the_covariates():
    X, y, table, _ = confounded(600)
    Z, labels = coded(table), 1 * (y > np.median(y))
    train = Samples(X[:300], labels[:300], None, Z[:300])
    fit = Classification().fit(FlatScores(linear_model.LogisticRegression()), train)
    assert roc_auc_score(labels[300:], fit.decision_function(X[300:], Z[300:])) > 0.96


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones(19), "19 rows, but there are 20"),
        ({"age": [np.nan] + [1.0] * 19}, "age has no usable value in row 0"),
        ({"age": ["?"] + [1.0] * 19}, "mixes numbers with the text"),
        (np.arange(20).astype(str), "text with 20 levels"),
        (np.eye(20)[:, :18], "too few of 20"),
    ],
)
def test_bad_covariates_are_named(table, message):
    X, y, *_ = confounded(20)
    with pytest.raises(InputError, match=message):
        r.Ridge().fit(X, y, covariates=table)


def test_predictions_need_the_covariates_of_the_fit():
    X, y, table, _ = confounded(40)
    model = r.Ridge().fit(X, y, covariates=table)
    with pytest.raises(InputError, match="fitted with covariates"):
        model.predict(X)
    with pytest.raises(InputError, match="fitted without any"):
        r.Ridge().fit(X, y).predict(X, table)
    with pytest.warns(UserWarning, match="new level d"):
        elsewhere = model.predict(X, table.assign(site="d"))
    assert elsewhere.mean() == pytest.approx(y.mean())


@pytest.mark.parametrize("classifies", [False, True])
def test_a_shuffle_keeps_groups_sites_and_the_effect_of_age(classifies):
    rng = np.random.default_rng(0)
    age, site = rng.standard_normal(200), rng.integers(2, size=200)
    y = 2 * age + site + rng.standard_normal(200)
    y, groups = 1 * (y > 0) if classifies else y, np.repeat(np.arange(200), 2)
    samples = Samples(np.zeros((400, 1)), y[groups], groups, np.column_stack([age, site])[groups])
    new = permuted(samples, np.ones(400, bool), [site[groups]], classifies, rng)
    np.testing.assert_array_equal(new[::2], new[1::2])
    assert np.mean(new[::2] != y) > 0.1
    assert new[::2][site == 1].sum() == pytest.approx(y[site == 1].sum())
    assert np.corrcoef(new[::2], age)[0, 1] == pytest.approx(np.corrcoef(y, age)[0, 1], abs=0.1)


def test_responses_that_vary_within_groups_move_with_their_group():
    y, groups = np.arange(50.0), np.r_[np.arange(40) // 4, 10:20]
    samples, rng = Samples(np.zeros((50, 1)), y, groups), np.random.default_rng(0)
    new = permuted(samples, np.ones(50, bool), [np.zeros(50)], False, rng)
    families = new[:40].reshape(10, 4)
    assert sorted(new) == list(y) and not np.ptp(families // 4, axis=1).any()
    assert (families // 4 != groups[:40:4, None]).any() and (np.diff(families) < 0).any()
    assert new[40:].min() == 40 and (new[40:] != y[40:]).any()
