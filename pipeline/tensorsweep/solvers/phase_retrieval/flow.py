"""Gradient flows that treat each frame alone."""

from collections import deque
from collections.abc import Callable

import numpy as np

from tensorsweep.algebra.operators.base import energies
from tensorsweep.solvers.phase_retrieval.convergence import Convergence
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

Gradient = Callable[[Measurements, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""(data, x) → (A*x, the gradient)."""
WINDOW = 20  # A flow's steps are short, so a stall is judged over this many.


def rwf_step(data: Measurements) -> float:
    """The published step of reshaped Wirtinger flow, which assumes a whitened design."""
    return 1.2 if data.is_complex else 0.8


def reshaped_gradient(data: Measurements, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of ½ Σ (y − |A*x|)²."""
    return data.operator.forward_adjoint(x, data.ones, data.y)


def flow(
    data: Measurements,
    start: np.ndarray,
    gradient: Gradient,
    step: float,
    max_iter: int,
    tol: float,
    slack: float = 1.0,
) -> tuple[np.ndarray, Convergence]:
    """Repeat x ← x − (step / m) · gradient, for sampling vectors scaled to unit variance.

    A published step suits many isotropic measurements and can diverge on others. So a frame whose
    misfit would rise above `slack` times its least stays where it is, and halves its step.
    """
    result, traces, converged = np.empty_like(start), [], True
    for which, block in data.blocks():
        rates, floor = step / block.curvature, data.rounding_loss * energies(block.y)
        x, (z, slope) = start[which], gradient(block, start[which])
        misfits, trace = block.misfits(z), []
        least = deque([misfits], maxlen=WINDOW + 1)
        for _ in range(max_iter):
            trial = x - rates * slope
            z, next_slope = gradient(block, trial)
            next_misfits = block.misfits(z)
            rejected = ~(next_misfits <= slack * least[-1])
            if rejected.any():
                rates[rejected] /= 2
                trial[rejected], next_slope[rejected] = x[rejected], slope[rejected]
                next_misfits[rejected] = misfits[rejected]
            x, slope, misfits = trial, next_slope, next_misfits
            trace.append(float(misfits.sum()))
            least.append(np.minimum(least[-1], misfits))
            stalled = (len(least) > WINDOW) & (least[0] <= least[-1] * (1 + WINDOW * tol))
            if (stalled | (misfits <= floor)).all():
                break
        else:
            converged = False
        result[which] = x
        traces.append(trace)
    length = max(map(len, traces))
    total = np.sum([np.pad(trace, (0, length - len(trace)), "edge") for trace in traces], axis=0)
    return result, Convergence(data.rounding_loss, max_iter, list(total / data.energy), converged)
