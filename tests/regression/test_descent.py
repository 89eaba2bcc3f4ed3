import numpy as np
import pytest

from tensorsweep.algebra.tensor import unfold
from tensorsweep.solvers.regression import TPGD, PGDTucker
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.projected.sparse_hosvd import sparse_components, sparse_hosvd
from tensorsweep.solvers.supervised.whitening import Covariance


def test_design_agrees_with_the_dense_centred_matrix(draw):
    X, y, B = draw(dtype=float)
    X, train = X + 5, np.arange(len(y)) % 3 > 0
    design = LeastSquares(X, y).holding_out(~train)
    A = (X - X[train].mean(axis=0)).reshape(len(X), -1) / design.scale
    residual, descent = design.residual_and_descent(B)
    np.testing.assert_allclose(design.forward(B), A @ B.ravel(), atol=1e-9)
    np.testing.assert_allclose(residual, design.y - A @ B.ravel(), atol=1e-9)
    np.testing.assert_allclose(descent.ravel(), residual[train] @ A[train], atol=1e-9)
    np.testing.assert_allclose(design.adjoint(residual), descent, atol=1e-9)
    np.testing.assert_allclose(design.gram(np.flatnonzero(train)), A[train] @ A[train].T)
    assert X.var(axis=0).mean() * len(X) == pytest.approx(design.scale**2)


def test_folds_keep_groups_whole_and_ignore_held_out_responses(draw):
    X, y, B = draw()
    groups = np.arange(len(y)) // 10
    folds = PGDTucker()._folds(LeastSquares(X, y, groups))
    assert np.all(sum(~fold.train for fold in folds) == 1)
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[~fold.train])
        before = fold.residual_and_descent(B)[1]
        fold.y[~fold.train] += 100
        np.testing.assert_array_equal(fold.residual_and_descent(B)[1], before)


def test_whitening_is_applied_only_where_it_is_needed(draw):
    white, correlated = (Covariance(LeastSquares(*draw(correlation=c)[:2])) for c in (0, 0.8))
    assert not white.modes and white.whitens()
    assert correlated.modes and correlated.whitens()
    correlated.modes.clear()
    assert not correlated.whitens()


@pytest.mark.parametrize("taper", [False, True])
def test_sparse_hosvd_fixes_its_own_set_and_keeps_its_limits(taper, draw):
    B = draw(shape=(20, 4, 4))[2]
    np.testing.assert_allclose(sparse_hosvd(B, (2, 2, 2), (4, 4, 4)), B, atol=1e-9)
    noise = np.random.default_rng(0).standard_normal(B.shape)
    components = sparse_components(unfold(noise, 0), 3, 5, taper)
    assert np.count_nonzero(components, axis=0).tolist() == [5, 5, 5]
    assert np.linalg.matrix_rank(unfold(sparse_hosvd(noise, (3, 2, 2), (5, 3, 3)), 0)) == 3


def test_at_full_rank_the_fit_is_ridge_regression(draw):
    X, y, _ = draw(shape=(4, 4), correlation=0.7, dtype=float)
    design = LeastSquares(X, y)
    A = design.columns(np.arange(16))
    expected = np.linalg.solve(A.T @ A + 0.3 * np.eye(16), A.T @ y) / design.scale
    model = PGDTucker(4, alpha=0.3, tol=1e-12).fit(X, y)
    np.testing.assert_allclose(model.coef_.ravel(), expected, atol=1e-5)
    assert np.all(np.diff(model.trace_) <= 0)


def test_sparsity_saves_samples(draw, error):
    X, y, B = draw(shape=(30, 30, 10), true_sparsity=3, n_samples=220)
    assert error(TPGD(2, 8).fit(X, y).coef_, B) < 0.05 < error(PGDTucker(2).fit(X, y).coef_, B)


def test_more_parameters_than_samples_is_no_worse_than_zero(draw, error):
    X, y, B = draw(shape=(30, 30, 10), n_samples=100)
    assert (
        error(PGDTucker(2).fit(X, y).coef_, B)
        < 1.05
        < error(PGDTucker(2, alpha=0).fit(X, y).coef_, B)
    )
