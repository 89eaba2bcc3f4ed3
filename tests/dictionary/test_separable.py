from functools import reduce

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

from tensorsweep.algebra.decompositions import cp_to_tensor
from tensorsweep.algebra.separable import (
    fold_back,
    kronecker_sum,
    overcomplete_dct,
    rearrange,
)
from tensorsweep.solvers.coding.atoms import Dictionary

modes = st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=1, max_size=4)


@given(modes, st.integers(1, 3))
def test_rearranging_a_sum_of_kronecker_products_gives_a_cp_tensor(sizes, rank):
    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((rank, *size)) for size in sizes]
    dense = sum(reduce(np.kron, [factor[r] for factor in factors]) for r in range(rank))
    grid, shape = zip(*sizes, strict=True)
    tensor = rearrange(dense, grid, shape)
    np.testing.assert_allclose(kronecker_sum(factors), dense)
    np.testing.assert_allclose(tensor, cp_to_tensor([f.reshape(rank, -1).T for f in factors]))
    np.testing.assert_array_equal(fold_back(tensor, grid, shape), dense)


def test_products_through_the_factors_equal_the_dense_ones():
    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((1, p, m)) for p, m in ((9, 7), (8, 5), (4, 3))]
    dictionary = Dictionary.from_factors(factors, float)
    signals, codes = rng.standard_normal((6, 105)), rng.standard_normal((6, 288))
    assert dictionary._halves is not None
    np.testing.assert_allclose(dictionary.correlate(signals), signals @ dictionary.atoms.T)
    np.testing.assert_allclose(dictionary.combine(codes), codes @ dictionary.atoms)


def test_the_complete_dct_is_scipys():
    expected = dct(np.eye(6), norm="ortho", axis=0)
    np.testing.assert_allclose(overcomplete_dct(6, 6), expected, atol=1e-12)
