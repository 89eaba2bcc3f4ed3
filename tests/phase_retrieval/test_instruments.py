"""Phase retrieval as an instrument poses it: fixed optics, users' operators, and no truth."""

import numpy as np
import pytest
import tifffile
from scipy.sparse.linalg import LinearOperator
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.algebra.operators import (
    CodedDiffraction,
    Dense,
    FourierPtychography,
    OversampledFourier,
    Shared,
)
from tensorsweep.algebra.operators.checks import distinct_designs
from tensorsweep.algebra.operators.coded_diffraction import draw_masks
from tensorsweep.data.named.packaged import photograph
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Context, Instance
from tensorsweep.problems.phase_retrieval.pictures import pictures
from tensorsweep.problems.phase_retrieval.protocol import PhaseRetrieval
from tensorsweep.problems.phase_retrieval.recorded import Recorded
from tensorsweep.problems.phase_retrieval.scoring import score
from tensorsweep.solvers.phase_retrieval import (
    HIO,
    RWF,
    TSPR,
    TWF,
    WF,
    AltGDMin,
    AltMinLowRaP,
    AltMinPhase,
    AltMinTrunc,
    GerchbergSaxton,
)
from tensorsweep.solvers.published.phase_retrieval import (
    AltGDMinPublished,
    AltMinLowRaPPublished,
    AltMinTruncPublished,
    TSPRPublished,
)
from tensorsweep.sweep.execution.fitting.stopwatch import Stopwatch, reading

PICTURES = photograph("astronaut")[40:200:10, 150:310:10].T / 255
FOOTAGE = np.tensordot(1 + np.random.default_rng(0).random((10, 3)), PICTURES, 1).astype("F")
PUPIL = (np.hypot(*np.mgrid[-4:4, -4:4]) < 3.7).astype(np.float32)
OFFSETS = np.array([(i, j) for i in range(-4, 5, 2) for j in range(-4, 5, 2)])


def fixed_masks(seed, patterns=3):
    masks = draw_masks(np.random.default_rng(seed), (1, patterns, 16, 16))
    return CodedDiffraction(masks.repeat(len(FOOTAGE), axis=0))


def measured(folder, **files):
    for name, values in files.items():
        if isinstance(values, np.ndarray):
            files[name] = folder / f"{name}.npy"
            np.save(files[name], values)
    source = Recorded(**files)
    source.layout(Context())
    return source.instance(Context())


@pytest.mark.parametrize("seed", range(6))
def test_footage_is_recovered_through_masks_that_all_frames_share(seed, error):
    A = fixed_masks(seed)
    fit = TSPR(rank=3, frame_rank=16).fit(A, A.amplitudes(FOOTAGE))
    assert fit.converged_
    assert error(fit, FOOTAGE) < 1e-3


@pytest.mark.parametrize("solver", [AltMinLowRaP(3), AltMinTrunc(), AltGDMin(3)], ids=repr)
def test_the_matrix_solvers_recover_it_too(solver, error):
    A = fixed_masks(1)
    assert solver.fit(A, A.amplitudes(FOOTAGE)).converged_
    assert error(solver, FOOTAGE) < 1e-3


ONE_START = [
    *(kind(tol=2e-3) for kind in (RWF, TWF, WF, AltMinPhase)),
    GerchbergSaxton(init="random", tol=2e-3),
    AltMinLowRaPPublished(2, tol=0.1),
    AltMinTruncPublished(2, tol=0.1),
    AltGDMinPublished(2, max_iter=40, tol=0.1),
    TSPRPublished(2, 12, cg_iter=5, tol=0.1),
]


@pytest.mark.parametrize("solver", ONE_START, ids=repr)
def test_a_local_minimum_is_no_success(solver, error):
    A, frames = fixed_masks(1).frames(slice(4)), FOOTAGE[:4]
    with pytest.warns(ConvergenceWarning, match="local minimum"):
        assert not solver.fit(A, A.amplitudes(frames)).converged_
    assert error(solver, frames) > 0.5


def test_looking_for_a_better_minimum_is_no_part_of_a_solvers_time(monkeypatch):
    A, readings = fixed_masks(1, 12).frames(slice(1)), []

    def look(*_):
        readings.extend([reading(), reading()])
        return ""

    monkeypatch.setattr(RWF, "_local_minimum", look)
    with Stopwatch():
        RWF().fit(A, A.amplitudes(FOOTAGE[:1]))
    assert readings[0][0] == readings[1][0] > 0


def test_a_local_minimum_that_a_guess_led_to_is_no_success(normal):
    A, guess = fixed_masks(1), normal(np.random.default_rng(0), (16, 16), "F")
    with pytest.warns(ConvergenceWarning, match="local minimum"):
        assert not TSPR(1, 16).fit(A, A.amplitudes(FOOTAGE), initial=guess).converged_


@pytest.mark.parametrize("solver", [*ONE_START, HIO(), AltGDMin(1)], ids=repr)
def test_the_misfit_that_noise_or_a_low_rank_leaves_is_no_local_minimum(solver, error):
    A, frames = fixed_masks(1, 12).frames(slice(4)), FOOTAGE[:4]
    y = A.amplitudes(frames)
    y = abs(y + 0.3 * y.mean() * np.random.default_rng(0).standard_normal(y.shape, "f"))
    assert solver.fit(A, y).converged_
    assert solver.trace_[-1] > 0.03
    assert error(solver, frames) < 0.35


@pytest.mark.parametrize("measurement", ["complex", "cdp"])
def test_frames_that_a_flat_start_does_not_resemble_are_recovered_too(draw, error, measurement):
    A, y, truth = draw(measurement=measurement, ratio=3, shared=True, complex_signal=True)
    assert distinct_designs(A) == 1
    assert distinct_designs(draw(measurement=measurement)[0]) == len(y)
    assert error(TSPR(rank=2, frame_rank=(8, 7)).fit(A, y), truth) < 1e-3


@pytest.mark.parametrize(
    ("solver", "A", "reason"),
    [
        (TSPR(rank=1, frame_rank=4, tol=0.05), OversampledFourier(FOOTAGE.shape), "180°"),
        (AltMinLowRaP(rank=1, restarts=0), fixed_masks(0, 1), "the same 256"),
        (
            RWF(tol=0.01),
            Dense(np.random.default_rng(0).normal(size=(10, 99, 16, 16))),
            "real unknowns",
        ),
    ],
)
def test_what_the_measurements_cannot_determine_is_no_success(solver, A, reason):
    with pytest.warns(ConvergenceWarning, match=reason):
        assert not solver.fit(A, A.amplitudes(FOOTAGE)).converged_


def test_starts_that_disagree_are_no_success(draw, error):
    A, y, truth = draw(1, measurement="complex", ratio=1.5, shared=True, complex_signal=True)
    with pytest.warns(ConvergenceWarning, match="different signals"):
        fit = TSPR(rank=2, frame_rank=(8, 7), tol=0.01).fit(A, y)
    assert error(fit, truth) > 0.5
    assert not fit.converged_


def test_the_new_operators_match_their_definitions(normal):
    rng = np.random.default_rng(0)
    x, M = normal(rng, (2, 16, 17), "D"), normal(rng, (40, 16 * 17), "D")
    wrapped = LinearOperator(M.shape, M.dot, M.conj().T.dot, dtype=M.dtype)
    spectra = np.fft.fftshift(np.fft.fft2(x, norm="ortho"), axes=(1, 2))
    windows = np.stack([spectra[:, 4 + i : 12 + i, 4 + j : 12 + j] for i, j in OFFSETS], axis=1)
    pupil = PUPIL * normal(rng, (8, 8), "D")
    images = np.fft.ifft2(np.fft.ifftshift(windows * pupil, axes=(2, 3)), norm="ortho")
    for A, expected in [
        (Shared(wrapped, x.shape), x.reshape(2, -1) @ M.T),
        (OversampledFourier(x.shape), np.fft.fft2(x, (32, 34))),
        (FourierPtychography(pupil, OFFSETS, x.shape), images),
    ]:
        np.testing.assert_allclose(A.forward(x), expected.reshape(2, -1), atol=1e-9)
        v = normal(rng, A.shape[:2], "D")
        assert np.vdot(A.forward(x), v) == pytest.approx(np.vdot(x, A.adjoint(v)))
        one = A.frames(slice(1, 2))
        assert one.gains() == pytest.approx(np.mean(abs(np.asarray(one)) ** 2), rel=0.1)
    with pytest.raises(InputError, match="leaves the spectrum"):
        FourierPtychography(PUPIL, 3 * OFFSETS, x.shape)
    with pytest.raises(InputError, match="Shared"):
        TSPR().fit(wrapped, np.ones((2, 40)))


@pytest.mark.parametrize(
    ("method", "slip", "message"),
    [
        ("adjoint", lambda v: v / 256, "0.003906.* its scale"),
        ("adjoint", np.conj, "conjugates"),
        ("adjoint", np.ravel, "shape"),
        ("gains", lambda v: 256 * v, "gains gives 256"),
    ],
)
def test_a_users_operator_is_tested_before_the_fit(method, slip, message):
    def wrong(self, *arguments):
        return slip(getattr(CodedDiffraction, method)(self, *arguments))

    A = type("Mine", (CodedDiffraction,), {method: wrong})(fixed_masks(0).masks)
    with pytest.raises(InputError, match=message):
        TSPR().fit(A, A.amplitudes(FOOTAGE))


@pytest.mark.parametrize("kind", [TSPR, AltMinLowRaP])
def test_the_curve_of_a_fit_with_auto_ranks_has_its_search(draw, kind):
    A, y, _ = draw()
    fit = kind().fit(A, y)
    seconds, losses = fit.history_.T
    assert losses[0] > 1e-2 > 1e-8 > losses[-1]
    assert (np.diff(seconds, prepend=0) > 0).all()
    np.testing.assert_array_equal(fit.trace_, losses)
    assert fit.n_iter_ == len(losses)


def test_an_initial_guess_is_used(draw, error, tmp_path):
    A, y, truth = draw()
    fit = TSPR(rank=2, frame_rank=(3, 4)).fit(A, 7 * y, initial=7 * truth)
    assert fit.trace_[0] < 1e-9
    drawn = measured(tmp_path, amplitudes=y, operator=A.array, initial=truth)
    assert error(PhaseRetrieval().fit(TSPR(), drawn.train), truth) < 1e-3
    with pytest.raises(InfeasibleError, match="no initial guess"):
        PhaseRetrieval().fit(RWF(), drawn.train)


def test_photons_give_poisson_counts(draw):
    exact, noisy = (draw(photons=photons)[1] ** 2 for photons in (None, 50))
    counts, means = noisy * 50 / exact.mean(), exact * 50 / exact.mean()
    np.testing.assert_allclose(counts, counts.round(), atol=1e-2)
    assert np.mean((counts - means) ** 2) == pytest.approx(50, rel=0.15)


def test_a_cameras_patterns_are_scored_on_measurements_that_the_solver_never_sees(tmp_path, error):
    A = fixed_masks(0, 4)
    patterns = np.fft.fftshift(A.amplitudes(FOOTAGE).reshape(A.masks.shape) ** 2, axes=(2, 3))
    drawn = measured(tmp_path, intensities=patterns, masks=A.masks[0], centred=True)
    assert not set(drawn.train[0].kept) & set(drawn.truth.operator.kept)
    fit = PhaseRetrieval().fit(TSPR(rank=3, frame_rank=16), drawn.train)
    assert error(fit, FOOTAGE) < 1e-3
    assert score(fit, drawn).metrics["test_misfit"] < 1e-3
    assert list(score(fit, Instance(drawn.train)).metrics) == ["train_misfit"]
    with pytest.raises(InputError, match="frames first"):
        measured(tmp_path, intensities=patterns.swapaxes(0, 1), masks=A.masks[0], centred=True)


def test_a_ptychography_stack_is_reconstructed_and_shown(tmp_path):
    specimen = ((0.5 + PICTURES[0]) * np.exp(1j * PICTURES[2].T))[None].astype("F")
    y = FourierPtychography(PUPIL, OFFSETS, specimen.shape).amplitudes(specimen)
    tifffile.imwrite(tmp_path / "stack.tif", y.reshape(-1, 8, 8) ** 2)
    files = {"intensities": tmp_path / "stack.tif", "pupil": PUPIL, "offsets": OFFSETS}
    drawn = measured(tmp_path, **files, size=(16, 16))
    found = score(PhaseRetrieval().fit(TSPR(rank=1, frame_rank=16), drawn.train), drawn)
    assert found.metrics["test_misfit"] < 0.01
    modulus, _ = pictures({"tspr": found.estimate()})
    ((caption, image),) = modulus.panels
    assert caption == "tspr"
    assert np.corrcoef(image.ravel(), abs(specimen).ravel())[0, 1] > 0.9
