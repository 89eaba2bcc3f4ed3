"""Fit to (A, y), validate on held-out measurements, and score against the true frames."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorsweep.algebra.operators.base import Operator, Subset
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Arrays, Instance, Protocol, Score
from tensorsweep.problems.phase_retrieval.metrics import aligned, errors, floors
from tensorsweep.solvers.parameters import per_mode

Data = tuple[Operator, np.ndarray]


class PhaseRetrieval(Protocol):
    """A solver has `fit(A, y)` and then `signal_`. With `ranks_` it also gets the floors."""

    def score(self, fitted: Any, instance: Instance) -> Score:
        truth = instance.truth
        signal = _signal(fitted, truth.shape)
        metrics = errors(signal, truth)
        if (ranks := getattr(fitted, "ranks_", None)) is not None:
            if np.shape(ranks) != (3,):
                raise InputError(
                    f"{type(fitted).__name__}.ranks_ must be the ranks along (frames, rows, cols), "
                    f"not {ranks!r}; a matrix model of rank r has (r, rows, cols)"
                )
            metrics |= floors(truth, per_mode("ranks_", ranks, truth.shape))

        def estimate() -> Arrays:
            frames = aligned(signal, truth)
            single = np.complex64 if np.iscomplexobj(frames) else np.float32
            return {"signal": frames.astype(single), "truth": truth}

        return Score(metrics, estimate)

    def folds(
        self, train: Data, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Data, Data]]:
        """Every frame is in every fold: it is its measurements that are held out."""
        operator, y = train
        m = y.shape[1]
        if m < 2:
            raise InfeasibleError("one measurement a frame leaves none to hold out")

        def part(kept: np.ndarray) -> Data:
            return Subset(operator, np.flatnonzero(kept)), y[:, kept]

        fold = rng.permutation(m) % count
        return ((part(fold != k), part(fold == k)) for k in range(min(count, m)))

    def loss(self, fitted: Any, held_out: Data) -> float:
        operator, y = held_out
        signal = _signal(fitted, (len(y), *operator.shape[2:]))
        return float(np.mean((operator.amplitudes(signal) - y) ** 2, dtype=np.float64))


def _signal(fitted: Any, shape: tuple[int, ...]) -> np.ndarray:
    signal = np.asarray(getattr(fitted, "signal_", None))
    if signal.shape != shape:
        raise InputError(
            f"{type(fitted).__name__}.fit must set signal_ to an array (frames, rows, cols) of "
            f"shape {shape}, not {signal.shape}"
        )
    return signal
