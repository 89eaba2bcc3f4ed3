"""AltGDMin: a gradient step for the shared basis, and a full solve for each frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.flow import rwf_step
from tensorsweep.solvers.phase_retrieval.matrix.model import MatrixModel, alternate
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements


@dataclass(kw_only=True, eq=False, repr=False)
class AltGDMin(MatrixModel):
    """Minimise Σ_k ‖y_k − |A_k* U b_k|‖² over U (pixels, rank) and each b_k.

    The method of Nayer and Vaswani (arXiv 2102.10217): AltMinLowRaP with one gradient step and a
    QR in place of the least squares for U. Ours scales the gradient by (B*B)⁻¹, so that weak
    components move as fast as strong ones, and takes the exact step for fixed phases.

    Parameters:
        rwf_iter: The most RWF steps for the b_k in each alternation.
    """

    rwf_iter: int = 25
    max_iter: int = 1000

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("rwf_iter", self.rwf_iter)

    def _iterates(self, data: Measurements, basis: np.ndarray) -> Iterator[Iterate]:
        return alternate(data, basis, self.rwf_iter, rwf_step(data), 1)
