"""Escape local minima by further starts, where there is reason to suspect one."""

from collections.abc import Iterable
from math import prod
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.progress import Progress
from tensorsweep.solvers.phase_retrieval.reduced import doubtful

Model = TypeVar("Model")
_SMALL = 2_000_000


class Attempt(NamedTuple, Generic[Model]):
    model: Model
    z: np.ndarray
    progress: Progress

    @property
    def loss(self) -> float:
        return self.progress.trace[-1]


def best_attempt(data: Measurements, attempts: Iterable[Attempt[Model]]) -> Attempt[Model]:
    """The attempt of least loss, drawing no more of them than needed.

    An exact fit ends the search. A small problem has the most local minima and the cheapest
    attempts, so nothing else ends it. A large one also stops when no frame fits badly, or when a
    further start leads to no clearly better fit.
    """
    small = prod(data.operator.shape) <= _SMALL
    remaining = iter(attempts)
    best, improved = next(remaining), True
    while best.loss > 100 * data.exact and (small or (improved and len(doubtful(data.y, best.z)))):
        if (attempt := next(remaining, None)) is None:
            break
        improved = attempt.loss < 0.98 * best.loss
        best = min(best, attempt, key=lambda each: each.loss)
    return best
