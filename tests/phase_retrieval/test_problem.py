from inspect import signature
from types import SimpleNamespace

import numpy as np
import pytest

from tensorsweep.algebra.tensor import unfold
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Context, Instance
from tensorsweep.problems.phase_retrieval import PROBLEM
from tensorsweep.problems.phase_retrieval.footage import File, Mnist
from tensorsweep.problems.phase_retrieval.pictures import pictures
from tensorsweep.problems.phase_retrieval.protocol import PhaseRetrieval
from tensorsweep.problems.phase_retrieval.scoring import errors, floors, score
from tensorsweep.problems.phase_retrieval.synthetic import Synthetic
from tensorsweep.problems.registry import resolve
from tensorsweep.solvers.phase_retrieval import RWF, TSPR


def test_no_solver_shares_a_parameter_name_with_a_source():
    fields = {name for source in PROBLEM.sources.values() for name in resolve(source).model_fields}
    for solver in PROBLEM.solvers.values():
        assert not fields & set(signature(resolve(solver)).parameters)


def test_synthetic_frames_have_their_ranks_and_unit_norm(draw):
    _, _, truth = draw(background=2)
    assert [np.linalg.matrix_rank(unfold(truth, k), tol=1e-5) for k in range(3)] == [2, 3, 4]
    np.testing.assert_allclose(np.linalg.norm(truth, axis=(1, 2)), 1, rtol=1e-6)


def test_measurements_are_nested_along_ratio(measurement, draw):
    (_, few, truth), (_, many, same) = (
        draw(measurement=measurement, ratio=ratio, noise=0.1) for ratio in (1, 3)
    )
    np.testing.assert_array_equal(truth, same)
    np.testing.assert_allclose(few, many[:, :56], atol=1e-5)


def test_noise_is_inside_the_modulus(measurement, draw):
    _, y, _ = draw(measurement=measurement, ratio=20, noise=2)
    assert y.min() >= 0
    assert np.mean(y**2) == pytest.approx(1 + 2**2, rel=0.03)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"measurement": "cdp", "ratio": 1.5}, "whole number"),
        ({"ratio": 1e-4}, "no measurement"),
        ({"complex_signal": True}, "conjugates"),
        ({"true_rank": 31}, "true_rank 31"),
        ({"true_rank": 5, "true_frame_rank": 2}, "product"),
    ],
)
def test_impossible_grid_points_say_why(fields, message):
    with pytest.raises(InfeasibleError, match=message):
        Synthetic(**fields).layout(Context())


def test_errors_ignore_each_frames_phase_and_nothing_else(draw):
    _, _, truth = draw()
    turned = truth * np.exp(1j * np.arange(20))[:, None, None]
    assert errors(turned, truth)["mat_dist"] < 1e-12
    expected = {"rel_error": 0.5, "mat_dist": 0.5 * np.sqrt(20)}
    assert errors(1.5 * turned, truth) == pytest.approx(expected)
    assert errors(0 * truth, truth)["rel_error"] == pytest.approx(1)


def test_the_floor_of_a_matrix_model_is_the_tail_of_the_spectrum():
    truth = np.random.default_rng(0).standard_normal((9, 4, 5))
    spectrum = np.linalg.svd(unfold(truth, 0), compute_uv=False)
    for rank in (1, 3):
        tail = np.linalg.norm(spectrum[rank:])
        assert floors(truth, (rank, 4, 5))["mat_dist_floor"] == pytest.approx(tail)


def test_only_a_low_rank_fit_has_a_floor_and_it_lies_above_it(draw):
    A, y, truth = draw(ratio=6)
    instance = Instance((A, y), truth)
    metrics = score(TSPR(2, 2).fit(A, y), instance).metrics
    assert set(metrics) == set(PROBLEM.metrics) - {"test_misfit", "train_misfit"}
    assert 0.1 < metrics["rel_error_floor"] <= metrics["rel_error"]
    assert set(score(RWF().fit(A, y), instance).metrics) == {"rel_error", "mat_dist"}


def test_folds_hold_out_each_measurement_once_and_prefer_the_true_rank(measurement, draw):
    A, y, _ = draw(measurement=measurement, noise=0.1)
    protocol = PhaseRetrieval()
    folds = list(protocol.folds((A, y), 3, np.random.default_rng(0)))
    assert sorted(np.concatenate([held.kept for _, (held, _) in folds])) == list(range(y.shape[1]))
    train, held = folds[0]
    assert not set(train[0].kept) & set(held[0].kept)
    losses = [protocol.loss(protocol.fit(TSPR(rank, (3, 4)), train), held) for rank in (1, 2, 8)]
    assert np.argmin(losses) == 1


@pytest.mark.parametrize(("complex_signal", "count"), [(False, 1), (True, 2)])
def test_pictures_show_aligned_frames_after_the_truth(complex_signal, count, draw):
    A, y, truth = draw(measurement="cdp", complex_signal=complex_signal)
    fit = SimpleNamespace(signal_=truth * np.exp(1j * np.arange(20))[:, None, None])
    shown = pictures({"mine": score(fit, Instance((A, y), truth)).estimate()})
    assert len(shown) == count
    for picture in shown:
        (first, expected), (second, estimate) = picture.panels
        assert (first, second, len(picture.frames)) == ("Truth", "mine", 20)
        np.testing.assert_allclose(estimate, expected, atol=1e-4)


def test_a_solver_without_a_signal_of_the_right_shape_is_told(draw):
    A, y, truth = draw()
    with pytest.raises(InputError, match="signal_"):
        score(SimpleNamespace(signal_=truth[0]), Instance((A, y), truth))


def test_a_file_is_cut_resized_and_normalised(tmp_path):
    frames = np.random.default_rng(0).random((6, 10, 12))
    frames[1] = 0
    np.save(tmp_path / "clip.npy", frames)
    source = File(frames=tmp_path / "clip.npy", size=(5, 6), n_frames=4)
    layout = source.layout(Context())
    assert (layout.shape, layout.notes[1:]) == ((4, 5, 6), ("1 of the 4 frames are blank.",))
    norms = np.linalg.norm(source.instance(Context()).truth, axis=(1, 2))
    np.testing.assert_allclose(norms, [1, 0, 1, 1], rtol=1e-6)
    raw = File(frames=tmp_path / "clip.npy", normalize=False).instance(Context())
    np.testing.assert_allclose(raw.truth, frames, rtol=1e-6)


def test_mnist_has_only_so_many_of_a_digit():
    with pytest.raises(InfeasibleError, match="500"):
        Mnist(n_frames=501).layout(Context())


@pytest.mark.parametrize("ranks", [2, [2], (2, 3)])
def test_a_solvers_ranks_must_name_all_three_modes(ranks, draw):
    A, y, truth = draw()
    with pytest.raises(InputError, match=r"\(r, rows, cols\)"):
        score(SimpleNamespace(signal_=truth, ranks_=ranks), Instance((A, y), truth))


def test_the_notes_show_which_axis_was_taken_for_the_frames(tmp_path):
    np.save(tmp_path / "clip.npy", np.ones((6, 8, 30)))
    notes = File(frames=tmp_path / "clip.npy").layout(Context()).notes
    assert notes == ("clip.npy gives 6 frames of 8 × 30.",)
