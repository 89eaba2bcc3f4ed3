"""Gerchberg–Saxton, hybrid input-output, Wirtinger flow, AltMinPhase and PhaseLift."""

import numpy as np
import pytest

from tensorsweep.algebra.operators import CodedDiffraction
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.phase_retrieval import HIO, WF, AltMinPhase, GerchbergSaxton, PhaseLift

each = pytest.mark.parametrize("kind", [GerchbergSaxton, HIO, WF, AltMinPhase, PhaseLift])
SMALL = {"shape": (3, 4, 4), "true_rank": 3, "true_frame_rank": None, "ratio": 10}


@each
def test_unrelated_frames_are_recovered(kind, measurement, draw, error):
    A, _, truth = draw(measurement=measurement, complex_signal=measurement != "real", **SMALL)
    if measurement == "real":  # Signs leave deeper local minima than phases, so use pictures.
        truth = np.abs(truth)
    solver = kind().fit(A, A.amplitudes(truth))
    assert error(solver, truth) < 1e-4
    assert solver.converged_ and len(solver.trace_) == solver.n_iter_


@each
def test_constraints_allow_fewer_measurements_than_pixels(kind, normal, error):
    rng, truth = np.random.default_rng(0), np.zeros((2, 10, 10))
    truth[:, 2:5, 4:7] = rng.random((2, 3, 3))
    A = normal(rng, (2, 80, 10, 10), np.complex128)
    y = np.abs(np.einsum("kmij,kij->km", A.conj(), truth))
    for support in ([2, 5, 4, 7], truth[0] > 0):
        solver = kind(support=support, real=True).fit(A, y)
        assert error(solver, truth) < 1e-4
        assert not solver.signal_.imag.any() and not solver.signal_[truth == 0].any()


@each
@pytest.mark.parametrize("gain", [1e-12, 1e12])
def test_scale_and_blank_frames_do_no_harm(kind, gain, draw, error):
    A, _, truth = draw(measurement="complex", **SMALL)
    truth = truth * np.float32([0, 0.01, 1])[:, None, None]
    solver = kind().fit(np.asarray(A) * np.float32(gain), A.amplitudes(truth))
    assert error(solver, truth / gain) < 1e-4


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("kind", "beta"), [(GerchbergSaxton, None), (HIO, 0.9)])
def test_on_a_fourier_transform_they_are_fienups_loops(kind, beta):
    truth, inside = np.zeros((2, 12, 12))
    truth[:5, :4], inside[:5, :4] = np.random.default_rng(0).random((5, 4)) ** 4, 1
    # A fixed random phase keeps the flat start's transform away from zero, where it has no phase.
    mask = np.exp(2j * np.random.default_rng(1).random((12, 12)))
    y = np.abs(np.fft.fft2(mask * truth))
    g, estimates = inside * np.linalg.norm(truth) / np.linalg.norm(inside), []
    for _ in range(8):
        output = np.fft.ifft2(y * np.exp(1j * np.angle(np.fft.fft2(mask * g)))) / mask
        allowed = output.real * (inside > 0) * (output.real >= 0)
        g = allowed + (g - beta * output - (g - beta * output).real * (allowed > 0) if beta else 0)
        estimates.append(allowed)
    best = min(estimates, key=lambda x: np.sum((np.abs(np.fft.fft2(mask * x)) - y) ** 2))
    solver = kind(support=inside, nonnegative=True, max_iter=8)
    solver.fit(CodedDiffraction(mask[None, None]), y.reshape(1, -1))
    np.testing.assert_allclose(solver.signal_[0], best, atol=1e-9)


@pytest.mark.parametrize(
    ("solver", "kind", "message"),
    [
        (PhaseLift(), InfeasibleError, "256 pixels"),
        (HIO(support=[0, 30, 0, 5]), InputError, "box"),
        (HIO(support=[3, 3, 0, 5]), InputError, "at least one pixel"),
        (WF(support=np.ones((5, 5))), InputError, r"\(20, 20\)"),
        (GerchbergSaxton(init="spectral"), InputError, "flat, random"),
        (HIO(beta=0), InputError, "beta"),
    ],
)
def test_bad_parameters_are_named_without_data(solver, kind, message):
    with pytest.raises(kind, match=message):
        solver.check_shape((2, 20, 20))
