import numpy as np
import pytest

from tensorsweep.algebra.tucker_manifold import dimension
from tensorsweep.problems.api import Context
from tensorsweep.problems.phase_retrieval.footage import Mnist
from tensorsweep.solvers.phase_retrieval import TSPR, AltGDMin, AltMinLowRaP


@pytest.fixture(scope="module")
def moving_spot():
    """A clip of no exact rank: a spot that crosses a textured background."""
    rows, cols = np.ogrid[:14, :18]
    times = np.linspace(0, 1, 30)[:, None, None]
    spot = np.exp(-((rows - 3 - 8 * times) ** 2 + (cols - 2 - 14 * times) ** 2) / 6)
    return (1 + 0.5 * np.sin(rows / 2) * np.cos(cols / 3) + 1.5 * spot).astype(np.float32)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_auto_finds_all_three_true_ranks(noise, measurement, draw):
    A, y, _ = draw(shape=(24, 10, 9), measurement=measurement, noise=noise, ratio=3)
    assert TSPR().fit(A, y).chosen_ == {"rank": 2, "frame_rank": (3, 4)}
    assert AltGDMin().fit(A, y).chosen_ == {"rank": 2}


def test_auto_keeps_the_ranks_that_are_given(draw):
    A, y, _ = draw(noise=0.02)
    across, within = TSPR(frame_rank=(4, 5)).fit(A, y), TSPR(rank=3).fit(A, y)
    assert (across.chosen_, across.ranks_) == ({"rank": 2}, (2, 4, 5))
    assert (list(within.chosen_), within.ranks_[0]) == (["frame_rank"], 3)


@pytest.mark.parametrize("ratio", [0.5, 3])
def test_auto_picks_a_small_model_for_amplitudes_unrelated_to_the_operator(ratio, draw):
    shape, tucker, matrix = (24, 10, 9), [], []
    for seed in range(5):
        A, y, _ = draw(seed, shape=shape, ratio=ratio)
        y = np.random.default_rng(seed).permuted(y, axis=1)
        tucker.append(dimension(shape, TSPR().fit(A, y).ranks_))
        matrix.append(AltGDMin().fit(A, y).chosen_["rank"])
    assert max(tucker) < 0.1 * np.prod(shape)
    assert np.median(matrix) == 1


def test_auto_is_near_the_best_fixed_rank(moving_spot, draw, error):
    A, _, _ = draw(shape=moving_spot.shape, ratio=0.5)
    y = A.amplitudes(moving_spot)
    fixed = [TSPR(rank, size).fit(A, y) for rank in (3, 6, 10, 14) for size in (4, 8, 12)]
    best = min(error(fit, moving_spot) for fit in fixed)
    assert error(TSPR().fit(A, y), moving_spot) < 1.1 * best


@pytest.mark.parametrize(("correction", "ratio"), [("rwf", 4), ("bayes", 1)])
def test_a_correction_passes_the_model(correction, ratio, measurement, moving_spot, draw, error):
    A, _, _ = draw(shape=moving_spot.shape, measurement=measurement, ratio=ratio)
    y = A.amplitudes(moving_spot)
    plain = error(TSPR(2, 3).fit(A, y), moving_spot)
    assert error(TSPR(2, 3, correction=correction).fit(A, y), moving_spot) < 0.3 * plain


def test_bayes_improves_on_auto_ranks(error):
    instance = Mnist(ratio=0.5, n_frames=20).instance(Context())
    plain = error(TSPR().fit(*instance.train), instance.truth)
    assert error(TSPR(correction="bayes").fit(*instance.train), instance.truth) < 0.8 * plain


@pytest.mark.parametrize("noise", [0, 0.1])
def test_bayes_leaves_a_true_model_no_worse(noise, measurement, draw, error):
    A, y, truth = draw(measurement=measurement, noise=noise)
    for solver in (TSPR(2, (3, 4)), AltMinLowRaP(2)):
        plain = error(solver.fit(A, y), truth)
        assert error(solver.set_params(correction="bayes").fit(A, y), truth) <= 1.05 * plain


def test_bayes_is_no_worse_on_correlated_sampling_vectors(moving_spot, draw, error):
    vectors = np.asarray(draw(shape=moving_spot.shape, ratio=1)[0])
    vectors = vectors + np.roll(vectors, 1, axis=2) + np.roll(vectors, 1, axis=3)
    y = np.abs(np.einsum("kirc,krc->ki", vectors, moving_spot))
    plain = error(TSPR(4, 6).fit(vectors, y), moving_spot)
    assert error(TSPR(4, 6, correction="bayes").fit(vectors, y), moving_spot) <= plain


def test_bayes_beats_the_thesis_on_mnist(error):
    instance = Mnist(ratio=0.25).instance(Context())
    assert error(TSPR(3, 10, correction="bayes").fit(*instance.train), instance.truth) < 0.35
