"""The low-rank Tucker baseline of Ahmed, Raja and Bajwa, as they ran it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsweep.algebra.decompositions import leading_subspace
from tensorsweep.algebra.tensor import multi_mode_dot, unfold
from tensorsweep.solvers.parameters import per_mode
from tensorsweep.solvers.published.regression.tpgd import PublishedDescent


@dataclass(repr=False, eq=False)
class PGDTuckerPublished(PublishedDescent):
    """TPGD's loop in which H is the truncated HOSVD, with each mode read from the whole tensor.

    Parameters
    ----------
    rank : the Tucker rank: one number, or one for each mode.
    """

    rank: Any

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        per_mode("rank", self.rank, shape)

    def _project(self, tensor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        ranks = per_mode("rank", self.rank, tensor.shape)
        factors = [leading_subspace(unfold(tensor, k), rank) for k, rank in enumerate(ranks)]
        core = multi_mode_dot(tensor, [factor.T for factor in factors])
        return multi_mode_dot(core, factors)
