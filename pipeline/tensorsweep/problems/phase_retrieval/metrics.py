"""Errors up to each frame's own phase, which amplitudes cannot determine."""

from collections.abc import Sequence

import numpy as np

from tensorsweep.algebra.operators.base import phase
from tensorsweep.algebra.tucker_manifold import TuckerTensor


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
