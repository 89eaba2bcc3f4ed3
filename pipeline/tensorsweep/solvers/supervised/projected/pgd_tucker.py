"""Projected gradient descent on tensors of low Tucker rank."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from tensorsweep.algebra.decompositions import truncate
from tensorsweep.algebra.tucker_manifold import dimension
from tensorsweep.solvers.parameters import is_auto, per_mode
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.projected.base import ProjectedGradient, Size
from tensorsweep.solvers.supervised.projected.descent import Objective, descend


@dataclass(repr=False, eq=False)
class PGDTucker(ProjectedGradient):
    """Minimise ‖y − ⟨X, B⟩‖² over B = G ×₁ U₁ … ×_K U_K, projecting by the truncated HOSVD.

    X is (samples, *shape) and B is `shape`. This is the low-rank baseline of Ahmed, Raja and Bajwa
    (SIAM J. Math. Data Sci., 2020).

    Parameters
    ----------
    rank : int, list of int or "auto"
        The Tucker rank: one number, or one for each mode.
    alpha, max_iter, tol
        The ridge penalty and when to stop: see `ProjectedGradient`.
    """

    rank: Any = "auto"
    _: KW_ONLY
    alpha: float | str = "auto"
    max_iter: int = 1000
    tol: float = 2e-3

    def _fit(self, objective: Objective, size: Size, start: np.ndarray | None) -> Fit:
        stages = [np.minimum(size.rank, cap) for cap in self._stages(objective, size, start)]
        projections = [partial(truncate, ranks=ranks) for ranks in stages]
        return descend(objective, projections, start, self.max_iter, self.tol)

    def _size(self, shape: tuple[int, ...]) -> Size:
        return Size(per_mode("rank", 1 if is_auto(self.rank) else self.rank, shape))

    def _n_parameters(self, size: Size, shape: tuple[int, ...]) -> int:
        return dimension(shape, size.rank)
