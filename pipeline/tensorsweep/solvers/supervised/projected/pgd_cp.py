"""Projected gradient descent on tensors of low CP rank."""

from math import prod

import numpy as np

from tensorsweep.algebra.decompositions import cp_als, cp_to_tensor, hosvd
from tensorsweep.algebra.tensor import multi_mode_dot
from tensorsweep.solvers.parameters import count, is_auto
from tensorsweep.solvers.supervised.projected.base import ProjectedGradient
from tensorsweep.solvers.supervised.projected.descent import Projection
from tensorsweep.solvers.supervised.validation import Search, Sizes, doublings


class PGDCP(ProjectedGradient):
    """Minimise ‖y − ⟨X, B⟩‖² over B = Σ_r a_r ∘ b_r ∘ …, projecting by a CP fit.

    X is (samples, *shape) and B is `shape`. This is the CP baseline of Ahmed, Raja and Bajwa
    (SIAM J. Math. Data Sci., 2020). Each CP fit continues from the one before.

    Parameters
    ----------
    rank : int or "auto"
        The number of rank-one terms.
    step, alpha, max_iter, tol
        The step ("auto" or fixed), the ridge penalty and when to stop: see `ProjectedGradient`.
    """

    def _sizes(self, shape: tuple[int, ...]) -> Sizes:
        return {"rank": 1 if is_auto(self.rank) else count("rank", self.rank)}

    def _choose(self, search: Search, shape: tuple[int, ...]) -> None:
        search.walk("rank", range(2, prod(shape) // max(shape) + 1), patience=2)

    def _projection(self, sizes: Sizes) -> Projection:
        rank = sizes["rank"]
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
            parts = cp_als(core, rank, start, sweeps=10)
            factors = [u @ part for u, part in zip(bases, parts, strict=True)]
            return cp_to_tensor(factors)

        return project

    def _smaller(self, sizes: Sizes) -> list[Sizes]:
        return [{"rank": rank} for rank in doublings(sizes["rank"])]

    def _n_parameters(self, sizes: Sizes, shape: tuple[int, ...]) -> int:
        return min(sizes["rank"] * (sum(shape) - len(shape) + 1), prod(shape))
