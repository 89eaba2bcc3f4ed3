"""The classifiers as a user meets them."""

import numpy as np
import pytest
from benchmarks.harness import peak_bytes
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.classification.model import cosine
from tensorsweep.problems.classification.truths import low_rank
from tensorsweep.solvers.classification import (
    CPSVM,
    CPLogistic,
    FlatLogistic,
    FlatSVM,
    RegressionClassifier,
    TuckerLogistic,
    TuckerSVM,
)
from tensorsweep.solvers.supervised.folds import held_out_masks

pytestmark = pytest.mark.filterwarnings("error:.* did not converge")
LOW_RANK = [CPLogistic, CPSVM, TuckerLogistic, TuckerSVM]
every_classifier = pytest.mark.parametrize(
    "model", [kind(rank=2) for kind in LOW_RANK] + [FlatLogistic(), FlatSVM(0.1)], ids=repr
)


def draw(shape=(8, 6), rank=2, n=300, seed=0, offset=0.0):
    rng = np.random.default_rng(seed)
    truth = low_rank(rng, shape, rank)
    truth *= 8 / np.linalg.norm(truth)
    X = rng.standard_normal((n, *shape))
    y = np.tensordot(X, truth, len(shape)) + offset + rng.standard_normal(n) > 0
    X.flags.writeable = False
    return X, y.astype(int), truth


@pytest.mark.filterwarnings("ignore:Liblinear failed", "ignore:the weights have shrunk")
@parametrize_with_checks(
    [kind() for kind in LOW_RANK]
    + [CPLogistic(rank=2, l1=0.001), FlatLogistic(cv=2), FlatSVM(cv=2)]
    + [RegressionClassifier(Ridge())]
)
@pytest.mark.lowest
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", LOW_RANK)
@pytest.mark.parametrize("shape", [(20, 15), (9, 8, 7), (6, 5, 4, 5), (14, 12, 1)])
def test_low_rank_weights_are_recovered_far_better_than_by_a_flat_model(kind, shape):
    X, y, truth = draw(shape, n=600, offset=3)
    model = kind(rank=2 if shape[-1] > 1 or kind in (CPLogistic, CPSVM) else [2, 2, 1]).fit(X, y)
    flat = LogisticRegression(C=0.1).fit(X.reshape(len(X), -1), y)
    assert model.coef_.shape == shape
    assert 1 - cosine(model.coef_, truth) < (1 - cosine(flat.coef_, truth)) / 3
    assert model.intercept_ / np.linalg.norm(model.coef_) == pytest.approx(3 / 8, abs=0.1)
    assert model.converged_
    assert len(model.trace_) == model.n_iter_


def test_a_matrix_fit_is_the_optimum_of_the_convex_nuclear_norm_problem():
    X, y, _ = draw()
    model = CPLogistic(rank=6, penalty=0.05, tol=1e-12, max_iter=2000).fit(X, y)
    scale = np.sqrt(X.var(axis=0).mean())
    residuals = expit(model.decision_function(X)) - y
    gradient = np.tensordot(residuals, X, 1) / len(X) / scale
    nuclear = np.linalg.norm(model.coef_, "nuc")
    assert residuals.mean() == pytest.approx(0, abs=1e-6)
    assert np.linalg.norm(gradient, 2) == pytest.approx(0.05, rel=1e-3)
    assert np.vdot(gradient, model.coef_) == pytest.approx(-0.05 * nuclear, rel=1e-3)
    assert np.all(np.diff(model.trace_) <= 1e-12)


def test_with_little_smoothing_the_svm_is_libsvms():
    X, y, _ = draw((7, 1), rank=1, n=150)
    model = CPSVM(penalty=0.05, smoothing=0.002, tol=1e-9, max_iter=1000).fit(X[..., 0], y)
    # A vector's penalty is λ‖w‖, which at the optimum acts as the ridge λ/‖w‖.
    scale = np.sqrt(X.var(axis=0).mean())
    C = np.linalg.norm(model.coef_) * scale / (0.05 * len(X))
    peer = SVC(kernel="linear", C=C, tol=1e-6).fit(X[..., 0] / scale, y)
    np.testing.assert_allclose(model.coef_ * scale, peer.coef_[0], atol=0.02)


@pytest.mark.parametrize("n", [30, 200])
def test_the_flat_model_is_scikit_learns_whether_samples_are_few_or_many(n):
    X, y, _ = draw(n=n)
    model = FlatLogistic(penalty=0.1).fit(3 * X + 2, y)
    rows = (X - X.mean(axis=0)).reshape(n, -1) / np.sqrt(X.var(axis=0).mean())
    peer = LogisticRegression(C=10 / n, tol=1e-9).fit(rows, y)
    np.testing.assert_allclose(model.predict_proba(3 * X + 2), peer.predict_proba(rows), atol=2e-3)


@every_classifier
def test_units_offset_label_names_and_memory_order_do_not_matter(model):
    X, y, _ = draw(offset=2)
    scores = clone(model).fit(X, y).decision_function(X)
    names = np.array(["well", "ill"])[y]
    for changed in 1e-9 * X, 1e6 * X + 1e9, np.asfortranarray(X + 5, dtype=np.float32):
        other = clone(model).fit(changed, names)
        np.testing.assert_allclose(-other.decision_function(changed), scores, atol=0.05)
        assert np.mean((other.predict(changed) == "ill") == (scores > 0)) > 0.99


@pytest.mark.parametrize("model", [CPLogistic(2), CPSVM(2), TuckerSVM(2)], ids=repr)
@pytest.mark.parametrize("shape", [(12, 10), (8, 7, 6)])
def test_loud_directions_without_signal_do_not_erase_the_weights(model, shape):
    X, y, _ = draw(shape, n=1000)
    brightness = 30 * np.random.default_rng(1).standard_normal(len(X))
    loud_row = X.copy()
    loud_row[:, 0] *= 1000
    for loud in (X.T + brightness).T, loud_row:
        assert clone(model).fit(loud[:500], y[:500]).score(loud[500:], y[500:]) > 0.8


@every_classifier
def test_data_without_information_gives_the_larger_class(model):
    y = np.arange(30) % 3 == 0
    for X in np.zeros((30, 4, 3, 2)), np.full((30, 4, 3), 0.1), np.full((30, 40, 3), 7.7, "f"):
        fit = clone(model).fit(X, y)
        assert not fit.predict(X).any()
        assert not fit.coef_.any()


@pytest.mark.parametrize("kind", LOW_RANK)
@pytest.mark.parametrize("seed", range(3))
def test_labels_of_pure_noise_converge(kind, seed):
    rng = np.random.default_rng(seed)
    for shape in (3,), (6, 5), (5, 4, 3):
        assert kind(rank=2).fit(rng.random((60, *shape)), rng.random(60) < 0.4).converged_


@every_classifier
def test_balanced_class_weights_find_the_rare_class(model):
    X, y, _ = draw(n=3000, offset=-10)
    rare = X[200:][y[200:] == 1]
    plain = clone(model).fit(X[:200], y[:200])
    weighted = clone(model).set_params(class_weight="balanced").fit(X[:200], y[:200])
    assert weighted.predict(rare).mean() > plain.predict(rare).mean()
    shares = {"0": y[:200].mean(), "1": 1 - y[:200].mean()}
    by_hand = clone(model).set_params(class_weight=shares).fit(X[:200], y[:200])
    np.testing.assert_allclose(by_hand.coef_, weighted.coef_, atol=1e-3)


def test_three_classes_get_a_model_each_and_probabilities_that_sum_to_one():
    rng = np.random.default_rng(0)
    means = np.array([low_rank(rng, (6, 5, 4), 1) for _ in range(3)])
    codes = np.arange(400) % 3
    X, y = means[codes] + rng.standard_normal((400, 6, 5, 4)), np.array([7, -2, 40])[codes]
    model = TuckerLogistic().fit(X[:200], y[:200])
    probabilities = model.predict_proba(X[200:])
    assert model.coef_.shape == (3, 6, 5, 4)
    assert model.score(X[200:], y[200:]) > 0.95
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(1)], model.predict(X[200:]))


@pytest.mark.parametrize("kind", LOW_RANK)
def test_l1_zeroes_the_slices_that_carry_no_signal(kind):
    rng = np.random.default_rng(0)
    truth, X = np.zeros((20, 15, 4)), rng.standard_normal((400, 20, 15, 4))
    truth[2:5, 6:9] = 1
    y = np.tensordot(X, truth, 3) + rng.standard_normal(400) > 0
    sparse, dense = kind(rank=1, l1=0.06).fit(X, y), kind(rank=1).fit(X, y)
    assert np.all(sparse.coef_[truth != 0] > 0)
    assert np.mean(sparse.coef_[truth == 0] == 0) > 0.8
    assert cosine(sparse.coef_, truth) > cosine(dense.coef_, truth)


def test_restarts_never_raise_the_objective_and_sometimes_lower_it():
    gains = []
    for seed in range(4):
        X, y, _ = draw((8, 7, 6), rank=3, n=100, seed=seed)
        one, many = (CPLogistic(rank=3, n_init=n_init).fit(X, y) for n_init in (1, 5))
        gains.append(one.trace_[-1] - many.trace_[-1])
    assert min(gains) >= 0
    assert max(gains) > 1e-3
    np.testing.assert_array_equal(many.coef_, clone(many).fit(X, y).coef_)


@pytest.mark.parametrize(
    ("kind", "rank"), [(CPLogistic, 1), (CPSVM, 3), (TuckerLogistic, (2, 2, 1))]
)
def test_auto_finds_the_true_rank(kind, rank):
    X, y, _ = draw((9, 8, 7), rank, n=1500, seed=2)
    assert kind(rank="auto").fit(X, y).chosen_["rank"] == rank


@pytest.mark.parametrize("kind", LOW_RANK)
def test_auto_takes_the_lowest_rank_that_separates_the_classes(kind):
    X, y, truth = draw((12, 11, 10), rank=1, n=100)
    apart = X + np.multiply.outer(2 * y - 1, truth / 2)
    assert np.max(kind().fit(apart, y).rank_) == 1


def test_validation_keeps_groups_whole_and_every_class_in_training():
    y, groups = np.r_[np.arange(39) % 2, 2], np.arange(40) // 4
    masks = held_out_masks(y, groups, 5, np.random.default_rng(0))
    assert len(masks) == 4
    for mask in masks:
        assert not set(groups[mask]) & set(groups[~mask])
        assert set(y[~mask]) == {0, 1, 2}


def test_too_few_samples_to_validate_on_are_said_to_be_so():
    with pytest.warns(UserWarning, match="too few samples"):
        assert CPLogistic().fit(draw()[0][:2], [0, 1]).rank_ == 1


@pytest.mark.parametrize("kind", LOW_RANK)
def test_pipeline_and_grid_search(kind):
    X, y, _ = draw((12, 10), n=400)
    fold = FunctionTransformer(lambda rows: rows.reshape(-1, 12, 10))
    pipeline = make_pipeline(StandardScaler(), fold, kind(rank=2))
    assert (
        pipeline.fit(X[:300].reshape(300, -1), y[:300]).score(X[300:].reshape(100, -1), y[300:])
        > 0.85
    )
    assert GridSearchCV(kind(), {"rank": [1, 2]}, cv=3).fit(X, y).best_params_ == {"rank": 2}


@pytest.mark.parametrize("model", [CPLogistic(2), TuckerSVM(cv=2), FlatSVM()], ids=repr)
def test_few_large_samples_are_never_copied(model):
    X = np.random.default_rng(0).standard_normal((24, 40, 50, 45), dtype=np.float32)
    y = np.arange(24) % 2
    assert peak_bytes(lambda: model.fit(X, y).predict(X)) < 0.6 * X.nbytes


def test_a_regressor_classifies_as_scikit_learns_ridge_classifier_does():
    X, _, _ = draw((5,), rank=1)
    for y in np.where(X[:, 0] > 0.8, "b", "a"), np.digitize(X[:, 0], [-0.5, 0.5]):
        ours, peer = RegressionClassifier(Ridge()).fit(X, y), RidgeClassifier().fit(X, y)
        np.testing.assert_allclose(ours.decision_function(X), peer.decision_function(X))
        np.testing.assert_array_equal(ours.predict(X), peer.predict(X))


def test_a_balanced_regressor_cuts_at_the_training_mean():
    X, y, _ = draw((5,), rank=1, offset=6)
    model = RegressionClassifier(LinearRegression(), balanced=True).fit(X, y)
    assert model.decision_function(X).mean() == pytest.approx(0, abs=1e-12)


def test_an_unfinished_fit_says_so():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        assert not CPSVM(rank=2, max_iter=1).fit(*draw()[:2]).converged_


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CPLogistic(rank=0), "rank must be a whole number"),
        (CPLogistic(rank="best"), "rank must be a whole number"),
        (CPSVM(rank=[2, 2]), "rank must be a whole number"),
        (TuckerSVM(rank=[2, 2, 2]), "3 entries"),
        (CPLogistic(penalty=0), "penalty must be a positive number"),
        (CPLogistic(l1=float("nan")), "l1 must be"),
        (CPSVM(smoothing=0), "smoothing must be"),
        (FlatSVM(class_weight="equal"), "class_weight must be"),
        (FlatLogistic(class_weight={0: -1}), "class_weight of 0"),
        (FlatLogistic(cv=1), "cv must be"),
        (RegressionClassifier("ridge"), "must have fit and predict"),
    ],
)
def test_mistakes_are_named_before_any_data_is_seen(model, message):
    with pytest.raises(InputError, match=message):
        model.check_shape((8, 6))


def test_mistakes_in_the_data_are_named():
    X, y, _ = draw()
    with pytest.raises(InfeasibleError, match="above the size 6"):
        TuckerLogistic(rank=7).fit(X, y)
    with pytest.raises(InputError, match="only one class"):
        CPLogistic().fit(X, np.ones(len(X)))
    with pytest.raises(InputError, match="class_weight names"):
        CPLogistic(class_weight={"ill": 2}).fit(X, y)
    with pytest.raises(InputError, match="groups has shape"):
        CPLogistic().fit(X, y, groups=[1, 2])
