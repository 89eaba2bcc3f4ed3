"""When a low-rank iteration stops, and when it is repeated from another start."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from math import prod
from time import perf_counter

import numpy as np

from tensorsweep.errors import DivergedError
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.reduced import poorly_fitted

WINDOW = 3  # Gains are averaged over this many iterations, since one short step is no stall.
SMALL_OPERATOR = 2_000_000  # With up to this many entries, a further start takes milliseconds.
SOLVED = 1e-9  # Amplitudes that match to four or five digits leave no better minimum to find.
CLEARLY_LOWER, SAME_MINIMUM = 0.98, 1.01  # Ratios of losses, with slack for runs that stop early.
_HISTORY: ContextVar[list[tuple[float, float]] | None] = ContextVar("history", default=None)


@contextmanager
def recording() -> Iterator[list[tuple[float, float]]]:
    """The clock and the loss at each iteration of every run inside, searches and restarts too."""
    history: list[tuple[float, float]] = []
    token = _HISTORY.set(history)
    try:
        yield history
    finally:
        _HISTORY.reset(token)


@dataclass
class Convergence:
    """The losses of a fit so far, and whether it last stopped by its criterion."""

    rounding_loss: float
    max_iter: int
    trace: list[float] = field(default_factory=list)
    converged: bool = False
    doubt: str = ""
    """Why the fit may be far from the signal although it has converged."""

    @property
    def remaining(self) -> int:
        return self.max_iter - len(self.trace)

    def run(self, iterates: Iterator[Iterate], tol: float, steps: int | None = None) -> Iterate:
        """The last of at most `steps` iterates, by default all that remain of `max_iter`.

        It stops at an exact fit, when the iterates end because no step helps, or when the least
        loss has lately fallen by less than the share `tol` a step.
        """
        steps = self.remaining if steps is None else steps
        least: list[float] = []
        for fit in islice(iterates, steps):
            if not np.isfinite(fit.loss):
                raise DivergedError("the misfit is no longer finite; check the scale of A")
            self.trace.append(fit.loss)
            if (history := _HISTORY.get()) is not None:
                history.append((perf_counter(), fit.loss))
            least.append(min([fit.loss, *least[-1:]]))
            earlier = least[-1 - WINDOW] if len(least) > WINDOW else np.inf
            if fit.loss <= self.rounding_loss or earlier <= least[-1] * (1 + WINDOW * tol):
                self.converged = True
                return fit
        self.converged = len(least) < steps
        return fit


def best_of_starts(
    data: Measurements,
    starts: Iterable[np.ndarray],
    solve: Callable[[np.ndarray, Convergence], Iterate],
    max_iter: int,
) -> tuple[Iterate, Convergence]:
    """The run of `solve` with the least loss, drawing no more starts than needed.

    A near-exact fit ends the search. A small problem has the most local minima and the cheapest
    runs, so otherwise it goes on until three agree. A large one stops when no frame fits badly, or
    when a further start leads to no clearly better fit.
    """
    small = prod(data.operator.shape) <= SMALL_OPERATOR
    least, agreeing = np.inf, 0
    for start in starts:
        convergence = Convergence(data.rounding_loss, max_iter)
        fit = solve(start, convergence)
        improved = fit.loss < CLEARLY_LOWER * least
        agreeing = 1 if improved else agreeing + (fit.loss <= SAME_MINIMUM * least)
        if fit.loss < least:
            best, least = (fit, convergence), fit.loss
        again = agreeing < 3 if small else improved and len(poorly_fitted(data.y, best[0].z))
        if least <= SOLVED or not again:
            break
    return best
