"""What every regression estimator must do."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.regression import PGDCP, SVR, TPGD, Lasso, PGDTucker, Ridge, SparseTucker

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TENSOR = [SparseTucker(2), TPGD(2, 4), PGDTucker(2), PGDCP(4)]
ALL = [*TENSOR, Lasso(), Ridge(), SVR()]
each = pytest.mark.parametrize("model", ALL, ids=lambda model: type(model).__name__)
each_tensor = pytest.mark.parametrize("model", TENSOR, ids=lambda model: type(model).__name__)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model",
    [SparseTucker(sweeps=20), TPGD(1), PGDTucker(), PGDCP(), Lasso(0.01), Ridge(), SVR(1.0)],
    ids=repr,
)
@pytest.mark.lowest
def test_scikit_learn_estimator_checks(model):
    results = check_estimator(model, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@each_tensor
@pytest.mark.parametrize("shape", [(9, 8), (8, 7, 6), (5, 4, 5, 4)])
def test_recovery_is_exact_without_noise(model, shape, draw, error):
    rank = 1 if isinstance(model, PGDCP) and len(shape) > 2 else 2
    X, _, B = draw(shape=shape, true_rank=rank, dtype=float)
    model = clone(model).set_params(rank=rank).fit(X, np.tensordot(X, B, B.ndim) + 3)
    assert error(model.coef_, B) < 1e-8
    assert model.intercept_ == pytest.approx(3)
    assert model.converged_ and len(model.trace_) == model.n_iter_


@each
@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e20, 0), (1, 100)])
def test_units_and_offsets_do_not_matter(model, scale, offset, draw):
    X, y, _ = draw(shape=(6, 5), n_samples=120)
    plain = clone(model).fit(X, y).predict(X)
    moved = X * np.float32(scale) + np.float32(offset)
    predicted = clone(model).fit(moved, 1e6 * y - 1e8).predict(moved)
    np.testing.assert_allclose((predicted + 1e8) / 1e6, plain, atol=0.05 * y.std())


@each
def test_memory_order_and_a_column_of_responses_do_not_matter(model, draw):
    X, y, _ = draw(shape=(6, 5), n_samples=60)
    with pytest.warns(UserWarning, match="column-vector"):
        other = clone(model).fit(np.asfortranarray(X), y[:, None])
    np.testing.assert_array_equal(other.coef_, clone(model).fit(X, y).coef_)


@each
def test_constant_data_gives_the_mean(model, draw):
    X, y, _ = draw()
    for fit in clone(model).fit(X * 0 + 0.1, y), clone(model).fit(X, y * 0 + y.mean()):
        assert not fit.coef_.any()
        assert fit.intercept_ == pytest.approx(y.mean())


@each_tensor
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_design_is_not_copied(model, dtype, draw):
    X, y, _ = draw(shape=(16, 16, 10), n_samples=1500, dtype=dtype)
    clone(model).fit(X[:50], y[:50])
    tracemalloc.start()
    clone(model).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@each_tensor
def test_correlated_designs_need_no_tuning(model, draw, error):
    X, y, B = draw(correlation=0.9, n_samples=300, noise=0.01, true_rank=1)
    assert error(clone(model).set_params(rank=1).fit(X, y).coef_, B) < 0.05


@pytest.mark.parametrize("model", [SparseTucker(), PGDTucker(), TPGD(sparsity=6)], ids=repr)
def test_auto_finds_each_modes_rank(model, draw, error):
    ranks = []
    for seed in range(4):
        X, y, B = draw(seed, true_rank=(3, 2, 2), core="gaussian", n_samples=400)
        ranks.append(model.fit(X, y).chosen_["rank"])
        assert error(model.coef_, B) < 0.03
    # Noise now and then passes for a component.
    assert ranks.count((3, 2, 2)) >= 3


def test_auto_finds_the_cp_rank_of_a_matrix(draw):
    X, y, _ = draw(shape=(9, 8), true_rank=3, true_sparsity=None, core="gaussian")
    assert PGDCP().fit(X, y).chosen_ == {"rank": 3}


@pytest.mark.parametrize(
    "model", [SparseTucker(sweeps=20), TPGD(), PGDTucker(), PGDCP(), *ALL[4:]], ids=repr
)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.integers(2, 7), st.booleans())
def test_tiny_and_degenerate_designs_give_finite_fits(model, shape, n, binary):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, *shape))
    fit = clone(model).fit(X > 0.5 if binary else X, rng.standard_normal(n))
    assert fit.coef_.shape == tuple(shape)
    assert np.isfinite(fit.predict(X)).all()


@pytest.mark.parametrize(
    ("model", "kind", "message"),
    [
        (TPGD([2, 2]), InputError, "rank has 2 entries"),
        (TPGD(2, 7), InfeasibleError, "sparsity 7 is above"),
        (SparseTucker(7), InfeasibleError, "rank 7 is above"),
        (PGDCP([2, 2, 2]), InputError, "rank must be a whole number"),
        (PGDTucker(2, alpha=-1), InputError, "alpha must be a number of at least 0 or auto"),
        (Lasso("best"), InputError, "alpha must be"),
        (SVR(epsilon=-1), InputError, "epsilon must be"),
    ],
)
def test_bad_parameters_are_refused_without_data(model, kind, message):
    with pytest.raises(kind, match=message):
        model.check_shape((8, 7, 6))


def test_samples_of_another_shape_are_refused(draw):
    X, y, _ = draw()
    with pytest.raises(InputError, match="samples come first"):
        Ridge().fit(X, y).predict(X.transpose(0, 1, 3, 2))
