"""The synthetic source, the metrics and the protocol."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import ValidationError
from sklearn import metrics as peer
from sklearn.dummy import DummyClassifier
from tests.support import sized

from tensorsweep.algebra.tensor import unfold
from tensorsweep.errors import DivergedError, InfeasibleError, InputError
from tensorsweep.problems.api import Context, Instance
from tensorsweep.problems.classification import PROBLEM, scoring
from tensorsweep.problems.classification.metrics import counted_metrics
from tensorsweep.problems.classification.model import LinearModel
from tensorsweep.problems.classification.synthetic import Synthetic
from tensorsweep.problems.registry import resolve
from tensorsweep.problems.splits import Samples, Subsets, TestSets
from tensorsweep.problems.supervised.predictions import Predictions
from tensorsweep.problems.supervised.protocol import Classification
from tensorsweep.problems.supervised.sources.small_sets import Covid19
from tensorsweep.solvers.classification import CPSVM, CPLogistic

PROTOCOL = Classification()


class LeastSquares:
    """A plug-in with nothing but fit and predict."""

    def fit(self, X, y):
        self.weights = np.linalg.lstsq(X.reshape(len(X), -1), y)[0]

    def predict(self, X):
        return X.reshape(len(X), -1) @ self.weights


class Shown(LeastSquares):
    coef_ = property(lambda self: self.weights)


class Misleading(LeastSquares):
    coef_ = property(lambda self: np.roll(self.weights, 1))


def run(solver, instance):
    if instance.pooled:
        return scoring.score([PROTOCOL.fit(solver(), train) for train in instance.train], instance)
    return scoring.score(PROTOCOL.fit(solver(), instance.train), instance)


def weights(**parameters):
    return Synthetic(n_samples=30, **parameters).instance(Context()).truth.weights


def test_the_cross_is_the_thesiss():
    arm = np.isin(np.arange(15), [6, 7, 8]).astype(float)
    np.testing.assert_array_equal(weights(pattern="cross"), arm[:, None] + arm)


def test_random_truths_have_their_rank_and_norm():
    truth = weights(shape=[6, 5, 4], true_rank=[3, 2, 2], true_norm=3)
    assert [np.linalg.matrix_rank(unfold(truth, mode)) for mode in range(3)] == [3, 2, 2]
    assert np.linalg.norm(truth) == pytest.approx(3)
    assert np.linalg.matrix_rank(weights(shape=[6, 5], true_rank=2)) == 2


def test_a_users_image_is_the_truth(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(12, 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "mine.png")
    pattern = str(tmp_path / "mine.png")
    np.testing.assert_allclose(weights(pattern=pattern, shape=[12, 8, 3]), pixels / 255)
    assert weights(pattern=pattern).shape == (12, 8)
    assert weights(pattern=pattern, shape=[6, 4]).shape == (6, 4)
    source = Synthetic(pattern=pattern)
    assert Synthetic(**source.model_dump()) == source


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"shape": [5, 5]}, ValidationError, "either true_rank or pattern"),
        ({"true_rank": 2}, ValidationError, "needs a shape"),
        ({"pattern": "cross", "digit": 3}, ValidationError, "only with pattern: mnist"),
        ({"pattern": "cros"}, InputError, "cross, disk, triangle, mnist or an image"),
        ({"shape": [5, 3], "true_rank": 4}, InfeasibleError, "no tensor"),
        ({"shape": [5, 5, 5], "true_rank": [1, 1, 2]}, InfeasibleError, "no tensor"),
    ],
)
def test_mistakes_in_the_source_are_named_when_planning(parameters, error, message):
    with pytest.raises(error, match=message):
        Synthetic(**parameters).layout(Context())


def test_draws_are_nested_along_samples_and_shared_along_noise():
    def instance(replicate=0, **parameters):
        return Synthetic(shape=[3, 3], true_rank=1, **parameters).instance(Context(4, replicate))

    few, many, noisy = instance(n_samples=51), instance(n_samples=400), instance(noise=20)
    np.testing.assert_array_equal(few.truth.weights, many.truth.weights)
    np.testing.assert_array_equal(few.train.X, noisy.train.X[:51])
    np.testing.assert_array_equal(few.train.y, many.train.y[:51])
    assert np.any(noisy.train.y[:400] != many.train.y)
    assert not np.allclose(instance(replicate=1).truth.weights, few.truth.weights)


@pytest.mark.parametrize(("noise", "intercept"), [(0, 0), (1, 0.7), (3, -2)])
@pytest.mark.parametrize("coef", [(1, 1, -1), (-2, -1, 0), (2, 1, 0), (0, 0, 0)])
def test_closed_forms_match_a_large_test_set(noise, intercept, coef):
    model, coef = LinearModel(np.array([2.0, 1, 0]), noise, Context()), np.array(coef, float)
    (test,) = model.test_batches(60_000)
    scores = test.X @ coef + intercept
    counted = counted_metrics([Predictions(test.y, scores > 0, np.c_[-scores, scores])])
    expected = [counted[name] for name in ("sensitivity", "specificity", "auc")]
    np.testing.assert_allclose(model.exact_rates(coef, intercept), expected, atol=0.01)


@given(st.integers(2, 4), st.integers(0, 1000))
def test_metrics_match_scikit_learn(n_classes, seed):
    rng = np.random.default_rng(seed)
    actual = np.r_[np.arange(n_classes), rng.integers(n_classes, size=30)]
    scores = rng.integers(4, size=(len(actual), n_classes)) + np.eye(n_classes)[actual]
    predicted, classes = scores.argmax(axis=1), [1] if n_classes == 2 else range(n_classes)
    ours = counted_metrics([Predictions(actual, predicted, scores)])
    found = np.mean([peer.recall_score(actual == c, predicted == c) for c in classes])
    cleared = np.mean([peer.recall_score(actual != c, predicted != c) for c in classes])
    area = np.mean([peer.roc_auc_score(actual == c, scores[:, c]) for c in classes])
    names = "accuracy", "sensitivity", "specificity", "harmonic_mean", "auc"
    expected = np.mean(actual == predicted), found, cleared, 2 / (1 / found + 1 / cleared), area
    assert [ours[name] for name in names] == pytest.approx(expected)
    assert ours["chance_accuracy"] == np.bincount(actual).max() / ours["n_test"]
    assert set(ours) <= set(PROBLEM.metrics)


def test_metrics_of_an_absent_class_are_left_out():
    ours = counted_metrics([Predictions(np.zeros(4, int), np.array([0, 0, 0, 1]), np.ones((4, 2)))])
    assert ours["specificity"] == 0.75
    assert not {"sensitivity", "auc", "harmonic_mean"} & set(ours)


def test_any_plug_in_classifies_and_only_a_truthful_coef_earns_the_closed_form():
    instance = Synthetic(shape=[6, 5], true_rank=2, n_samples=200).instance(Context())
    bare, shown, odd = (run(kind, instance).metrics for kind in (LeastSquares, Shown, Misleading))
    assert "cosine" not in bare
    assert "n_test" not in shown
    assert shown["mse"] == pytest.approx(2 * (1 - shown["cosine"]) / 200)
    for name in "accuracy", "auc", "sensitivity", "specificity", "harmonic_mean":
        assert odd[name] == bare[name] == pytest.approx(shown[name], abs=0.01)
        assert shown[name] > 0.85


def test_predictions_of_nan_mark_the_run_as_diverged():
    class Broken(LeastSquares):
        def predict(self, X):
            return np.full(len(X), np.nan)

    instance = Synthetic(shape=[3, 3], true_rank=1, n_samples=20).instance(Context())
    with pytest.raises(DivergedError):
        run(Broken, instance)


@pytest.mark.parametrize("name", sorted(PROBLEM.solvers.keys() - {"covariates_only"}))
def test_every_named_solver_classifies(name):
    instance = Synthetic(shape=[6, 5, 4], true_rank=1, n_samples=300).instance(Context())
    score = run(partial(sized, resolve(PROBLEM.solvers[name])), instance)
    assert score.metrics["cosine"] > 0.7
    assert score.metrics["accuracy"] > 0.75
    assert resolve(PROBLEM.pictures)({name: score.estimate()})


def test_leave_one_out_does_not_turn_an_empty_model_into_an_auc_of_zero():
    samples = Samples(np.random.default_rng(0).random((12, 3, 3)), np.arange(12) % 2)
    rows = np.arange(12)
    tests = TestSets(samples, [rows[[k]] for k in rows], ("a", "b"))
    instance = Instance(Subsets(samples, [rows[rows != k] for k in rows]), tests, pooled=True)
    with pytest.warns(UserWarning, match="shrunk to zero"):
        metrics = run(lambda: CPLogistic(rank=1, l1=100), instance).metrics
    assert (metrics["auc"], metrics["n_test"], metrics["n_positive"]) == (0.5, 12, 6)


def test_real_data_of_five_classes_is_pooled_over_folds():
    instance = Covid19(split="k_fold", n_folds=3).instance(Context())
    score = run(lambda: CPLogistic(rank=2), instance)
    assert score.metrics["n_test"] == 438
    assert score.metrics["auc"] > 0.7
    assert len(resolve(PROBLEM.pictures)({"cp": score.estimate()})) == 5
    guess = run(DummyClassifier, instance).metrics
    assert guess["accuracy"] == guess["chance_accuracy"]
    assert guess["auc"] == 0.5


def test_validation_prefers_the_true_rank():
    train = Synthetic(shape=[8, 8], true_rank=3, n_samples=500).instance(Context()).train
    folds = list(PROTOCOL.folds(train, 3, np.random.default_rng(0)))
    low, true = (
        sum(PROTOCOL.loss(PROTOCOL.fit(CPSVM(rank), fit), out) for fit, out in folds)
        for rank in (1, 3)
    )
    assert true < low


def test_table_3_1_of_the_thesis_is_reached_with_default_penalties():
    published = {CPLogistic: (0.866, 0.929, 0.948, 0.947), CPSVM: (0.853, 0.915, 0.937, 0.942)}
    source = Synthetic(pattern="mnist", n_samples=2000)
    instances = [source.instance(Context(0, replicate)) for replicate in range(2)]

    def mean_cosine(kind, rank):
        return np.mean([run(lambda: kind(rank), each).metrics["cosine"] for each in instances])

    for kind, cosines in published.items():
        for rank, value in enumerate(cosines, start=3):
            assert mean_cosine(kind, rank) > value - 0.015
    assert mean_cosine(CPLogistic, "auto") > 0.95
