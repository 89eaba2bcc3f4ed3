"""Fit a Tucker model from coarse to fine, giving each stage a larger budget of parameters."""

from collections.abc import Iterator, Sequence

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor, attainable, dimension
from tensorsweep.solvers.phase_retrieval.convergence import Convergence
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.reduced import ReducedProblem, factorise, poorly_fitted
from tensorsweep.solvers.phase_retrieval.tucker.descent import descend

STAGE_STEPS, STAGE_TOL = 40, 0.02  # A stage only starts the next, so a rough fit will do.
FIRST_OVERSAMPLING = 60  # Measurements a parameter at first; phase retrieval needs about 6.
GROWTH = 2.5  # Three stages then bring that ratio from 60 to about 10.
RESTART_GAIN = 0.01  # Restarted frames that lower the loss by less were not stuck.


def grow(
    data: Measurements, x: np.ndarray, ranks: Sequence[int], convergence: Convergence, tol: float
) -> Iterate:
    """The fit at `ranks`, reached from x through rough fits of lower ranks."""
    for fit in stages(data, x, ranks, GROWTH, convergence):
        x = gradient_step(data, fit)
    return minimise(data, TuckerTensor.nearest(x, ranks), convergence, convergence.remaining, tol)


def stages(
    data: Measurements,
    x: np.ndarray,
    limits: Sequence[int],
    growth: float,
    convergence: Convergence,
) -> Iterator[Iterate]:
    """Rough fits from x with ever more parameters, until the ranks would reach `limits`."""
    limits, ranks = attainable(limits), (1, 1, 1)
    budget = max(data.y.size / FIRST_OVERSAMPLING, 2 * float(dimension(data.shape, ranks)))
    while budget < dimension(data.shape, limits) and convergence.remaining > 1:
        point = _best_within(x, ranks, limits, budget)
        steps = min(STAGE_STEPS, convergence.remaining // 2)
        fit = minimise(data, point, convergence, steps, STAGE_TOL)
        yield fit
        x, ranks, budget = gradient_step(data, fit), point.core.shape, budget * growth


def gradient_step(data: Measurements, fit: Iterate) -> np.ndarray:
    """An unprojected step from the fit: roughly the true signal plus white noise.

    The step is longer for complex data, where errors in phase have no curvature.
    """
    return fit.model.full - (1.5 if data.is_complex else 1.0) / data.curvature * fit.gradient


def minimise(
    data: Measurements, point: TuckerTensor, convergence: Convergence, steps: int, tol: float
) -> Iterate:
    """Descend from `point`, and again whenever restarting poorly fitted frames lowers the loss."""
    end = len(convergence.trace) + steps
    while True:
        fit = convergence.run(descend(data, point), tol, end - len(convergence.trace))
        if fit.loss <= data.rounding_loss or not len(poorly_fitted(data.y, fit.z)):
            return fit
        b, basis = factorise(fit.model.full, fit.model.factors[0])
        reduced = ReducedProblem(data, basis)
        b, z = reduced.restart_poor_frames(b)
        if data.loss(z) >= (1 - max(tol, RESTART_GAIN)) * fit.loss:
            return fit
        if len(convergence.trace) == end:
            convergence.converged = False
            return fit
        point = fit.model.retract(reduced.frames(b))


def _best_within(
    x: np.ndarray, ranks: Sequence[int], limits: Sequence[int], budget: float
) -> TuckerTensor:
    """The truncation of x that keeps the most energy with at most `budget` parameters."""
    # A rank can about double in a stage. That keeps the decomposition of x cheap.
    wide = TuckerTensor.nearest(x, np.minimum(2 * np.array(ranks) + 4, limits).tolist())
    energy = np.abs(wide.core).astype(np.float64) ** 2
    energy = energy.cumsum(axis=0).cumsum(axis=1).cumsum(axis=2)
    a, b, c = np.ogrid[tuple(slice(1, size + 1) for size in energy.shape)]
    allowed = (dimension(x.shape, (a, b, c)) <= budget) & (a <= b * c) & (b <= a * c) & (c <= a * b)
    best = np.unravel_index(np.where(allowed, energy, -1).argmax(), energy.shape)
    return wide.truncated([int(index) + 1 for index in best])
