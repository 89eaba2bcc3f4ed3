"""Where our low-rank solvers start, and how they know that a start led to the signal."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tensorsweep.solvers.phase_retrieval.convergence import SOLVED, Convergence
from tensorsweep.solvers.phase_retrieval.framewise.hio import HIO, HIO_STEPS
from tensorsweep.solvers.phase_retrieval.local_minima import FAR_WORSE, SAME_SIGNAL, distance
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.reduced import RWF_STEPS, ReducedProblem
from tensorsweep.solvers.phase_retrieval.spectral import bounded_weights, shared_start

START_RANK = 4  # Of a start while the rank is unknown; a spectral start finds few more.
START_STEPS = 10  # Lanczos steps; few are needed, since the first stage refits the start.


def repeats_designs(data: Measurements) -> bool:
    """Whether frames share their sampling vectors, so that pooling them adds few new ones."""
    return data.designs <= max(len(data.y) // 2, 1)


def pooled_starts(data: Measurements, rank: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Spectral starts. One image is cheap, and right for frames that share a background."""
    for width in sorted({1, rank}):
        basis = shared_start(data, bounded_weights(data.y), width, rng, steps=START_STEPS)
        yield _within(data, basis)


def varied_starts(data: Measurements, rank: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """For repeated designs: a flat image, a few frames solved alone, and the spectral starts."""
    flat = np.ones(data.shape, data.operator.dtype)
    yield flat * data.norms / flat[0].size ** 0.5
    rank = min(rank, START_RANK)
    some = data.frames(slice(0, None, max(len(data.y) // rank, 1))).frames(slice(rank))
    for init in ("random", "flat", "random", "random"):
        frames, _ = HIO(init=init, max_iter=HIO_STEPS)._solve(some, rng)
        basis = np.linalg.qr(frames.reshape(len(frames), -1).T)[0].T
        yield _within(data, np.ascontiguousarray(basis).reshape(-1, *data.shape[1:]))
    yield from pooled_starts(data, rank, rng)


def confirmed_fit(
    data: Measurements,
    starts: Iterable[np.ndarray],
    solve: Callable[[np.ndarray, Convergence], Iterate],
    max_iter: int,
    pixels: int,
) -> tuple[Iterate, Convergence]:
    """The run of `solve` with the least loss, once another agrees with it or all are far worse.

    With repeated designs a local minimum can fit the amplitudes to a tenth, as noise might, so the
    loss alone cannot tell it from the signal. If the starts run out, the fit is marked as doubtful.
    `pixels` is the number of unknowns in one image of the model.
    """
    runs: list[tuple[Iterate, Convergence]] = []
    for start in starts:
        convergence = Convergence(data.rounding_loss, max_iter)
        runs.append((solve(start, convergence), convergence))
        best, *others = (fit for fit, _ in sorted(runs, key=lambda run: run[0].loss))
        stands_out = best.loss <= SOLVED or bool(others and others[0].loss > FAR_WORSE * best.loss)
        # With fewer measurements than one image has real unknowns, wrong signals can fit exactly.
        unknowns = pixels * (2 if data.is_complex else 1)
        agreed = any(distance(_frames(best), _frames(other)) < SAME_SIGNAL for other in others)
        if agreed or (stands_out and data.y.shape[1] >= unknowns):
            return min(runs, key=lambda run: run[0].loss)
    fit, convergence = min(runs, key=lambda run: run[0].loss)
    convergence.doubt = (
        f"{len(runs)} starts ended at different signals with similar misfits. Measure more, or "
        "give TSPR an initial guess"
    )
    return fit, convergence


def _within(data: Measurements, basis: np.ndarray) -> np.ndarray:
    reduced = ReducedProblem(data, basis)
    return reduced.frames(reduced.flow(reduced.start(), RWF_STEPS, 1.0))


def _frames(fit: Iterate) -> np.ndarray:
    return fit.model if isinstance(fit.model, np.ndarray) else fit.model.full
