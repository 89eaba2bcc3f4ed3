"""The stopping rule of the low-rank iterations."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np

from tensorsweep.errors import DivergedError

State = TypeVar("State")
_WINDOW = 3


@dataclass
class Progress:
    """The losses of a fit so far, and whether its last run of iterations settled."""

    exact: float
    max_iter: int
    trace: list[float] = field(default_factory=list)
    converged: bool = False

    @property
    def left(self) -> int:
        return self.max_iter - len(self.trace)

    def follow(self, iterates: Iterator[tuple[State, float]], steps: int, tol: float) -> State:
        """The last of at most `steps` iterates.

        It stops at an exact fit, when the iterates end because no step helps, or when the least
        loss has lately fallen by less than the share `tol` a step.
        """
        least: list[float] = []
        for iterate, loss in islice(iterates, steps):
            if not np.isfinite(loss):
                raise DivergedError("the misfit is no longer finite; check the scale of A")
            state = iterate
            self.trace.append(loss)
            least.append(min([loss, *least[-1:]]))
            earlier = least[-1 - _WINDOW] if len(least) > _WINDOW else np.inf
            if loss <= self.exact or earlier <= least[-1] * (1 + _WINDOW * tol):
                self.converged = True
                return state
        self.converged = len(least) < steps
        return state
