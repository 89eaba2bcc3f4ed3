"""Quasi-Newton descent of the amplitude misfit among tensors of fixed multilinear rank."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor
from tensorsweep.solvers.phase_retrieval.measurements import Evaluation, Measurements

_MEMORY = 4


class Iterate(NamedTuple):
    point: TuckerTensor
    at: Evaluation


def descend(data: Measurements, point: TuckerTensor) -> Iterator[tuple[Iterate, float]]:
    """Riemannian L-BFGS from `point`, which comes first. It ends when no step lowers the loss.

    A line search would cost a second pass over the operator. Here a step is nearly always
    accepted as it is, and the pass that checks it also gives the next gradient.
    """
    at = data.evaluate(point.full)
    gradient = point.tangent(at.gradient)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    scale = 0.8 / float(data.curvature.max())
    while True:
        yield Iterate(point, at), at.loss
        direction = _two_loops(gradient, history, scale)
        for _ in range(8):
            trial = point.retract(point.full - direction)
            there = data.evaluate(trial.full)
            if there.loss < at.loss:
                break
            history.clear()
            scale /= 3
            direction = scale * gradient
        else:
            return
        next_gradient = trial.tangent(there.gradient)
        step, change = trial.full - point.full, next_gradient - gradient
        overlap, size = _dot(step, change), _dot(change, change)
        if overlap > 0 and size > 0:
            history.append((step, change, overlap))
            scale = overlap / size
        else:
            scale *= 2
        point, at, gradient = trial, there, next_gradient


def _two_loops(
    gradient: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray, float]], scale: float
) -> np.ndarray:
    direction, weights = gradient.copy(), []
    for step, change, overlap in reversed(history):
        weights.append(_dot(step, direction) / overlap)
        direction -= weights[-1] * change
    direction *= scale
    for (step, change, overlap), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - _dot(change, direction) / overlap) * step
    return direction


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b).real)
