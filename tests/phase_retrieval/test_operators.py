import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensorsweep.algebra.operators.base import Subset, phase
from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction, draw_masks
from tensorsweep.algebra.operators.dense import Dense, draw_gaussian
from tensorsweep.errors import InputError

KINDS = ["real", "complex", "cdp", "float64", "complex128", "integers", "fortran", "subset"]
shapes = st.tuples(st.integers(1, 3), st.integers(1, 11), st.integers(1, 5), st.integers(1, 5))


def build(kind, shape, rng):
    """An operator, and its sampling vectors built independently of it."""
    if kind in ("cdp", "subset"):
        masks = draw_masks(rng, shape)
        dft = np.kron(np.fft.fft(np.eye(shape[2])), np.fft.fft(np.eye(shape[3])))
        vectors = (dft * masks.reshape(*shape[:2], 1, -1)).conj().reshape(shape[0], -1, *shape[2:])
        if kind == "cdp":
            return CodedDiffraction(masks), vectors
        kept = np.arange(0, vectors.shape[1], 2)
        return Subset(CodedDiffraction(masks), kept), vectors[:, kept]
    array = draw_gaussian(rng, shape, kind.startswith("complex"))
    if kind == "integers":
        array = np.sign(array).astype(np.int8)
    elif kind == "fortran":
        array = np.asfortranarray(array)
    elif kind in ("float64", "complex128"):
        array = array.astype(kind)
    array.flags.writeable = False
    return Dense(array), array


@pytest.mark.parametrize("kind", KINDS)
@given(shape=shapes, seed=st.integers(0, 99))
def test_every_product_agrees_with_the_sampling_vectors(kind, shape, seed, normal):
    rng = np.random.default_rng(seed)
    operator, vectors = build(kind, shape, rng)
    x = normal(rng, (shape[0], *shape[2:]), operator.dtype)
    v = normal(rng, operator.shape[:2], operator.dtype)
    basis = normal(rng, (1 + seed % 5, *shape[2:]), operator.dtype)
    weight, target = rng.random((2, *v.shape), np.float32)

    def close(ours, expected):
        np.testing.assert_allclose(ours, expected, atol=2e-4 * (1 + np.abs(expected).max()))

    z = np.einsum("kirc,krc->ki", vectors.conj(), x)
    close(operator.forward(x), z)
    close(np.vdot(operator.adjoint(v), x), np.vdot(v, operator.forward(x)))
    close(np.asarray(operator), vectors)
    close(operator.gains(), np.mean(np.abs(vectors) ** 2, axis=(1, 2, 3)))
    close(operator.frames(slice(-1, None)).forward(x[-1:]), z[-1:])
    fused, product = operator.forward_adjoint(x, weight, target)
    close(fused, z)
    close(product, np.einsum("ki,kirc->krc", weight * z - target * phase(z), vectors))
    shared = np.einsum("kirc,jrc->kji", vectors.conj(), basis)
    close(operator.forward_shared(basis), shared)
    expected = np.einsum("kji,ki,kirc->jrc", shared, weight, vectors)
    close(operator.normal_shared(basis, weight), expected)


@pytest.mark.parametrize("kind", ["real", "complex", "cdp"])
def test_the_phase_of_zero_is_one(kind):
    operator, _ = build(kind, (2, 5, 3, 2), np.random.default_rng(0))
    ones = np.ones(operator.shape[:2], np.float32)
    _, product = operator.forward_adjoint(np.zeros((2, 3, 2), operator.dtype), ones, ones)
    np.testing.assert_allclose(product, -operator.adjoint(ones), atol=1e-4)


@pytest.mark.parametrize("is_complex", [False, True])
def test_gaussian_draws_have_unit_variance_and_are_nested(is_complex):
    short, long = (
        draw_gaussian(np.random.default_rng(0), (3, m, 9, 9), is_complex) for m in (7, 200)
    )
    np.testing.assert_array_equal(short, long[:, :7])
    assert np.mean(np.abs(long) ** 2) == pytest.approx(1, abs=0.02)
    assert abs(np.mean(long**2)) == pytest.approx(0 if is_complex else 1, abs=0.02)
    assert abs(np.mean(long[0] * long[1])) < 0.03


def test_masks_are_uniform_on_four_phases_and_nested():
    one, three = (draw_masks(np.random.default_rng(0), (9, count, 15, 15)) for count in (1, 3))
    np.testing.assert_array_equal(one, three[:, :1])
    values, counts = np.unique(three, return_counts=True)
    assert set(values) == {1, -1, 1j, -1j}
    np.testing.assert_allclose(counts / three.size, 0.25, atol=0.02)


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_dense_array_is_never_copied(is_complex):
    array = draw_gaussian(np.random.default_rng(0), (4, 900, 20, 20), is_complex)[:, :800]
    x, weight = np.ones((4, 20, 20)), np.ones((4, 800))
    Dense(array).forward_adjoint(x, weight, weight)
    tracemalloc.start()
    operator = Dense(array)
    operator.gains(), operator.forward(x), operator.adjoint(weight), operator.forward_shared(x)
    operator.forward_adjoint(x, weight, weight), operator.normal_shared(x, weight)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * array.nbytes


@pytest.mark.parametrize("kind", [Dense, CodedDiffraction])
def test_an_array_of_the_wrong_order_is_refused(kind):
    with pytest.raises(InputError, match="rows, cols"):
        kind(np.ones((3, 4, 5)))
