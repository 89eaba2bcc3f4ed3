"""Reshaped Wirtinger flow, frame by frame."""

from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.phase_retrieval.base import PhaseRetrieval, Solution
from tensorsweep.solvers.phase_retrieval.flow import flow, reshaped_gradient, rwf_step
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.spectral import frame_start, intensities


@dataclass(kw_only=True, eq=False, repr=False)
class RWF(PhaseRetrieval):
    """Minimise ‖y_k − |A_k* x_k|‖² for each frame alone. It needs m well above the pixels.

    Start from the leading eigenvector of Σ y a a* over λ ≤ y ≤ 5λ, where λ is the frame's root
    mean square amplitude; then repeat x ← x − (μ/m) A(A*x − y · phase(A*x)).

    Parameters:
        step: μ. By default 0.8 for real and 1.2 for complex measurements.
    """

    step: float | None = None
    max_iter: int = 1000
    tol: float = 1e-4

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        if self.step is not None:
            positive("step", self.step)

    def _solve(self, data: Measurements, rng: np.random.Generator) -> Solution:
        relative = np.sqrt(intensities(data.y))
        x = frame_start(data, relative * ((relative >= 1) & (relative <= 5)), rng)
        step = self.step or rwf_step(data)
        return flow(data, x, reshaped_gradient, step, self.max_iter, self.tol)
