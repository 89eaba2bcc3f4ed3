"""Truncated Wirtinger flow, frame by frame."""

from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.operators.base import energies
from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.phase_retrieval.base import PhaseRetrieval, Solution
from tensorsweep.solvers.phase_retrieval.flow import flow
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.spectral import frame_start, truncated_weights

_LOWEST, _HIGHEST, _OUTLIER = 0.3, 5.0, 5.0  # The truncation thresholds of Chen and Candès.


@dataclass(kw_only=True, eq=False, repr=False)
class TWF(PhaseRetrieval):
    """Maximise the Poisson likelihood of y² for each frame alone (Chen and Candès).

    Start from the leading eigenvector of the truncated Σ y² a a*; then, with z = A*x, repeat
    x ← x − (2μ/m) Σ a (|z|² − y²) / conj(z) over the measurements whose |z| / ‖x‖ and residual
    are typical. It needs m well above the pixels.

    Parameters:
        alpha: The start drops amplitudes above this many times their root mean square.
        step: μ.
    """

    alpha: float = 3.0
    step: float = 0.2
    max_iter: int = 2000
    tol: float = 1e-4

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        positive("alpha", self.alpha)
        positive("step", self.step)

    def _solve(self, data: Measurements, rng: np.random.Generator) -> Solution:
        x = frame_start(data, truncated_weights(data.y, self.alpha, per_frame=True), rng)
        # The flow does not descend the amplitude misfit, so it may rise for a while.
        return flow(data, x, _truncated_gradient, self.step, self.max_iter, self.tol, slack=2)


def _truncated_gradient(data: Measurements, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    z = data.operator.forward(x)
    modulus, tiny = np.abs(z), np.finfo(data.y.dtype).tiny
    excess = (modulus - data.y) * (modulus + data.y)
    relative = modulus / np.sqrt(data.gains * energies(x) + tiny)[:, None]
    size = np.abs(excess)
    kept = (relative >= _LOWEST) & (relative <= _HIGHEST)
    kept &= size <= _OUTLIER * size.mean(axis=1, keepdims=True) * relative
    return z, data.operator.adjoint(2 * excess * kept / (modulus**2 + tiny) * z)
