"""AltMinTrunc: alternating least squares for low-rank phase retrieval."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.matrix.model import MatrixModel, alternate
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements


@dataclass(kw_only=True, eq=False, repr=False)
class AltMinTrunc(MatrixModel):
    """Minimise Σ_k ‖c_k y_k − A_k* U b_k‖² over U (pixels, rank), each b_k and the phases c_k.

    The earlier baseline of Kwon's thesis, which does not define it. Repeat the phases, least
    squares for U, and least squares for each b_k. Ours has TSPR's start, and restarts.

    Parameters:
        cg_iter: The most conjugate gradient steps for U in each alternation.
    """

    cg_iter: int = 50

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("cg_iter", self.cg_iter)

    def _iterates(self, data: Measurements, basis: np.ndarray) -> Iterator[Iterate]:
        # On a whitened design, one unit step solves the least squares for the b_k.
        return alternate(data, basis, rwf_iter=1, step=1.0, cg_iter=self.cg_iter)
