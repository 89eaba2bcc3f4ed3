"""Gradient flows that treat each frame alone."""

from collections import deque
from collections.abc import Callable

import numpy as np

from tensorsweep.algebra.operators.base import energies
from tensorsweep.solvers.phase_retrieval.convergence import Progress
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

Gradient = Callable[[Measurements, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""(data, x) → (A*x, the gradient)."""
_WINDOW = 20


def rwf_step(data: Measurements) -> float:
    """The step of reshaped Wirtinger flow on a whitened design."""
    return 1.2 if data.is_complex else 0.8


def reshaped_gradient(data: Measurements, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of ½ Σ (y − |A*x|)²."""
    return data.operator.forward_adjoint(x, data.ones, data.y)


def flow(
    data: Measurements,
    x: np.ndarray,
    gradient: Gradient,
    step: float,
    max_iter: int,
    tol: float,
    slack: float = 1.0,
) -> tuple[np.ndarray, Progress]:
    """Repeat x ← x − (step / m) · gradient, for sampling vectors scaled to unit variance.

    A published step suits many isotropic measurements and can diverge on others. So a frame whose
    misfit would rise above `slack` times its least stays where it is, and halves its step.
    """
    x, traces, converged = x.copy(), [], True
    for which, block in data.blocks():
        x[which], trace, settled = _flow(block, x[which], gradient, step, max_iter, tol, slack)
        traces.append(trace)
        converged &= settled
    length = max(map(len, traces))
    misfits = np.sum([np.pad(trace, (0, length - len(trace)), "edge") for trace in traces], axis=0)
    return x, Progress(data.exact, max_iter, list(misfits / data.energy), converged)


def _flow(
    data: Measurements,
    x: np.ndarray,
    gradient: Gradient,
    step: float,
    max_iter: int,
    tol: float,
    slack: float,
) -> tuple[np.ndarray, list[float], bool]:
    rates, exact = step / data.curvature, data.exact * energies(data.y)
    z, slope = gradient(data, x)
    misfits, trace = data.misfits(z), []
    least = deque([misfits], maxlen=_WINDOW + 1)
    for _ in range(max_iter):
        trial = x - rates * slope
        z, next_slope = gradient(data, trial)
        next_misfits = data.misfits(z)
        refused = ~(next_misfits <= slack * least[-1])
        if refused.any():
            rates[refused] /= 2
            trial[refused], next_slope[refused] = x[refused], slope[refused]
            next_misfits[refused] = misfits[refused]
        x, slope, misfits = trial, next_slope, next_misfits
        trace.append(float(misfits.sum()))
        least.append(np.minimum(least[-1], misfits))
        stalled = (len(least) > _WINDOW) & (least[0] <= least[-1] * (1 + _WINDOW * tol))
        if (stalled | (misfits <= exact)).all():
            return x, trace, True
    return x, trace, False
