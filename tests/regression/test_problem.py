import os
from pathlib import Path

import numpy as np
import pytest

from tensorsweep.algebra.tensor import unfold
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Context, Instance
from tensorsweep.problems.registry import resolve
from tensorsweep.problems.regression import PROBLEM
from tensorsweep.problems.regression.complexity import complexity
from tensorsweep.problems.regression.scoring import score
from tensorsweep.problems.regression.synthetic import Synthetic
from tensorsweep.problems.splits import Samples, TestSets
from tensorsweep.problems.supervised.pictures import pictures
from tensorsweep.problems.supervised.protocol import Supervised
from tensorsweep.solvers.regression import PGDTucker, Ridge, SparseTucker

DESIGNS = ["gaussian", "rademacher", "uniform"]


def instance(**parameters):
    defaults = {"shape": (6, 5), "true_rank": 2, "n_samples": 40, "n_test": 40000}
    return Synthetic(**defaults | parameters).instance(Context(3, 1))


class Wrapped:
    """A plug-in that predicts `bend` of a fitted model's predictions."""

    def __init__(self, model, bend=lambda values: values, coef=None):
        self.predict = lambda X: bend(model.predict(X))
        if coef is not None:
            self.coef_ = coef


def test_the_truth_has_its_rank_and_sparsity():
    B = instance(shape=(30, 20, 10), true_rank=(3, 2, 2), true_sparsity=(4, 3, 2)).truth.coef
    assert [np.linalg.matrix_rank(unfold(B, mode)) for mode in range(3)] == [3, 2, 2]
    B = instance(shape=(30, 20), true_rank=1, true_sparsity=(4, 3)).truth.coef
    assert np.count_nonzero(B) == 12 and 2 <= np.linalg.norm(B) <= 27


@pytest.mark.parametrize("design", DESIGNS)
def test_draws_are_nested_along_samples_and_only_scaled_along_noise(design):
    few, many, loud = (
        instance(design=design, correlation=0.5, **changes)
        for changes in ({}, {"n_samples": 160}, {"noise": 0.7})
    )
    np.testing.assert_array_equal(few.truth.coef, many.truth.coef)
    np.testing.assert_allclose(few.train.X, 2 * many.train.X[:40], atol=1e-6)
    noise = [i.train.y - np.tensordot(i.train.X, i.truth.coef) for i in (few, many, loud)]
    np.testing.assert_allclose(noise[0], noise[1][:40])
    np.testing.assert_allclose(7 * noise[0], noise[2])


@pytest.mark.parametrize(("design", "kurtosis"), list(zip(DESIGNS, [3, 1, 1.8], strict=True)))
def test_designs_have_their_moments(design, kurtosis):
    common = {"design": design, "n_samples": 5000, "design_variance": "unit"}
    X = instance(**common).train.X
    assert [X.mean(), X.var(), np.mean(X**4)] == pytest.approx([0, 1, kurtosis], abs=0.06)
    X = instance(correlation=0.6, **common).train.X
    moments = [X.var(), np.mean(X[:, 1:] * X[:, :-1]), np.mean(X[..., 2:] * X[..., :-2])]
    assert moments == pytest.approx([1, 0.6, 0.36], abs=0.03)


def test_impossible_sizes_are_found_while_planning():
    with pytest.raises(InfeasibleError):
        Synthetic(shape=(4, 4), true_sparsity=5).layout(Context())
    with pytest.raises(InputError):
        Synthetic(shape=(4, 4), true_rank=(2, 2, 2)).layout(Context())


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_closed_form_metrics_agree_with_fresh_samples(correlation):
    drawn = instance(correlation=correlation, noise=1.0)
    model = Ridge(0.5).fit(drawn.train.X, drawn.train.y + 1)
    exact, sampled, probed = (
        score(fit, drawn).metrics
        for fit in (model, Wrapped(model), Wrapped(model, coef=model.coef_.ravel()))
    )
    assert probed == pytest.approx(exact)
    del exact["rel_error"]
    assert sampled == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize("bend", [np.tanh, lambda values: 2 * values, lambda v: v.clip(-8, 8)])
def test_a_coef_is_not_trusted_for_a_predictor_that_departs_from_it(bend):
    drawn = instance()
    model = PGDTucker(2).fit(drawn.train.X, drawn.train.y)
    with_coef, without = (
        score(Wrapped(model, bend, coef), drawn).metrics for coef in (model.coef_, None)
    )
    assert with_coef["test_rmse"] == without["test_rmse"]


def test_predictions_may_be_a_column_but_not_a_table():
    drawn = instance()
    model = Ridge().fit(drawn.train.X, drawn.train.y)
    column = Wrapped(model, lambda values: values[:, None])
    assert Supervised().loss(column, drawn.train) == Supervised().loss(model, drawn.train)
    with pytest.raises(InputError, match="predict returned shape"):
        score(Wrapped(model, lambda values: np.outer(values, [1, 1])), drawn)


def test_pooled_folds_are_scored_together():
    train = instance().train
    halves = [np.arange(20), np.arange(20, 40)]
    fits = [Ridge().fit(train.X[rows], train.y[rows]) for rows in halves[::-1]]
    predicted = np.concatenate([f.predict(train.X[r]) for f, r in zip(fits, halves, strict=True)])
    pooled = score(fits, Instance(None, TestSets(train, halves), pooled=True))
    assert pooled.metrics["test_r2"] == pytest.approx(
        1 - np.mean((predicted - train.y) ** 2) / train.y.var()
    )
    constant = TestSets(Samples(train.X, np.full(40, 0.1)), halves[:1])
    assert list(score(fits[0], Instance(None, constant)).metrics) == ["test_rmse"]


@pytest.mark.parametrize("model", [SparseTucker(3), PGDTucker(3)], ids=repr)
@pytest.mark.parametrize(("name", "least"), [("covid19", 0.1), ("sugar", 0.7)])
def test_defaults_predict_real_data(model, name, least):
    if name == "sugar" and not Path(os.environ.get("TENSORSWEEP_DATA", ""), "sugar.mat").exists():
        pytest.skip("needs sugar.mat in $TENSORSWEEP_DATA")
    source, protocol = resolve(PROBLEM.sources[name])(), Supervised()
    splits = [source.instance(Context(0, replicate)) for replicate in range(9)]
    scores = [score(protocol.fit(model, s.train), s).metrics["test_r2"] for s in splits]
    assert np.median(scores) > least


@pytest.mark.parametrize(
    ("shape", "count"), [((5,), 1), ((5, 4), 1), ((5, 4, 9), 4), ((5, 4, 3, 2), 2)]
)
def test_pictures_show_the_peak_with_its_sign_at_any_order(shape, count):
    truth = np.zeros(shape)
    truth.flat[-1], truth.flat[0] = -2, 1
    shown = pictures({"a": {"coef": truth / 2, "truth": truth}, "no coef": {"truth": truth}})
    assert len(shown) == count
    for picture in shown:
        assert [(name, image.min()) for name, image in picture.panels] == [("truth", -2), ("a", -1)]
        assert picture.panels[0][1].shape[:-2] == ((len(picture.frames),) if picture.frames else ())


def test_complexity_follows_the_published_formulas():
    curves = complexity({"shape": [50, 50, 30], "true_sparsity": [6, 6, 4], "rank": 2})
    assert curves["low-rank and sparse"] == pytest.approx((48 + 27) * np.log(450) ** 2)
    assert curves["low-rank only"] == pytest.approx((450 + 27) * np.log(3))
