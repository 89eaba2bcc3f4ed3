"""Escape local minima by further starts, where there is reason to suspect one."""

from collections.abc import Iterable
from math import prod
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tensorsweep.solvers.phase_retrieval.convergence import Progress
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import doubtful

Model = TypeVar("Model")
_SMALL, _SOLVED = 2_000_000, 1e-9


class Attempt(NamedTuple, Generic[Model]):
    model: Model
    z: np.ndarray
    progress: Progress

    @property
    def loss(self) -> float:
        return self.progress.trace[-1]


def best_attempt(data: Measurements, attempts: Iterable[Attempt[Model]]) -> Attempt[Model]:
    """The attempt of least loss, drawing no more of them than needed.

    A near-exact fit ends the search. A small problem has the most local minima and the cheapest
    attempts, so otherwise it goes on until three agree. A large one stops when no frame fits
    badly, or when a further start leads to no clearly better fit.
    """
    small = prod(data.operator.shape) <= _SMALL
    remaining = iter(attempts)
    best, improved, agreeing = next(remaining), True, 1
    while best.loss > _SOLVED and (
        agreeing < 3 if small else improved and len(doubtful(data.y, best.z))
    ):
        if (attempt := next(remaining, None)) is None:
            break
        improved = attempt.loss < 0.98 * best.loss
        agreeing = 1 if improved else agreeing + (attempt.loss <= 1.01 * best.loss)
        best = min(best, attempt, key=lambda each: each.loss)
    return best
