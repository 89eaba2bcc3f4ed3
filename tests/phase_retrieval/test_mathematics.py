import numpy as np
import pytest

from tensorsweep.algebra.operators.base import phase
from tensorsweep.algebra.operators.dense import Dense
from tensorsweep.algebra.tucker_manifold import TuckerTensor, dimension
from tensorsweep.solvers.phase_retrieval.correction.patch_prior import _tiled, denoise
from tensorsweep.solvers.phase_retrieval.least_squares import along_frames, least_squares
from tensorsweep.solvers.phase_retrieval.measurements import check_measurements
from tensorsweep.solvers.phase_retrieval.spectral import lanczos

pytestmark = pytest.mark.parametrize("dtype", [np.float64, np.complex128])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_gradient_matches_finite_differences(dtype, rng, normal):
    data, _ = check_measurements(normal(rng, (3, 20, 2, 4), dtype), rng.random((3, 20)))
    x, step = normal(rng, (2, 3, 2, 4), dtype)
    slope = (data.losses(x + 1e-6 * step) - data.losses(x - 1e-6 * step)).mean() / 2e-6
    expected = 2 * np.vdot(data.evaluate(x).gradient, step).real / data.energy
    assert slope == pytest.approx(expected, rel=1e-6)


def test_the_tangent_projection_is_orthogonal_and_has_the_manifolds_dimension(dtype, rng, normal):
    shape, ranks = (5, 4, 6), (2, 3, 4)
    point = TuckerTensor.nearest(normal(rng, shape, dtype), ranks)
    matrix = np.array([point.tangent(e.reshape(shape)).ravel() for e in np.eye(120, dtype=dtype)])
    np.testing.assert_allclose(matrix @ matrix.conj().T, matrix, atol=1e-12)
    assert np.trace(matrix).real == pytest.approx(dimension(shape, ranks))


def test_the_retraction_follows_a_tangent_to_first_order(dtype, rng, normal):
    start, step = normal(rng, (2, 5, 4, 6), dtype)
    point = TuckerTensor.nearest(start, (2, 3, 4))
    moved = point.full + 1e-5 * point.tangent(step)
    np.testing.assert_allclose(point.retract(moved).full, moved, atol=1e-8)


@pytest.mark.parametrize("width", [1, 3])
def test_lanczos_finds_the_largest_algebraic_eigenvalues(dtype, width, rng, normal):
    vectors = np.linalg.qr(normal(rng, (40, 40), dtype))[0]
    matrix = vectors * np.r_[4, 3, 2, rng.random(36), -50] @ vectors.conj().T
    found = lanczos(lambda rows: rows @ matrix.T, normal(rng, (2, width, 40), dtype), 12)
    for rows in found:
        np.testing.assert_allclose(abs(rows.conj() @ vectors[:, :width]), np.eye(width), atol=1e-3)


def test_least_squares_agrees_with_the_kronecker_form(dtype, rng, normal):
    vectors, b = normal(rng, (6, 15, 2, 3), dtype), normal(rng, (6, 2), dtype)
    data, _ = check_measurements(vectors, rng.random((6, 15)))
    target = data.y * phase(normal(rng, (6, 15), dtype))
    design = np.einsum("kj,kin->kijn", b, vectors.conj().reshape(6, 15, 6)).reshape(90, 12)
    expected = b @ np.linalg.lstsq(design, target.ravel())[0].reshape(2, 6)
    x, z = np.zeros((6, 2, 3), dtype), np.zeros_like(target)
    for _ in range(8):
        x, z = least_squares(data, x, z, target, along_frames(np.linalg.qr(b)[0]), 50)
    np.testing.assert_allclose(x.reshape(6, 6), expected, atol=1e-7)
    np.testing.assert_allclose(z, Dense(vectors).forward(x), atol=1e-12)


@pytest.mark.parametrize(("size", "offset"), [(2, 0), (3, 1), (6, 0)])
def test_the_degrees_of_freedom_are_the_divergence(dtype, size, offset, rng, normal):
    signal = np.tensordot(normal(rng, (7, 2), dtype), normal(rng, (2, 4, 5), dtype), 1)
    noisy = 2 * signal + normal(rng, (7, 4, 5), dtype)
    estimate, freedom = _tiled(noisy, size, offset)
    turns = [1, 1j] if dtype is np.complex128 else [1]
    divergence = np.zeros(7)
    for index in np.ndindex(noisy.shape):
        for turn in turns:
            moved = noisy.copy()
            moved[index] += 1e-6 * turn
            change = _tiled(moved, size, offset)[0][index] - estimate[index]
            divergence[index[0]] += (change / turn).real / 1e-6 / len(turns)
    np.testing.assert_allclose(freedom, divergence, rtol=1e-3)


def test_the_denoiser_removes_noise_whatever_the_frames_phases(dtype, rng, normal):
    signal = 3 * np.tensordot(rng.standard_normal((30, 2)), rng.standard_normal((2, 14, 9)), 1)
    noise = normal(rng, signal.shape, dtype)
    noisy, turns = signal + noise / noise.std(), phase(normal(rng, (30, 1, 1), dtype))
    estimate, _ = denoise(noisy)
    assert np.mean(abs(estimate - signal) ** 2) < 0.15
    np.testing.assert_allclose(denoise(turns * noisy)[0], turns * estimate, atol=1e-6)
