import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.phase_retrieval import RWF, TSPR, TWF, AltGDMin, AltMinLowRaP, AltMinTrunc

MATRIX = [AltMinLowRaP, AltMinTrunc, AltGDMin]
LOW_RANK = [TSPR(2, (3, 4)), *(kind(2) for kind in MATRIX)]
EVERY = [TSPR(2, (3, 4)), TSPR(), *(kind(2) for kind in MATRIX), RWF(), TWF()]
every = pytest.mark.parametrize("solver", EVERY, ids=repr)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("solver", LOW_RANK, ids=repr)
@pytest.mark.parametrize("background", [0, 3])
def test_low_rank_solvers_recover_from_2n(solver, background, measurement, draw, error):
    A, y, truth = draw(
        measurement=measurement, background=background, complex_signal=measurement == "complex"
    )
    solver = clone(solver).fit(A, y)
    assert error(solver, truth) < 1e-4
    assert solver.converged_
    assert len(solver.trace_) == solver.n_iter_
    assert np.iscomplexobj(solver.signal_) == (measurement != "real")


@pytest.mark.parametrize("kind", [RWF, TWF])
def test_flows_recover_unrelated_frames_from_8n(kind, measurement, draw, error):
    A, y, truth = draw(measurement=measurement, ratio=8, true_rank=20, true_frame_rank=None)
    solver = kind().fit(A, y)
    assert error(solver, truth) < 1e-4
    assert solver.converged_


def test_tspr_recovers_from_fewer_measurements_than_pixels(draw, error):
    A, y, truth = draw(shape=(40, 16, 16), true_frame_rank=3, ratio=0.25)
    assert error(TSPR(2, 3).fit(A, y), truth) < 1e-4


@every
def test_an_array_of_any_scale_gives_the_signal_on_its_own_scale(solver, draw, error):
    A, y, truth = draw(ratio=8)
    vectors, y = np.asarray(A) * np.float32(1e-4), y * 1e5
    vectors.flags.writeable = y.flags.writeable = False
    solver = clone(solver).fit(vectors, y)
    assert error(solver, truth * 1e9) < 1e-4
    np.testing.assert_allclose(solver.predict(vectors), y, atol=1e-3 * y.max())
    np.testing.assert_array_equal(clone(solver).fit(vectors, y).signal_, solver.signal_)


@every
def test_blank_and_faint_frames_are_recovered(solver, draw, error):
    A, _, truth = draw(ratio=8)
    truth = truth * np.float32([0, 0.01, 5, *[1] * 17])[:, None, None]
    assert error(clone(solver).fit(A, A.amplitudes(truth)), truth) < 1e-4


@every
def test_frames_may_differ_in_the_scale_of_their_sampling_vectors(solver, draw, error):
    A, y, truth = draw(ratio=8)
    scales = np.geomspace(0.1, 10, 20, dtype=np.float32)[:, None]
    solver = clone(solver).fit(np.asarray(A) * scales[..., None, None], y * scales)
    assert error(solver, truth) < 1e-4


@every
def test_zero_amplitudes_give_a_zero_signal(solver, measurement, draw):
    A, y, _ = draw(measurement=measurement)
    assert not clone(solver).fit(A, 0 * y).signal_.any()


@pytest.mark.parametrize("solver", [LOW_RANK[0], *EVERY[2:]], ids=repr)
def test_too_few_iterations_warn(solver, draw):
    A, y, _ = draw(measurement="complex")
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        solver = clone(solver).set_params(max_iter=2).fit(A, y)
    assert (solver.converged_, solver.n_iter_) == (False, 2)


def test_a_flow_stays_finite_where_its_published_step_diverges(draw):
    A, y, _ = draw(ratio=0.2)
    with pytest.warns(ConvergenceWarning, match="real unknowns"):
        assert RWF().fit(A, y).trace_[-1] < 1e-6


@settings(max_examples=60)
@given(
    shape=st.tuples(*[st.integers(1, 5)] * 4),
    kind=st.sampled_from([TSPR, *MATRIX]),
    rank=st.sampled_from([1, 2, "auto"]),
    correction=st.sampled_from(["none", "rwf", "bayes"]),
    dtype=st.sampled_from([np.float32, np.complex64]),
)
def test_tiny_problems_give_a_finite_answer_or_a_reason(
    shape, kind, rank, correction, dtype, normal
):
    rng = np.random.default_rng(0)
    solver = kind(rank, correction=correction, max_iter=10)
    A, y = normal(rng, shape, dtype), rng.random(shape[:2])
    choosing = rank == "auto" or kind is TSPR
    if (choosing and shape[1] == 1) or (rank == 2 and 1 in (shape[0], shape[2] * shape[3])):
        with pytest.raises(InfeasibleError):
            solver.fit(A, y)
    else:
        warnings.simplefilter("ignore", ConvergenceWarning)
        assert np.isfinite(solver.fit(A, y).signal_).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda A, y: (A, -y), "negative"),
        (lambda A, y: (A, y * np.nan), "NaN"),
        (lambda A, y: (A, y + 0j), "abs"),
        (lambda A, y: (A, y.T), "frames come first"),
        (lambda A, y: (A.reshape(*y.shape, -1), y), "reshape"),
        (lambda A, y: (A * np.nan, y), "A has NaN"),
        (lambda A, y: (A * 0, y), "only zero"),
    ],
)
def test_bad_data_is_named(spoil, message, draw):
    A, y, _ = draw()
    with pytest.raises(InputError, match=message):
        TSPR(2, 2).fit(*spoil(np.asarray(A), y))


@pytest.mark.parametrize(
    ("solver", "kind", "message"),
    [
        (TSPR(21), InfeasibleError, "at most 20"),
        (TSPR(2, (9, 2)), InfeasibleError, "frame_rank 9"),
        (TSPR([3, 3, 2]), InputError, "frame_rank"),
        (TSPR(0), InputError, "rank"),
        (TSPR(2, [1, 2, 3]), InputError, "3 entries"),
        (TSPR(correction="bayesian"), InputError, "none, rwf, bayes"),
        (AltGDMin(holdout=1), InputError, "holdout"),
        (AltMinTrunc(2.5), InputError, "whole number"),
        (RWF(step=-1), InputError, "step"),
        (TWF(tol=-1), InputError, "tol"),
    ],
    ids=repr,
)
def test_bad_parameters_are_named_without_data(solver, kind, message):
    with pytest.raises(kind, match=message):
        solver.check_shape((20, 8, 7))


@every
@pytest.mark.parametrize("gain", [1e-12, 1e12])
def test_single_precision_vectors_may_be_far_from_unit_scale(solver, gain, draw, error):
    A, y, truth = draw(ratio=8)
    assert error(clone(solver).fit(np.asarray(A) * np.float32(gain), y), truth / gain) < 1e-4


def test_the_narrowest_and_widest_floats_are_converted(draw):
    A, y, _ = draw(ratio=8)
    vectors, y = np.asarray(A), y.astype(np.float16)
    expected = RWF().fit(vectors.astype(float), y.astype(float)).signal_
    np.testing.assert_array_equal(RWF().fit(vectors.astype(np.longdouble), y).signal_, expected)
