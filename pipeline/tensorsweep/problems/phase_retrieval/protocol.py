"""Fit to (A, y), and validate on held-out measurements."""

from collections.abc import Iterator
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

from tensorsweep.algebra.operators.base import Operator, Subset
from tensorsweep.algebra.operators.checks import check_operator
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Protocol
from tensorsweep.solvers.phase_retrieval.measurements import as_operator

Data = tuple[Any, ...]
"""(A, y), or (A, y, an initial guess)."""


class HeldOut(NamedTuple):
    """Measurements that no solver sees. They stand in for a truth that nobody knows."""

    operator: Operator
    y: np.ndarray


class PhaseRetrieval(Protocol):
    """A solver has `fit(A, y)` and then `signal_`. With `ranks_` it also gets the floors."""

    def fit(self, solver: Any, train: Data) -> Any:
        operator, y, *guess = train
        if isinstance(operator, Operator):
            check_operator(operator)
        if not guess:
            solver.fit(operator, y)
        elif "initial" in signature(solver.fit).parameters:
            solver.fit(operator, y, initial=guess[0])
        else:
            raise InfeasibleError(f"{type(solver).__name__}.fit takes no initial guess")
        return solver

    def folds(
        self, train: Data, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Data, Data]]:
        """Every frame is in every fold: it is its measurements that are held out."""
        operator, y, *guess = train
        m = y.shape[1]
        if m < 2:
            raise InfeasibleError("one measurement a frame leaves none to hold out")

        def part(kept: np.ndarray) -> Data:
            return Subset(as_operator(operator), np.flatnonzero(kept)), y[:, kept], *guess

        fold = rng.permutation(m) % count
        return ((part(fold != k), part(fold == k)) for k in range(min(count, m)))

    def loss(self, fitted: Any, held_out: Data) -> float:
        operator, y = held_out[:2]
        signal = fitted_signal(fitted, (len(y), *operator.shape[2:]))
        return float(np.mean((operator.amplitudes(signal) - y) ** 2, dtype=np.float64))


def fitted_signal(fitted: Any, shape: tuple[int, ...]) -> np.ndarray:
    signal = np.asarray(getattr(fitted, "signal_", None))
    if signal.shape != shape:
        raise InputError(
            f"{type(fitted).__name__}.fit must set signal_ to an array (frames, rows, cols) of "
            f"shape {shape}, not {signal.shape}"
        )
    return signal
