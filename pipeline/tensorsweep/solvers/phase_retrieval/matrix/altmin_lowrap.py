"""AltMinLowRaP: alternating minimisation for low-rank phase retrieval."""

from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.flow import rwf_step
from tensorsweep.solvers.phase_retrieval.least_squares import along_frames, least_squares
from tensorsweep.solvers.phase_retrieval.matrix.model import MatrixModel
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import Reduced


@dataclass(kw_only=True, eq=False, repr=False)
class AltMinLowRaP(MatrixModel):
    """Minimise Σ_k ‖y_k − |A_k* U b_k|‖² over U (pixels, rank) and each b_k.

    The method of Nayer et al., as section 4.2.2 of Kwon's thesis gives it: repeat RWF for each
    b_k, the phases, least squares for U, and a QR. The published start takes U from the truncated
    pooled matrix (4.8).

    Parameters:
        rwf_iter: The most RWF steps for the b_k in each alternation.
        cg_iter: The most conjugate gradient steps for U in each alternation.
    """

    rwf_iter: int = 25
    cg_iter: int = 50

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("rwf_iter", self.rwf_iter)
        count("cg_iter", self.cg_iter)

    def _update_coefficients(
        self, data: Measurements, reduced: Reduced, b: np.ndarray
    ) -> np.ndarray:
        return reduced.flow(b, self.rwf_iter, rwf_step(data))

    def _update_basis(
        self, data: Measurements, b: np.ndarray, x: np.ndarray, z: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        return least_squares(data, x, z, target, along_frames(np.linalg.qr(b)[0]), self.cg_iter)[0]
