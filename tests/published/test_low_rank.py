"""Published low-rank phase retrieval against textbook loops, which use nothing of ours.

In them M[k] is the dense matrix A_k*, and X holds one flattened frame in each row.
"""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from tensorsweep.problems.api import Context
from tensorsweep.problems.phase_retrieval.scoring import errors
from tensorsweep.problems.phase_retrieval.synthetic import Synthetic
from tensorsweep.solvers.published.phase_retrieval import (
    AltGDMinPublished,
    AltMinLowRaPPublished,
    AltMinTruncPublished,
    TSPRPublished,
)

ROWS, COLS, RANK, STEPS = 4, 3, 2, 3


def phase(z):
    return z / np.abs(z)


def top(M, weights, count):
    return np.linalg.eigh(M.conj().T @ (weights[:, None] * M))[1][:, : -count - 1 : -1]


def rwf(M, y):
    norm = y.mean() * M.size / np.abs(M).sum()
    b = norm * top(M, y * (norm <= y) * (y <= 5 * norm), 1)[:, 0]
    for _ in range(25):
        step = 1.2 if np.iscomplexobj(M) else 0.8
        b = b - step / len(y) * M.conj().T @ (M @ b - y * phase(M @ b))
    return b


def coefficients(M, y, U):
    return np.array([rwf(M[k] @ U, y[k]) for k in range(len(y))])


def phased(M, y, X):
    return y * phase(np.einsum("kmn,kn->km", M, X))


def least_squares(M, target, to_frames, shape):
    """Over the block that `to_frames` is linear in, through its explicit matrix."""
    units = np.eye(np.prod(shape)).reshape(-1, *shape)
    columns = [np.einsum("kmn,kn->km", M, to_frames(unit)).ravel() for unit in units]
    return np.linalg.lstsq(np.transpose(columns), target.ravel())[0].reshape(shape)


def equation_4_8(M, y, axis=None):
    weights = y**2 * (y**2 <= 9 * np.mean(y**2, axis=axis, keepdims=True))
    return top(np.vstack(M), weights.ravel(), RANK)


def altmin_lowrap(M, y):
    U = equation_4_8(M, y)
    for _ in range(STEPS):
        B = coefficients(M, y, U := np.linalg.qr(U)[0])
        U = least_squares(M, phased(M, y, B @ U.T), lambda V, B=B: B @ V.T, U.shape)
    return B @ U.T


def altmin_trunc(M, y):
    U, frames = equation_4_8(M, y, axis=1), range(len(y))
    B = np.array([np.mean(y[k] ** 2) ** 0.5 * top(M[k] @ U, y[k] ** 2, 1)[:, 0] for k in frames])
    for _ in range(STEPS):
        target = phased(M, y, B @ U.T)
        U = least_squares(M, target, lambda V, B=B: B @ V.T, U.shape)
        B = np.array([np.linalg.lstsq(M[k] @ U, target[k])[0] for k in frames])
    return B @ U.T


def altgdmin(M, y):
    U = equation_4_8(M, y)
    B = coefficients(M, y, U)
    step = 0.9 / y.shape[1] / np.linalg.norm(B, 2) ** 2
    for _ in range(STEPS - 1):
        residual = np.einsum("kmn,kn->km", M, B @ U.T) - phased(M, y, B @ U.T)
        U = np.linalg.qr(U - step * np.einsum("kmn,km,kr->nr", M.conj(), residual, B.conj()))[0]
        B = coefficients(M, y, U)
    return B @ U.T


def tspr(M, y):
    def frames(G, F, D, E):
        return F @ G.reshape(RANK, -1) @ np.kron(D, E).T

    squares = np.mean(y**2, axis=1)
    kept = y**2 * (y**2 <= 9 * squares[:, None])
    X = np.array([squares[k] ** 0.5 * top(M[k], kept[k], 1)[:, 0] for k in range(len(y))])
    X = X.reshape(-1, ROWS, COLS)
    F, D, E = (
        np.linalg.svd(np.moveaxis(X, k, 0).reshape(X.shape[k], -1))[0][:, :RANK] for k in range(3)
    )
    G = np.einsum("kij,ka,ib,jc->abc", X, F.conj(), D.conj(), E.conj())
    for _ in range(STEPS):
        U, R = np.linalg.qr(frames(G, np.eye(RANK), D, E).T)
        F = coefficients(M, y, U) @ np.linalg.inv(R).T
        target, blocks = phased(M, y, frames(G, F, D, E)), [G, F, D, E]
        for i in (2, 3, 0):
            blocks[i] = least_squares(
                M, target, lambda V, b=blocks, i=i: frames(*b[:i], V, *b[i + 1 :]), blocks[i].shape
            )
        G, F, D, E = blocks
    return frames(G, F, D, E)


SOLVERS = [
    TSPRPublished(RANK, RANK),
    AltMinLowRaPPublished(RANK),
    AltMinTruncPublished(RANK),
    AltGDMinPublished(RANK),
]
LOOPS = [tspr, altmin_lowrap, altmin_trunc, altgdmin]
each = pytest.mark.parametrize("solver", SOLVERS, ids=repr)


@pytest.mark.parametrize(("solver", "loop"), list(zip(SOLVERS, LOOPS, strict=True)))
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_a_solver_follows_the_textbook_loop(solver, loop, imaginary):
    rng, shape = np.random.default_rng(0), (8, 40, ROWS * COLS)
    M = rng.standard_normal(shape) + imaginary * rng.standard_normal(shape)
    M /= np.sqrt(np.mean(np.abs(M) ** 2, axis=(1, 2), keepdims=True))
    X = rng.standard_normal((8, 3)) @ rng.standard_normal((3, ROWS * COLS))
    y = np.abs(np.einsum("kmn,kn->km", M, X))
    with pytest.warns(ConvergenceWarning):
        fit = clone(solver).set_params(max_iter=STEPS).fit(M.conj().reshape(8, 40, ROWS, COLS), y)
    assert errors(fit.signal_, loop(M, y).reshape(8, ROWS, COLS))["rel_error"] < 1e-4


def draw(measurement, **changes):
    fields = {"shape": (16, 6, 5), "true_rank": 2, "true_frame_rank": 2, "ratio": 4} | changes
    return Synthetic(measurement=measurement, **fields).instance(Context(0))


@each
@pytest.mark.parametrize("measurement", ["real", "complex", "cdp"])
def test_a_solver_recovers_without_noise(solver, measurement):
    drawn = draw(measurement)
    fit = clone(solver).set_params(max_iter=200).fit(*drawn.train)
    assert errors(fit.signal_, drawn.truth)["rel_error"] < 1e-4
    assert fit.converged_ and fit.ranks_[0] == RANK


@each
@pytest.mark.parametrize("gain", [1e-12, 1e12])
def test_the_scale_of_the_sampling_vectors_does_not_matter(solver, gain):
    drawn = draw("real")
    A, y = drawn.train
    fit = clone(solver).fit(np.asarray(A) * np.float32(gain), y)
    assert errors(fit.signal_, drawn.truth / gain)["rel_error"] < 1e-4


@each
def test_zero_amplitudes_give_a_zero_signal(solver):
    A, y = draw("real").train
    assert not clone(solver).fit(A, 0 * y).signal_.any()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_correction_leaves_the_model():
    drawn = draw("cdp", true_frame_rank=None, true_rank=3, background=3)
    fits = [AltMinLowRaPPublished(2, correction=c).fit(*drawn.train) for c in ("none", "rwf")]
    plain, corrected = (errors(fit.signal_, drawn.truth)["rel_error"] for fit in fits)
    assert corrected < plain / 3
