import numpy as np
import pytest
import tensorly as tl
from hypothesis import given
from hypothesis import strategies as st

from tensorsweep.algebra.decompositions import (
    cp_als,
    cp_to_tensor,
    hosvd,
    khatri_rao,
    leading_subspace,
)
from tensorsweep.algebra.tensor import multi_mode_dot, unfold

shapes = st.lists(st.integers(1, 6), min_size=1, max_size=4)
dtypes = st.sampled_from([np.float32, np.float64, np.complex64, np.complex128])


def draw(rng, shape, dtype=np.float64):
    values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return (values if np.issubdtype(dtype, np.complexfloating) else values.real).astype(dtype)


@pytest.mark.parametrize("shape", [(5, 9), (9, 5)])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_leading_subspace_holds_the_singular_vectors_in_order(shape, dtype):
    matrix = draw(np.random.default_rng(0), shape, dtype)
    overlap = leading_subspace(matrix, 3).conj().T @ np.linalg.svd(matrix)[0][:, :3]
    np.testing.assert_allclose(abs(overlap), np.eye(3), atol=1e-9)


@given(shapes, dtypes, st.integers(1, 4))
def test_hosvd_has_orthonormal_factors_and_meets_its_error_bound(shape, dtype, rank):
    tensor = draw(np.random.default_rng(1), shape, dtype)
    ranks = [min(rank, size) for size in shape]
    core, factors = hosvd(tensor, ranks)
    assert core.shape == tuple(ranks) and core.dtype == dtype
    for factor in factors:
        np.testing.assert_allclose(factor.conj().T @ factor, np.eye(factor.shape[1]), atol=1e-5)
    spectra = [np.linalg.svd(unfold(tensor, k), compute_uv=False) for k in range(len(shape))]
    bound = sum((values[rank:] ** 2).sum() for values in spectra)
    assert np.linalg.norm(multi_mode_dot(core, factors) - tensor) ** 2 <= bound * 1.001 + 1e-6


def test_khatri_rao_and_cp_to_tensor_agree_with_tensorly():
    rng = np.random.default_rng(2)
    factors = [draw(rng, (size, 3)) for size in (4, 2, 5, 3)]
    np.testing.assert_allclose(khatri_rao(factors), tl.tenalg.khatri_rao(factors))
    np.testing.assert_allclose(cp_to_tensor(factors), tl.cp_to_tensor((None, factors)))


@pytest.mark.parametrize("shape", [(7,), (6, 5), (6, 7, 8), (5, 4, 6, 2)])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_cp_als_recovers_a_low_rank_tensor_and_continues_from_a_start(shape, dtype):
    rng = np.random.default_rng(3)
    tensor = cp_to_tensor([draw(rng, (size, 3), dtype) for size in shape])
    factors = cp_als(tensor, 3, sweeps=2000, tol=1e-14)
    np.testing.assert_allclose(cp_to_tensor(factors), tensor, atol=1e-4)
    np.testing.assert_allclose(cp_to_tensor(cp_als(tensor, 3, factors, 1)), tensor, atol=1e-4)


@given(shapes, dtypes, st.integers(1, 7), st.sampled_from([0, 1]))
def test_cp_als_is_never_worse_than_zero_at_any_rank(shape, dtype, rank, scale):
    tensor = scale * draw(np.random.default_rng(4), shape, dtype)
    fit = cp_to_tensor(cp_als(tensor, rank))
    assert fit.dtype == dtype
    assert np.linalg.norm(fit - tensor) <= np.linalg.norm(tensor)
