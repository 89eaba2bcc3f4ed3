"""Bayesian model correction, which also works with fewer measurements than pixels.

It is generalised approximate message passing (Rangan) around a prior that is fitted as it goes:

1. Predict each measurement from all the others, as a Gaussian of mean p and variance v.
2. Replace its hard phase by the posterior mean, which for real data is y · tanh(y p / v).
3. Project the residuals back. That gives each frame plus white noise of a known level.
4. Denoise the stack under the patch prior, and repeat.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import i0e, i1e

from tensorsweep.algebra.operators.base import energies, phase
from tensorsweep.solvers.phase_retrieval.correction.patch_prior import denoise
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

DAMPING = 0.3  # The last iterate's weight; undamped messages can oscillate.
PATIENCE, MIN_GAIN = 2, 0.005  # Damped losses do not fall steadily, so slow steps are tolerated.
MAX_LEVERAGE = 0.9  # Leave-one-out residuals are divided by 1 − leverage, which must stay positive.
MIN_INFORMATION = 0.05  # Messages are divided by the information, which is 0 for unknown phases.


def correct(data: Measurements, x: np.ndarray, n_parameters: int, steps: int) -> np.ndarray:
    """The iterate that best predicts left-out measurements: x itself, if none does better.

    x is a least-squares fit with `n_parameters` free entries.
    """
    z = data.operator.forward(x)
    leverage = min(n_parameters * (1 + data.is_complex) / data.y.size, MAX_LEVERAGE)
    prediction = z - leverage / (1 - leverage) * (data.y * phase(z) - z)
    best, least, waited = x, data.loss(prediction), 0
    iterates = _messages(data, x, prediction)
    for _ in range(steps):
        if least <= data.rounding_loss or waited > PATIENCE:
            break
        x, loss = next(iterates)
        waited = 0 if loss < (1 - MIN_GAIN) * least else waited + 1
        if loss < least:
            best, least = x, loss
    return best


def _messages(
    data: Measurements, x: np.ndarray, prediction: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Each estimate, with the loss of its leave-one-out predictions."""
    m = data.y.shape[1]
    variance = data.misfits(prediction)[:, None] / m + data.rounding_loss
    last = None
    while True:
        residual, variance = _soft_residual(data, prediction, variance)
        # The share of a linear measurement's information that is left without its phase.
        share = np.clip(energies(residual)[:, None] / (m * variance), MIN_INFORMATION, 1)
        message = residual / share
        state = [x + data.operator.adjoint(message) / data.curvature, message, variance / share]
        if last is not None:
            state = [new + DAMPING * (old - new) for new, old in zip(state, last, strict=True)]
        noisy, message, noise = last = state
        deviation = np.sqrt(noise[..., None] / data.curvature)
        x, freedom = denoise(noisy / deviation)
        x *= deviation
        # The Onsager term takes each measurement's own influence out of its prediction.
        leverage = np.minimum(freedom[:, None] / m, MAX_LEVERAGE)
        prediction = data.operator.forward(x) - leverage * message
        yield x, data.loss(prediction)


def _soft_residual(
    data: Measurements, prediction: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """E[z | y] − prediction, and each frame's variance after two steps of EM."""
    modulus = np.abs(prediction)
    overlap, misfit = data.y * modulus, (data.y - modulus) ** 2 + data.rounding_loss
    for _ in range(2):
        ratio = overlap / variance
        mean_cosine = i1e(2 * ratio) / i0e(2 * ratio) if data.is_complex else np.tanh(ratio)
        squares = misfit + 2 * overlap * np.maximum(1 - mean_cosine, 0)
        variance = squares.mean(axis=1, keepdims=True)
    return data.y * mean_cosine * phase(prediction) - prediction, variance
