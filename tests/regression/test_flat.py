import numpy as np
import pytest
from sklearn import linear_model, svm

from tensorsweep.solvers.regression import SVR, Lasso, Ridge


@pytest.mark.parametrize("shape", [(5, 4), (20, 15)])
@pytest.mark.parametrize("name", ["lasso", "ridge", "svr"])
def test_a_given_penalty_means_what_it_does_in_scikit_learn(name, shape, draw):
    X, y, _ = draw(shape=shape, n_samples=80, noise=0.5, dtype=float)
    X = 3 * X + 1
    ours, theirs = {
        "lasso": (Lasso(0.02, tol=1e-10), linear_model.Lasso(0.02, tol=1e-10, max_iter=10**5)),
        "ridge": (Ridge(2.0), linear_model.Ridge(2.0)),
        "svr": (SVR(0.5), svm.SVR(kernel="linear", C=0.5, epsilon=0.1 * y.std(), tol=1e-6)),
    }[name]
    flat = X.reshape(len(X), -1)
    ours.fit(X, y), theirs.fit(flat, y)
    np.testing.assert_allclose(ours.coef_.ravel(), theirs.coef_.ravel(), atol=0.02)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(flat), atol=0.02)


@pytest.mark.parametrize("model", [Lasso(), Ridge(), SVR()], ids=repr)
def test_the_penalty_follows_the_noise_and_can_be_given_back(model, draw, error):
    X, y, B = draw(shape=(6, 5))
    assert error(model.fit(X, y).coef_, B) < 0.1
    assert error(type(model)(**model.chosen_).fit(X, y).coef_, model.coef_) < 0.01
    # Least squares would fit a deviation of 0.39 to unit noise.
    noises = np.random.default_rng(0).standard_normal((5, len(y)))
    assert np.median([model.fit(X, noise).predict(X).std() for noise in noises]) < 0.15


def test_ridge_is_not_fooled_by_repeated_subjects(draw):
    X, _, _ = draw(n_samples=40)
    groups = np.repeat(np.arange(40), 3)
    y = np.random.default_rng(0).standard_normal(40)[groups]
    leaky, grouped = (Ridge().fit(X[groups], y, g).chosen_["alpha"] for g in (None, groups))
    assert grouped > 1000 * leaky
