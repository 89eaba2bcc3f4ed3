"""AltMinLowRaP: alternating minimisation for low-rank phase retrieval."""

from typing import Any

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.flow import rwf_step
from tensorsweep.solvers.phase_retrieval.least_squares import along_frames, least_squares
from tensorsweep.solvers.phase_retrieval.matrix_model import MatrixModel
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import Reduced
from tensorsweep.solvers.phase_retrieval.spectral import truncated_weights


class AltMinLowRaP(MatrixModel):
    """Minimise Σ_k ‖y_k − |A_k* U b_k|‖² over U (pixels, rank) and each b_k.

    The method of Nayer et al., as section 4.2.2 of Kwon's thesis gives it: start U from the
    truncated pooled matrix (4.8); then repeat RWF for each b_k, the phases, least squares for U,
    and a QR.

    Parameters:
        rank: The rank across frames, or "auto" to choose it on held-out measurements.
        correction: "none", "rwf" or "bayes", applied to the low-rank estimate.
        correction_iter: The most steps of the correction.
        init: "pooled" grows the rank from one image, like TSPR; "thesis" is the published start.
        alpha: The published start drops amplitudes above this many times their RMS.
        rwf_iter: The most RWF steps for the b_k in each alternation.
        cg_iter: The most conjugate gradient steps for U in each alternation.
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
        cg_iter: int = 50,
        restarts: int = 5,
        holdout: float = 0.1,
        max_iter: int = 500,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.rank, self.correction, self.correction_iter = rank, correction, correction_iter
        self.alpha, self.rwf_iter, self.cg_iter = alpha, rwf_iter, cg_iter
        self.holdout, self.max_iter, self.tol = holdout, max_iter, tol
        self.init, self.restarts, self.random_state = init, restarts, random_state

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("rwf_iter", self.rwf_iter)
        count("cg_iter", self.cg_iter)

    def _start_weights(self, y: np.ndarray) -> np.ndarray:
        return truncated_weights(y, self.alpha, per_frame=False)

    def _update_coefficients(
        self, data: Measurements, reduced: Reduced, b: np.ndarray
    ) -> np.ndarray:
        return reduced.flow(b, self.rwf_iter, rwf_step(data))

    def _update_basis(
        self, data: Measurements, b: np.ndarray, x: np.ndarray, z: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        return least_squares(data, x, z, target, along_frames(np.linalg.qr(b)[0]), self.cg_iter)[0]
