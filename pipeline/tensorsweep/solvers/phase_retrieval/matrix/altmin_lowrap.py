"""AltMinLowRaP: alternating minimisation for low-rank phase retrieval."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.flow import rwf_step
from tensorsweep.solvers.phase_retrieval.matrix.model import MatrixModel, alternate
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements


@dataclass(kw_only=True, eq=False, repr=False)
class AltMinLowRaP(MatrixModel):
    """Minimise Σ_k ‖y_k − |A_k* U b_k|‖² over U (pixels, rank) and each b_k.

    The method of Nayer et al., as section 4.2.2 of Kwon's thesis gives it: repeat RWF for each
    b_k, the phases, least squares for U, and a QR. Ours has TSPR's start, and restarts.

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

    def _iterates(self, data: Measurements, basis: np.ndarray) -> Iterator[Iterate]:
        return alternate(data, basis, self.rwf_iter, rwf_step(data), self.cg_iter)
