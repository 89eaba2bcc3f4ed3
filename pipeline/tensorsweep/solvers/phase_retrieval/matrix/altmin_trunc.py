"""AltMinTrunc: alternating least squares from a truncated spectral start."""

from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.least_squares import along_frames, least_squares
from tensorsweep.solvers.phase_retrieval.matrix.model import MatrixModel
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import Reduced


@dataclass(kw_only=True, eq=False, repr=False)
class AltMinTrunc(MatrixModel):
    """Minimise Σ_k ‖c_k y_k − A_k* U b_k‖² over U (pixels, rank), each b_k and the phases c_k.

    The earlier baseline of Kwon's thesis, which does not define it. Repeat the phases, least
    squares for U, and least squares for each b_k. The published start takes U from the pooled
    matrix (4.8) with a threshold for each frame.

    Parameters:
        cg_iter: The most conjugate gradient steps for U in each alternation.
    """

    cg_iter: int = 50
    _threshold_per_frame = True

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("cg_iter", self.cg_iter)

    def _update_coefficients(
        self, data: Measurements, reduced: Reduced, b: np.ndarray
    ) -> np.ndarray:
        # On a whitened design, one unit step solves the least squares.
        return reduced.flow(b, steps=1, step=1.0)

    def _update_basis(
        self, data: Measurements, b: np.ndarray, x: np.ndarray, z: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        return least_squares(data, x, z, target, along_frames(np.linalg.qr(b)[0]), self.cg_iter)[0]
