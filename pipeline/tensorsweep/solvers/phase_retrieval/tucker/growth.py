"""Fit a Tucker model from coarse to fine, giving each stage a larger budget of parameters."""

from collections.abc import Iterator, Sequence

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor, attainable, dimension
from tensorsweep.solvers.phase_retrieval.convergence import Progress
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import Reduced, doubtful, split
from tensorsweep.solvers.phase_retrieval.spectral import bounded_weights, shared_start
from tensorsweep.solvers.phase_retrieval.tucker.descent import Iterate, descend

STAGE_STEPS, STAGE_TOL = 40, 0.02


def pooled_start(data: Measurements, rank: int, rng: np.random.Generator) -> np.ndarray:
    """Frames within the `rank` images that the measurements of all frames point to."""
    reduced = Reduced(data, shared_start(data, bounded_weights(data.y), rank, rng, steps=10))
    return reduced.frames(reduced.flow(reduced.start(), 25, 1.0))


def grow(
    data: Measurements, x: np.ndarray, ranks: Sequence[int], progress: Progress, tol: float
) -> Iterate:
    """The fit at `ranks`, reached from x through rough fits of lower ranks."""
    for fit in stages(data, x, ranks, 2.5, progress):
        x = widened(data, fit)
    return settle(data, TuckerTensor.nearest(x, ranks), progress, progress.left, tol)


def stages(
    data: Measurements, x: np.ndarray, limits: Sequence[int], growth: float, progress: Progress
) -> Iterator[Iterate]:
    """Rough fits from x with ever more parameters, until the ranks would reach `limits`."""
    limits = attainable(limits)
    budget = max(data.y.size / 60, 2 * float(dimension(data.shape, (1, 1, 1))))
    ranks: Sequence[int] = (1, 1, 1)
    while budget < dimension(data.shape, limits) and progress.left > 1:
        point = _best_within(x, ranks, limits, budget)
        fit = settle(data, point, progress, min(STAGE_STEPS, progress.left // 2), STAGE_TOL)
        yield fit
        x, ranks, budget = widened(data, fit), point.core.shape, budget * growth


def widened(data: Measurements, fit: Iterate) -> np.ndarray:
    """A full gradient step, which is the true signal plus noise: it shows what the fit lacks."""
    return fit.point.full - (1.5 if data.is_complex else 1.0) / data.curvature * fit.at.gradient


def settle(
    data: Measurements, point: TuckerTensor, progress: Progress, steps: int, tol: float
) -> Iterate:
    """Descend from `point`, and go on for as long as fresh starts free frames that are stuck."""
    end = len(progress.trace) + steps
    while True:
        fit = progress.follow(descend(data, point), end - len(progress.trace), tol)
        if fit.at.loss <= data.exact or not len(doubtful(data.y, fit.at.z)):
            return fit
        b, basis = split(fit.point.full, fit.point.factors[0])
        reduced = Reduced(data, basis)
        b, z = reduced.rescue(b)
        if data.loss(z) >= (1 - max(tol, 0.01)) * fit.at.loss:
            return fit
        if len(progress.trace) == end:
            progress.converged = False
            return fit
        point = fit.point.retract(reduced.frames(b))


def _best_within(
    x: np.ndarray, ranks: Sequence[int], limits: Sequence[int], budget: float
) -> TuckerTensor:
    """The truncation of x that keeps the most energy with at most `budget` parameters."""
    wide = TuckerTensor.nearest(
        x, [min(2 * r + 4, top) for r, top in zip(ranks, limits, strict=True)]
    )
    energy = np.abs(wide.core).astype(np.float64) ** 2
    energy = energy.cumsum(axis=0).cumsum(axis=1).cumsum(axis=2)
    a, b, c = np.ogrid[tuple(slice(1, size + 1) for size in energy.shape)]
    allowed = (dimension(x.shape, (a, b, c)) <= budget) & (a <= b * c) & (b <= a * c) & (c <= a * b)
    best = np.unravel_index(np.where(allowed, energy, -1).argmax(), energy.shape)
    return wide.truncated([int(index) + 1 for index in best])
