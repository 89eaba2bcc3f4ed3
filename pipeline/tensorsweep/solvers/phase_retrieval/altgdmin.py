"""AltGDMin: a gradient step for the shared basis, and a full solve for each frame."""

from typing import Any

import numpy as np

from tensorsweep.solvers.parameters import count, one_of
from tensorsweep.solvers.phase_retrieval.flow import rwf_step
from tensorsweep.solvers.phase_retrieval.least_squares import along_frames, least_squares
from tensorsweep.solvers.phase_retrieval.matrix_model import MatrixModel
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import Reduced
from tensorsweep.solvers.phase_retrieval.spectral import truncated_weights


class AltGDMin(MatrixModel):
    """Minimise Σ_k ‖y_k − |A_k* U b_k|‖² over U (pixels, rank) and each b_k.

    The method of Nayer and Vaswani (arXiv 2102.10217): AltMinLowRaP with one gradient step and a
    QR in place of the least squares for U. The step's length is the exact one for fixed phases.

    Parameters:
        rank: The rank across frames, or "auto" to choose it on held-out measurements.
        correction: "none", "rwf" or "bayes", applied to the low-rank estimate.
        correction_iter: The most steps of the correction.
        init: "pooled" grows the rank from one image, like TSPR; "thesis" is the published start.
        alpha: The published start drops amplitudes above this many times their RMS.
        rwf_iter: The most RWF steps for the b_k in each alternation.
        scaled: Scale the gradient by (B*B)⁻¹, so that weak components move as fast as strong
            ones. False gives the plain gradient, which is slow on ill-conditioned signals.
        restarts: The most further pooled starts, tried where a local minimum is suspected.
        holdout: The share of measurements that "auto" holds out.
        max_iter: The most alternations.
        tol: Stop once the misfit falls by less than this share an alternation.
        random_state: Seeds the eigensolver and the held-out split.
    """

    def __init__(
        self,
        rank: Any = "auto",
        *,
        correction: str | None = "none",
        correction_iter: int = 30,
        init: str = "pooled",
        alpha: float = 3.0,
        rwf_iter: int = 25,
        scaled: bool = True,
        restarts: int = 5,
        holdout: float = 0.1,
        max_iter: int = 1000,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.rank, self.correction, self.correction_iter = rank, correction, correction_iter
        self.alpha, self.rwf_iter, self.scaled = alpha, rwf_iter, scaled
        self.holdout, self.max_iter, self.tol = holdout, max_iter, tol
        self.init, self.restarts, self.random_state = init, restarts, random_state

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("rwf_iter", self.rwf_iter)
        one_of("scaled", self.scaled, (True, False))

    def _start_weights(self, y: np.ndarray) -> np.ndarray:
        return truncated_weights(y, self.alpha, per_frame=False)

    def _update_coefficients(
        self, data: Measurements, reduced: Reduced, b: np.ndarray
    ) -> np.ndarray:
        return reduced.flow(b, self.rwf_iter, rwf_step(data))

    def _update_basis(
        self, data: Measurements, b: np.ndarray, x: np.ndarray, z: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        loadings = np.linalg.qr(b)[0] if self.scaled else b / (np.linalg.norm(b) or 1)
        return least_squares(data, x, z, target, along_frames(loadings), steps=1)[0]
