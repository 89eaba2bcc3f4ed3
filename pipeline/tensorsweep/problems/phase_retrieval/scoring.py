"""Errors up to each frame's own phase, which amplitudes cannot determine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorsweep.algebra.operators.base import phase
from tensorsweep.algebra.tucker_manifold import TuckerTensor
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays, Instance, Score
from tensorsweep.problems.phase_retrieval.protocol import HeldOut, fitted_signal
from tensorsweep.solvers.parameters import per_mode
from tensorsweep.solvers.phase_retrieval.measurements import as_operator


def score(fitted: Any, instance: Instance) -> Score:
    truth = instance.truth
    if truth is None or isinstance(truth, HeldOut):
        return _without_truth(fitted, instance)
    signal = fitted_signal(fitted, truth.shape)
    metrics = errors(signal, truth)
    if (ranks := getattr(fitted, "ranks_", None)) is not None:
        if np.shape(ranks) != (3,):
            raise InputError(
                f"{type(fitted).__name__}.ranks_ must be the ranks along (frames, rows, cols), "
                f"not {ranks!r}; a matrix model of rank r has (r, rows, cols)"
            )
        metrics |= floors(truth, per_mode("ranks_", ranks, truth.shape))

    def estimate() -> Arrays:
        return {**_kept(fitted, aligned(signal, truth)), "truth": truth}

    return Score(metrics, estimate)


def _without_truth(fitted: Any, instance: Instance) -> Score:
    """The relative misfit of the amplitudes: held out, if any are, and fitted."""
    operator, y = as_operator(instance.train[0]), instance.train[1]
    signal = fitted_signal(fitted, (len(y), *operator.shape[2:]))
    parts = {"test_misfit": instance.truth, "train_misfit": (operator, y)}
    metrics = {
        name: float(np.linalg.norm(part[0].amplitudes(signal) - part[1]) / np.linalg.norm(part[1]))
        for name, part in parts.items()
        if part is not None
    }
    # Each frame's own phase is arbitrary, so it is shown with a positive sum.
    return Score(metrics, lambda: _kept(fitted, aligned(signal, np.ones(1))))


def _kept(fitted: Any, frames: np.ndarray) -> Arrays:
    arrays = {"signal": frames.astype(np.complex64 if np.iscomplexobj(frames) else np.float32)}
    history = getattr(fitted, "history_", None)
    if isinstance(history, np.ndarray) and history.shape[1:] == (2,) and history.size:
        arrays["history"] = history
    return arrays


def aligned(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each frame of the estimate, turned by the phase that brings it nearest to the truth."""
    estimate = _double(estimate)
    overlaps = np.sum(estimate.conj() * truth, axis=(1, 2), keepdims=True)
    return estimate * phase(overlaps)


def errors(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """`mat_dist` (equation 4.20 of Kwon's thesis), and `rel_error`, its share of ‖truth‖."""
    distance = float(np.linalg.norm(aligned(estimate, truth) - truth))
    return {"rel_error": distance / float(np.linalg.norm(_double(truth))), "mat_dist": distance}


def floors(truth: np.ndarray, ranks: Sequence[int]) -> dict[str, float]:
    """The errors of the best approximation of that multilinear rank.

    They are exact for a matrix model. For a Tucker model they come from higher-order orthogonal
    iteration, which finds a local optimum.
    """
    best = TuckerTensor.nearest(_double(truth), ranks, sweeps=5).full
    return {f"{name}_floor": value for name, value in errors(best, truth).items()}


def _double(array: np.ndarray) -> np.ndarray:
    return array.astype(np.result_type(array, np.float64))
