import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, orthogonal_mp

from tensorsweep.algebra.separable import unit
from tensorsweep.errors import InputError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coder
from tensorsweep.solvers.coding.fista import shrink_codes
from tensorsweep.solvers.dictionary import omp


def draw(n=300, m=24, p=50, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, m)), unit(rng.standard_normal((p, m)))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [({"max_atoms": 9}, {"n_nonzero_coefs": 9}), ({"max_residual": 3.0}, {"tol": 3.0})],
)
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_omp_has_scikit_learns_supports_and_coefficients(ours, theirs, dtype, error):
    signals, atoms = draw()
    codes = omp(signals.astype(dtype), atoms, **ours)
    expected = orthogonal_mp(atoms.T, signals.T, **theirs).T
    assert codes.dtype == dtype
    np.testing.assert_array_equal(codes.toarray() != 0, expected != 0)
    np.testing.assert_allclose(codes.toarray(), expected, atol=error)


@given(st.integers(1, 12), st.integers(1, 20), st.integers(1, 30), st.integers(0, 99))
def test_omp_leaves_a_residual_orthogonal_to_its_atoms(m, p, sparsity, seed):
    signals, atoms = draw(5, m, p, seed)
    codes = omp(signals, atoms, max_atoms=sparsity).toarray()
    assert ((codes != 0).sum(axis=1) == min(m, p, sparsity)).all()
    np.testing.assert_allclose(((signals - codes @ atoms) @ atoms.T)[codes != 0], 0, atol=1e-8)


def test_omp_stops_at_whichever_rule_comes_first():
    signals, atoms = draw()
    by_residual = np.diff(omp(signals, atoms, max_residual=8).indptr)
    both = np.diff(omp(signals, atoms, max_residual=8, max_atoms=4).indptr)
    assert by_residual.min() < 4 < by_residual.max()
    np.testing.assert_array_equal(both, np.minimum(by_residual, 4))


def test_omp_gives_no_atoms_to_zero_signals_or_those_within_the_bound():
    signals, atoms = draw(3)
    signals[0], signals[1] = 0, 0.01
    assert np.diff(omp(signals, atoms, max_residual=1).indptr)[:2].tolist() == [0, 0]
    assert omp(signals[:1], atoms, max_atoms=5).nnz == 0
    assert omp(signals[:0], atoms, max_atoms=5).shape == (0, 50)


def test_omp_adds_nothing_to_an_exact_fit_and_ignores_zero_and_repeated_atoms():
    atoms = np.vstack([np.zeros(4), 2 * np.eye(4), np.eye(4)])
    codes = omp(np.array([[3, 0, -1, 0]]), atoms, max_atoms=99)
    np.testing.assert_array_equal(codes.toarray(), [[0, 1.5, 0, -0.5, 0, 0, 0, 0, 0]])


@pytest.mark.parametrize("scale", [1e-28, 1e25])
def test_omp_follows_the_scale_beyond_float32s_squares(scale):
    signals, atoms = draw(20)
    codes = omp(np.asfortranarray(signals * scale, np.float32), atoms, max_residual=4 * scale**2)
    np.testing.assert_allclose(codes.toarray() / scale, omp(signals, atoms, 4).toarray(), atol=1e-4)


@pytest.mark.parametrize(
    ("signals", "rule", "message"),
    [
        (np.ones((2, 3)), {}, "rule to stop"),
        (np.ones((3, 2)), {"max_atoms": 1}, "one in each row"),
        (np.full((2, 3), np.nan), {"max_atoms": 1}, "finite"),
        (np.ones((2, 3), complex), {"max_atoms": 1}, "real"),
        (np.ones((2, 3)), {"max_residual": -1}, "at least 0"),
    ],
)
def test_omp_explains_bad_input(signals, rule, message):
    with pytest.raises(InputError, match=message):
        omp(signals, np.eye(3), **rule)


@pytest.mark.parametrize("alpha", [0.1, 1.0])
def test_fista_solves_the_lasso(alpha):
    signals, atoms = draw(20)
    codes, residuals = shrink_codes(signals, Dictionary(atoms, float), alpha, tol=1e-7)
    lasso = Lasso(alpha=alpha / 24, fit_intercept=False, tol=1e-12, max_iter=10**5)
    np.testing.assert_allclose(codes.toarray(), lasso.fit(atoms.T, signals.T).coef_, atol=1e-4)
    np.testing.assert_allclose(residuals, ((signals - codes @ atoms) ** 2).sum(axis=1), atol=1e-9)


def test_moments_are_the_damped_normal_equations():
    signals, atoms = draw()
    coding = Coder("omp", 4, None, 0)(signals, Dictionary(atoms, float))
    codes = coding.codes.toarray()
    ridge = 0.5 * (codes**2).sum() / len(atoms)
    second, cross = coding.moments(0.5)
    np.testing.assert_allclose(second, codes.T @ codes + ridge * np.eye(len(atoms)), atol=1e-9)
    np.testing.assert_allclose(cross, codes.T @ signals + ridge * atoms, atol=1e-9)
    assert coding.cost == pytest.approx((coding.errors() ** 2).sum())
