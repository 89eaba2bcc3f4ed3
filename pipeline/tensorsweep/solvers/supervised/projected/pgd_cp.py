"""Projected gradient descent on tensors of low CP rank."""

from dataclasses import KW_ONLY, dataclass
from math import prod
from typing import Any

import numpy as np

from tensorsweep.algebra.decompositions import cp_als, cp_to_tensor, hosvd
from tensorsweep.algebra.tensor import multi_mode_dot
from tensorsweep.solvers.parameters import count, is_auto
from tensorsweep.solvers.search import Search, growing
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.projected.base import ProjectedGradient, Size
from tensorsweep.solvers.supervised.projected.descent import Objective, Projection, descend

PROJECTION_SWEEPS = 10
"""Each CP fit continues from the one before, so a few sweeps keep up with the descent."""


@dataclass(repr=False, eq=False)
class PGDCP(ProjectedGradient):
    """Minimise ‖y − ⟨X, B⟩‖² over B = Σ_r a_r ∘ b_r ∘ …, projecting by a CP fit.

    X is (samples, *shape) and B is `shape`. This is the CP baseline of Ahmed, Raja and Bajwa
    (SIAM J. Math. Data Sci., 2020). Each CP fit continues from the one before.

    Parameters
    ----------
    rank : int or "auto"
        The number of rank-one terms.
    alpha, max_iter, tol
        The ridge penalty and when to stop: see `ProjectedGradient`.
    """

    rank: Any = "auto"
    _: KW_ONLY
    alpha: float | str = "auto"
    max_iter: int = 1000
    tol: float = 2e-3

    def _fit(self, objective: Objective, size: Size, start: np.ndarray | None) -> Fit:
        projections = [_projection(rank) for rank in self._stages(objective, size, start)]
        return descend(objective, projections, start, self.max_iter, self.tol)

    def _size(self, shape: tuple[int, ...]) -> Size:
        return Size(1 if is_auto(self.rank) else count("rank", self.rank))

    def _choose_size(self, search: Search[Size, Any], shape: tuple[int, ...]) -> None:
        search.grow(map(Size, growing(prod(shape) // max(shape))))

    def _n_parameters(self, size: Size, shape: tuple[int, ...]) -> int:
        return min(size.rank * (sum(shape) - len(shape) + 1), prod(shape))


def _projection(rank: int) -> Projection:
    factors: list[np.ndarray] = []

    def project(tensor: np.ndarray) -> np.ndarray:
        nonlocal factors
        # A tensor of CP rank R has Tucker rank at most R, so the fit needs only a small core.
        core, bases = hosvd(tensor, [min(rank, size) for size in tensor.shape])
        if tensor.ndim <= 2:
            return multi_mode_dot(core, bases)
        # A term that has vanished would stay at zero, so the fit then starts afresh.
        warm = factors and factors[-1].any(axis=0).all()
        start = [u.T @ f for u, f in zip(bases, factors, strict=True)] if warm else None
        parts = cp_als(core, rank, start, sweeps=PROJECTION_SWEEPS)
        factors = [u @ part for u, part in zip(bases, parts, strict=True)]
        return cp_to_tensor(factors)

    return project
