"""The published regressors and classifiers against textbook loops, which use nothing of ours."""

from functools import reduce

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from tensorsweep.errors import DivergedError, InfeasibleError, InputError
from tensorsweep.solvers.published.classification import CPLogisticPublished, CPSVMPublished
from tensorsweep.solvers.published.regression import (
    PGDCPPublished,
    PGDTuckerPublished,
    TPGDPublished,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SHAPE = (6, 5, 4)


def unfold(tensor, mode):
    return np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1)


def cp(factors):
    terms = zip(*(factor.T for factor in factors), strict=True)
    return sum(reduce(np.multiply.outer, term) for term in terms)


def project(W, factors):
    return (reduce(np.kron, [U @ U.T for U in factors]) @ W.ravel()).reshape(W.shape)


def hosvd(W, rng):
    return project(W, [np.linalg.svd(unfold(W, k))[0][:, :2] for k in range(3)])


def sparse_hosvd(W, rng):
    factors = []
    for k in range(3):
        C = unfold(W, k) @ unfold(W, k).T
        U = np.linalg.eigh(C)[1][:, [-1, -2]]
        for u in U.T:
            for _ in range(5):
                u[:] = C @ u
                u[np.argsort(np.abs(u))[:-3]] = 0
                u /= np.linalg.norm(u)
            C = C - np.outer(C @ u, C @ u) / (u @ C @ u)
        factors.append(U)
    return project(W, factors)


def cp_fit(W, rng):
    factors, error = [rng.random((size, 2)) for size in W.shape], np.inf
    for _ in range(50):
        for k in range(3):
            Z = np.einsum("ir,jr->ijr", *factors[:k], *factors[k + 1 :]).reshape(-1, 2)
            factors[k] = np.linalg.lstsq(Z, unfold(W, k).T)[0].T
        previous, error = error, np.sum((W - cp(factors)) ** 2) / np.sum(W**2)
        if previous - error <= 1e-4:
            break
    return cp(factors)


def descend(A, y, H, steps):
    rng = np.random.default_rng(0)
    b = rng.standard_normal(A.shape[1])
    for step in range(1, steps + 1):  # noqa: B007
        before = np.sum((A @ b - y) ** 2)
        b = H((b - 0.1 * A.T @ (A @ b - y)).reshape(SHAPE), rng).ravel()
        if abs(np.sum((A @ b - y) ** 2) - before) <= 1e-7:
            break
    return b, step


def regression(n=150):
    """Noiseless data in the published units, and its rank-one, sparse coefficients."""
    rng = np.random.default_rng(1)
    A = rng.standard_normal((n, np.prod(SHAPE)))
    A -= A.mean(axis=0)
    A /= A.std() * np.sqrt(n)
    b = cp([np.r_[rng.uniform(1, 2, 2), np.zeros(size - 2)][:, None] for size in SHAPE]).ravel()
    return A, b * 83 / np.linalg.norm(A @ b)


@pytest.mark.parametrize(
    ("model", "H", "steps"),
    [
        (TPGDPublished(2, 3), sparse_hosvd, 30),
        (PGDTuckerPublished(2), hosvd, 5000),
        (PGDCPPublished(2), cp_fit, 10),
    ],
)
def test_a_regressor_follows_the_textbook_loop(model, H, steps):
    A, b = regression()
    expected, taken = descend(A, A @ b, H, steps)
    model = clone(model).set_params(max_iter=steps).fit(A.reshape(-1, *SHAPE), A @ b)
    np.testing.assert_allclose(model.coef_.ravel(), expected, atol=1e-6)
    assert (model.n_iter_, model.converged_) == (taken, taken < steps)


@pytest.mark.parametrize("model", [TPGDPublished(1, 2), PGDTuckerPublished(1), PGDCPPublished(1)])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e6, 1e-9)])
def test_a_regressor_recovers_in_any_units(model, x_unit, y_unit):
    A, b = regression()
    model = clone(model).fit((A * x_unit).reshape(-1, *SHAPE), (A @ b + 5) * y_unit)
    np.testing.assert_allclose(model.coef_.ravel() * x_unit / y_unit, b, atol=0.01)
    assert model.converged_


def test_a_regressor_takes_covariates_and_a_classifier_refuses_them():
    A, b = regression()
    X, z = A.reshape(-1, *SHAPE), np.random.default_rng(2).standard_normal(len(A))
    model = PGDTuckerPublished(1).fit(X, A @ b + 7 * z, covariates=z)
    np.testing.assert_allclose(model.covariate_coef_, [7], atol=0.01)
    with pytest.raises(InputError, match="covariates"):
        CPSVMPublished(1).fit(X, A @ b > 0).predict(X, covariates=z)


def test_a_long_step_raises():
    A, b = regression()
    with pytest.raises(DivergedError, match="step"):
        PGDTuckerPublished(2, step=50).fit(A.reshape(-1, *SHAPE), A @ b)


def logistic(margins):
    return np.logaddexp(0, -margins), -0.5 * (1 - np.tanh(margins / 2))


def hinge(margins):
    return np.maximum(0, 1 - margins), np.where(margins < 1, -1.0, 0.0)


def algorithm_1(X, y, loss, penalty, sweeps):
    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((size, 2)) for size in X.shape[1:]]
    for i in [*range(len(factors))] * sweeps:
        units = np.eye(factors[i].size).reshape(-1, *factors[i].shape)
        tensors = np.array([cp([*factors[:i], E, *factors[i + 1 :]]).ravel() for E in units])
        M = y[:, None] * X.reshape(len(X), -1) @ tensors.T

        def objective(a, M=M):
            values, slopes = loss(M @ a)
            return values.mean() + penalty * a @ a, slopes @ M / len(M) + 2 * penalty * a

        found = minimize(objective, factors[i].ravel(), jac=True, method="SLSQP", tol=1e-4)
        factors[i] = found.x.reshape(-1, 2)
    return cp(factors)


@pytest.mark.parametrize("shape", [(5, 4), (4, 3, 2), (2, 3, 2, 3)])
@pytest.mark.parametrize(
    ("kind", "loss"), [(CPLogisticPublished, logistic), (CPSVMPublished, hinge)]
)
def test_a_classifier_follows_algorithm_1_in_any_units(kind, loss, shape):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((200, *shape))
    X /= np.sqrt(np.mean(X**2))
    y = np.sign(X.reshape(200, -1).sum(axis=1) + 2 * rng.standard_normal(200))
    model = kind(2, penalty=0.01, max_iter=2).fit(1024 * X, np.where(y > 0, "yes", "no"))
    np.testing.assert_allclose(1024 * model.coef_, algorithm_1(X, y, loss, 0.01, 2), atol=1e-5)


@pytest.mark.parametrize("kind", [CPLogisticPublished, CPSVMPublished])
def test_a_classifier_finds_the_weights_of_noiseless_labels(kind):
    X, W = np.random.default_rng(1).standard_normal((600, 5, 4)), np.ones((5, 4))
    found = kind(1).fit(X, np.tensordot(X, W) > 0).coef_
    assert np.vdot(found, W) / np.linalg.norm(found) / np.linalg.norm(W) > 0.99


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [PGDTuckerPublished(1, max_iter=50), CPLogisticPublished(1)])
def test_scikit_learn_estimator_checks(model):
    results = check_estimator(model, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (TPGDPublished("auto", 2), InputError, "rank must be a whole number"),
        (TPGDPublished(2, 5), InfeasibleError, "sparsity 5"),
        (PGDCPPublished(2, step="auto"), InputError, "step"),
        (CPSVMPublished(400), InfeasibleError, "2000 entries"),
    ],
)
def test_bad_parameters_are_named_without_data(model, error, message):
    with pytest.raises(error, match=message):
        model.check_shape(SHAPE)
