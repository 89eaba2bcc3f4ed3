"""Quasi-Newton descent of the amplitude misfit among tensors of fixed multilinear rank."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements

MEMORY = 4  # Each remembered step holds two copies of the signal.
BACKTRACKS, BACKTRACK_FACTOR = 8, 3  # If a step 3⁷ times shorter fails too, only rounding is left.
FIRST_STEP = 0.8  # That of reshaped Wirtinger flow, until the curvature has been measured.


def descend(data: Measurements, point: TuckerTensor) -> Iterator[Iterate]:
    """Riemannian L-BFGS from `point`, which comes first. It ends when no step lowers the loss.

    A line search would cost a second pass over the operator. Here a step is nearly always
    accepted as it is, and the pass that checks it also gives the next gradient.
    """
    current = data.evaluate(point.full, point)
    gradient = point.tangent(current.gradient)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=MEMORY)
    scale = FIRST_STEP / float(data.curvature.max())
    while True:
        yield current
        direction = _two_loop_recursion(gradient, history, scale)
        for _ in range(BACKTRACKS):
            trial = point.retract(point.full - direction)
            proposed = data.evaluate(trial.full, trial)
            if proposed.loss < current.loss:
                break
            history.clear()
            scale /= BACKTRACK_FACTOR
            direction = scale * gradient
        else:
            return
        next_gradient = trial.tangent(proposed.gradient)
        step, change = trial.full - point.full, next_gradient - gradient
        curvature, size = _dot(step, change), _dot(change, change)
        if curvature > 0 and size > 0:
            history.append((step, change, curvature))
            scale = curvature / size
        else:
            scale *= 2
        point, current, gradient = trial, proposed, next_gradient


def _two_loop_recursion(
    gradient: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray, float]], scale: float
) -> np.ndarray:
    direction, weights = gradient.copy(), []
    for step, change, curvature in reversed(history):
        weights.append(_dot(step, direction) / curvature)
        direction -= weights[-1] * change
    direction *= scale
    for (step, change, curvature), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - _dot(change, direction) / curvature) * step
    return direction


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b).real)
