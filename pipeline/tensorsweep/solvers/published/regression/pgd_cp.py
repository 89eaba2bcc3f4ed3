"""The low-rank CP baseline of Ahmed, Raja and Bajwa, as they ran it."""

from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.decompositions import cp_als, cp_to_tensor
from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.published.regression.tpgd import PublishedDescent

SWEEPS, SWEEP_TOL = 50, 1e-4
"""The Tensor Toolbox's defaults. Its tolerance is on the residual's norm, ours on the square."""


@dataclass(repr=False, eq=False)
class PGDCPPublished(PublishedDescent):
    """TPGD's loop in which H is a CP fit by alternating least squares.

    Every fit starts from new random factors, so the loss seldom settles before `max_iter`.

    Parameters
    ----------
    rank : the number of rank-one terms.
    """

    rank: int

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("rank", self.rank)

    def _project(self, tensor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        start = [rng.random((size, self.rank)) for size in tensor.shape]
        return cp_to_tensor(cp_als(tensor, self.rank, start, SWEEPS, SWEEP_TOL))
