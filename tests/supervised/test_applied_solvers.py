"""The Kronecker prior, the stacked default, the families of the GLM, PLS, and intervals."""

from functools import reduce

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator
from tensorly.regression import CP_PLSR

from tensorsweep.errors import InputError
from tensorsweep.problems.classification.truths import low_rank
from tensorsweep.problems.supervised.patterns import solid
from tensorsweep.problems.supervised.support import support_metrics
from tensorsweep.solvers.classification import AutoClassifier, CPLogistic, FlatLogistic
from tensorsweep.solvers.regression import (
    NPLS,
    PLS,
    TPGD,
    AutoRegressor,
    KroneckerRidge,
    Lasso,
    Ridge,
    SparseTucker,
    TensorGLM,
)
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.evidence import NOISE_RATIOS, evidence
from tensorsweep.solvers.supervised.flat.spike_and_slab import spike_and_slab
from tensorsweep.solvers.supervised.kronecker.posterior import posterior
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.stacking import stack_residuals, stack_scores

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def draw(B, n, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, *B.shape))
    return X, np.tensordot(X, B, B.ndim) + noise * rng.standard_normal(n)


def error(model, B):
    return np.linalg.norm(model.coef_ - B) / np.linalg.norm(B)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        *(KroneckerRidge(), PLS(), NPLS(), TensorGLM(1)),
        *(TensorGLM(1, family=family) for family in ("poisson", "binomial", "multinomial")),
    ],
    ids=repr,
)
def test_scikit_learns_checks(model):
    results = check_estimator(model, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", [AutoRegressor(), AutoClassifier()], ids=repr)
def test_auto_passes_the_checks_that_its_members_do_not_settle(model):
    for estimator, check in estimator_checks_generator(model):
        name = getattr(check, "func", check).__name__
        if any(
            word in name for word in ("class_weight", "fit2d", "param", "idempotent", "one_label")
        ):
            check(estimator)


@pytest.mark.parametrize("n", [12, 60])
@pytest.mark.lowest
def test_the_kronecker_posterior_is_the_dense_one(n):
    rng = np.random.default_rng(0)
    roots = [rng.standard_normal((4, 4)), rng.uniform(0.5, 2, 3), rng.standard_normal((2, 2))]
    design = LeastSquares(*draw(rng.standard_normal((4, 3, 2)), n))
    fit = posterior(design, roots, []).fit(0.7)

    prior = reduce(np.kron, [r.T @ r if r.ndim == 2 else np.diag(r**2) for r in roots])
    A, y = design.columns(slice(None)), design.y

    def solve(A, y):
        A, y = A - A.mean(axis=0), y - y.mean()
        covariance = np.linalg.inv(A.T @ A + 0.7 * np.linalg.inv(prior))
        return covariance @ A.T @ y, covariance

    mean, covariance = solve(A, y)
    np.testing.assert_allclose(fit.coef.ravel(), mean, atol=1e-9)
    np.testing.assert_allclose(
        fit.variance.ravel(), y @ (y - A @ mean) / (n - 1) * np.diag(covariance)
    )
    left_out = y[0] - y[1:].mean() - (A[0] - A[1:].mean(axis=0)) @ solve(A[1:], y[1:])[0]
    assert fit.held_out[0, 0] == pytest.approx(left_out)


def test_the_evidence_picks_the_penalty_of_the_gaussian_density():
    X, y = draw(np.full(10, 0.4), 30)
    kernel, ratios = X @ X.T, NOISE_RATIOS[:50]
    alphas, logs = ratios * np.trace(kernel) / 30, []
    for alpha, ratio in zip(alphas, ratios, strict=True):
        shape = np.eye(30) + kernel / alpha
        density = multivariate_normal(cov=shape * (y @ np.linalg.solve(shape, y)) / 30)
        logs.append(density.logpdf(y) + np.log(ratio**0.5 / (1 + ratio)))
    assert evidence(kernel, y[:, None], 30).penalty == pytest.approx(alphas[np.argmax(logs)])


def test_a_smooth_signal_gets_a_smooth_prior():
    B = solid("disk", (16, 16))
    X, y = draw(B, 100)
    model = KroneckerRidge().fit(X, y)
    assert model.chosen_["prior"].count("smooth") == 2
    assert error(model, B) < 0.6 * error(Ridge().fit(X, y), B)


def test_repeated_samples_do_not_pass_for_a_lack_of_noise():
    X, y = draw(np.zeros((8, 8)), 50)
    model = KroneckerRidge().fit(np.repeat(X, 3, axis=0), np.repeat(y, 3))
    assert np.linalg.norm(model.coef_) < 0.4


def truths():
    rng = np.random.default_rng(0)
    scattered = np.zeros((20, 20))
    scattered[np.arange(20), rng.permutation(20)] = 2 * rng.choice([-1, 1], 20)
    bumps = np.exp(-(np.subtract.outer(np.arange(20), np.arange(20)) ** 2) / 20)
    return {"low_rank": low_rank(rng, (20, 20), 1), "sparse": scattered, "kronecker": bumps}


@pytest.mark.parametrize("member", truths())
def test_auto_finds_the_structure_that_the_truth_has(member):
    B = truths()[member]
    model = AutoRegressor().fit(*draw(B, 150))
    assert model.chosen_[member] > 0.7
    assert error(model, B) < 0.3


@pytest.mark.parametrize("count", [20, 150, 400])
def test_message_passing_knows_its_own_error_whether_or_not_it_recovers(count):
    B = 1.0 * (np.random.default_rng(count).permutation(2000) < count)
    design = LeastSquares(*draw(B, 300))
    fit = spike_and_slab(design)
    actual = 1 + np.sum((fit.coef * design.y_scale / design.scale - B) ** 2)
    assert np.mean(fit.held_out**2) * design.y_scale**2 == pytest.approx(actual, rel=0.3)


def test_stacking_averages_equals_and_drops_a_far_worse_model():
    rng = np.random.default_rng(0)
    residuals = rng.standard_normal(100) + [[0.05], [0.05], [10]] * rng.standard_normal((3, 100))
    np.testing.assert_allclose(stack_residuals(residuals), [0.5, 0.5, 0], atol=0.05)


@pytest.mark.parametrize(
    "model",
    [
        AutoClassifier(),
        CPLogistic(1),
        FlatLogistic(),
        AutoRegressor(),
        TensorGLM(1),
        Lasso(),
        PLS(),
        TPGD(),
    ],
    ids=repr,
)
def test_a_signal_in_the_rows_of_a_small_unit_is_found(model):
    X, y = draw(np.outer([2, -2, 2, 0, 0, 0], [1, -1, 0.5, 2, -1]), 400, noise=0.1)
    y = y > 0 if hasattr(model, "predict_proba") else y
    mixed = X * np.array([1e-13] * 3 + [4e-12] * 3)[:, None]
    plain, fit = clone(model).fit(X[:200], y[:200]), clone(model).fit(mixed[:200], y[:200])
    assert fit.score(mixed[200:], y[200:]) > plain.score(X[200:], y[200:]) - 0.03
    assert fit.chosen_["units"] == "equalised" and "units" not in plain.chosen_


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "multinomial"])
@pytest.mark.parametrize("structure", ["cp", "tucker"])
def test_an_unpenalised_glm_of_full_rank_is_scikit_learns(family, structure):
    rng = np.random.default_rng(0)
    X, Z = rng.standard_normal((300, 3, 2)), rng.standard_normal((300, 2))
    score = 0.4 * X[:, 0, 0] - 0.3 * X[:, 1, 1] + 0.5 * Z[:, 0]
    noisy = score + rng.standard_normal(300)
    y, peer = {
        "gaussian": (100 + 7 * noisy, linear_model.LinearRegression()),
        "poisson": (
            rng.poisson(20 * np.exp(score)),
            linear_model.PoissonRegressor(alpha=0, tol=1e-9),
        ),
        "binomial": (noisy > 0, linear_model.LogisticRegression(C=1e9, tol=1e-9)),
        "multinomial": (
            np.digitize(noisy, [-0.5, 0.5]),
            linear_model.LogisticRegression(C=1e9, tol=1e-9),
        ),
    }[family]
    model = TensorGLM(2, family=family, structure=structure, penalty=1e-7, tol=1e-10)
    model.fit(X, y, covariates=Z)
    whole = np.column_stack([X.reshape(300, -1), Z])
    method = "predict_proba" if hasattr(peer, "predict_proba") else "predict"
    expected = getattr(peer.fit(whole, y), method)(whole)
    np.testing.assert_allclose(getattr(model, method)(X, Z), expected, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_glm_chooses_its_rank_and_penalty(family):
    B = low_rank(np.random.default_rng(1), (8, 7), 2)
    B /= np.linalg.norm(B)
    X, y = draw(B, 300, noise=0.2 * (family == "gaussian"))
    y = np.random.default_rng(2).poisson(10 * np.exp(y)) if family == "poisson" else y
    model = TensorGLM(family=family).fit(X, y)
    assert model.rank_ in (2, 3) and error(model, B) < 0.15 and model.converged_


def test_a_family_refuses_outcomes_that_it_cannot_have():
    X, y = draw(np.ones((2, 2)), 30)
    with pytest.raises(InputError, match="needs counts"):
        TensorGLM(family="poisson").fit(X, y)
    with pytest.raises(InputError, match="use family: multinomial"):
        TensorGLM(family="binomial").fit(X, np.arange(30) % 3)


@pytest.mark.parametrize("model", [CPLogistic(2), TensorGLM(2, family="multinomial")], ids=repr)
def test_the_estimated_penalty_erases_no_class_of_many_small_ones(model):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((15, 12, 3)) * np.exp(0.7 * rng.standard_normal((15, 1, 1)))
    y = np.arange(150) % 15
    X = centres[y] + 0.1 * rng.standard_normal((150, 12, 3))
    assert clone(model).fit(X[:75], y[:75]).score(X[75:], y[75:]) > 0.97


@pytest.mark.parametrize("n", [15, 80])
@pytest.mark.lowest
def test_pls_and_npls_are_their_libraries(n):
    X, y = draw(np.ones((4, 3, 2)), n + 5)
    flat = X.reshape(len(X), -1)
    expected = PLSRegression(3, scale=False).fit(flat[:n], y[:n]).predict(flat[n:])
    np.testing.assert_allclose(PLS(3).fit(X[:n], y[:n]).predict(X[n:]), expected, atol=1e-6)
    expected = CP_PLSR(3).fit(X[:n], y[:n]).predict(X[n:]).ravel()
    np.testing.assert_allclose(NPLS(3).fit(X[:n], y[:n]).predict(X[n:]), expected, atol=1e-6)


@pytest.mark.parametrize("model", [AutoRegressor(), KroneckerRidge(), SparseTucker()], ids=repr)
def test_intervals_cover_coefficients_and_new_responses(model):
    covered = []
    for seed in range(20):  # one fit's errors are correlated, so it is worth few entries
        B = low_rank(np.random.default_rng(seed), (8, 7), 2)
        X, y = draw(B, 700, seed=seed)
        Z = np.random.default_rng(seed + 10).standard_normal((700, 2))
        y += Z.sum(axis=1)
        fit = clone(model).fit(X[:200], y[:200], covariates=Z[:200])
        pairs = (
            (B, fit.coef_interval()),
            (y[200:], fit.predict_interval(X[200:], covariates=Z[200:])),
        )
        covered.append([np.mean((low <= truth) & (truth <= high)) for truth, (low, high) in pairs])
    coefficients, responses = np.mean(covered, axis=0)
    usual, far = (np.ptp(fit.predict_interval(k * X[:1], 0.9, Z[:1])) for k in (1, 10))
    assert far > 2 * usual
    assert responses == pytest.approx(0.95, abs=0.04)
    assert 0.9 <= coefficients <= 0.98


def test_support_metrics_count_what_was_found():
    found = support_metrics(np.array([3.0, 0, -1, 0.5, 0]), np.array([1.0, 1, 1, 0, 0]))
    expected = {"support_auc": 4.5 / 6, "support_recall": 2 / 3, "support_precision": 2 / 3}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("name", "share"), [("square", 1), ("disk", np.pi / 4), ("triangle", 0.5)])
def test_a_shape_has_its_area(name, share):
    assert solid(name, (128, 128)).mean() == pytest.approx(share / 4, rel=0.03)
    assert solid(name, (2, 1, 3)).any()


def test_stacking_is_sure_of_many_small_classes_that_it_tells_apart():
    y = np.arange(100) % 20
    scores = np.eye(20)[y] + 0.05 * np.random.default_rng(0).standard_normal((100, 20))
    stack = stack_scores([scores], Design(scores, y))
    shares = softmax(stack.weights[0] * scores + stack.intercept, axis=1)
    assert 0.97 < shares[np.arange(100), y].mean() < 0.999
