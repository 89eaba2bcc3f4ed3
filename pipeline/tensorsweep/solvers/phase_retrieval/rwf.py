"""Reshaped Wirtinger flow, frame by frame."""

from typing import Any

import numpy as np

from tensorsweep.solvers.phase_retrieval.base import PhaseRetrieval, bounded
from tensorsweep.solvers.phase_retrieval.flow import flow, reshaped_gradient, rwf_step
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.progress import Progress
from tensorsweep.solvers.phase_retrieval.spectral import frame_start, intensities


class RWF(PhaseRetrieval):
    """Minimise ‖y_k − |A_k* x_k|‖² for each frame alone. It needs m well above the pixels.

    Start from the leading eigenvector of Σ y a a* over λ ≤ y ≤ 5λ, where λ is the frame's root
    mean square amplitude; then repeat x ← x − (μ/m) A(A*x − y · phase(A*x)).

    Parameters:
        step: μ. By default 0.8 for real and 1.2 for complex measurements.
        max_iter: The most steps for a frame.
        tol: Stop once each frame's misfit falls by less than this share a step.
        random_state: Seeds the eigensolver.
    """

    def __init__(
        self,
        *,
        step: float | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        self.step, self.max_iter, self.tol, self.random_state = step, max_iter, tol, random_state

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        if self.step is not None:
            bounded("step", self.step)

    def _solve(self, data: Measurements, rng: np.random.Generator) -> tuple[np.ndarray, Progress]:
        relative = np.sqrt(intensities(data.y))
        x = frame_start(data, relative * ((relative >= 1) & (relative <= 5)), rng)
        step = self.step or rwf_step(data)
        return flow(data, x, reshaped_gradient, step, self.max_iter, self.tol)
