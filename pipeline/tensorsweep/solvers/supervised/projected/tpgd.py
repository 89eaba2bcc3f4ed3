"""Tensor projected gradient descent, for coefficients of low Tucker rank with sparse factors."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tensorsweep.algebra.decompositions import truncate
from tensorsweep.algebra.tucker_manifold import dimension
from tensorsweep.solvers.parameters import is_auto, per_mode
from tensorsweep.solvers.supervised.projected.base import ProjectedGradient
from tensorsweep.solvers.supervised.projected.descent import (
    Objective,
    Projection,
    accelerated_descent,
)
from tensorsweep.solvers.supervised.projected.sparse_hosvd import sparse_hosvd
from tensorsweep.solvers.supervised.regressor import Fit
from tensorsweep.solvers.supervised.validation import Search, Sizes, choose_tucker_rank
from tensorsweep.solvers.supervised.whitening import Basis


class TPGD(ProjectedGradient):
    """Minimise ‖y − ⟨X, B⟩‖² over B = G ×₁ U₁ … ×_K U_K with sparse columns in each U_k.

    X is (samples, *shape) and B is `shape`. The projection is the sparse HOSVD. From Ahmed, Raja
    and Bajwa (SIAM J. Math. Data Sci., 2020).

    Parameters
    ----------
    rank : int, list of int or "auto"
        The Tucker rank: one number, or one for each mode.
    sparsity : int, list of int or "auto"
        The non-zeros in each *principal component* of a mode. Components mix the true factor's
        columns, so this has to cover all their rows: about rank × the true column sparsity. The
        true column sparsity itself is too small, and the fit then stalls at a large error.
        "auto" chooses a fraction of each mode by validation.
    step, alpha, max_iter, tol
        The step ("auto" or fixed), the ridge penalty and when to stop: see `ProjectedGradient`.
        A fixed step also selects the published hard truncation in the sparse HOSVD.
    """

    def __init__(
        self,
        rank: Any = "auto",
        sparsity: Any = "auto",
        step: float | str = "auto",
        alpha: float | str = "auto",
        max_iter: int = 1000,
        tol: float = 5e-3,
    ) -> None:
        super().__init__(rank, step, alpha, max_iter, tol)
        self.sparsity = sparsity

    def _sizes(self, shape: tuple[int, ...]) -> Sizes:
        sparsity = _fraction(shape, 0.5) if is_auto(self.sparsity) else self.sparsity
        return {
            "rank": per_mode("rank", 1 if is_auto(self.rank) else self.rank, shape),
            "sparsity": per_mode("sparsity", sparsity, shape),
        }

    def _choose(self, search: Search, shape: tuple[int, ...]) -> None:
        # The best rank and the best sparsity depend on each other.
        for _ in range(2):
            if is_auto(self.sparsity):
                search.walk("sparsity", (_fraction(shape, 0.5 * 0.7**k) for k in range(1, 12)))
                search.walk("sparsity", (_fraction(shape, part) for part in (0.7, 1)), patience=2)
            if is_auto(self.rank):
                choose_tucker_rank(search, shape)

    def _projection(self, sizes: Sizes) -> Projection:
        taper = is_auto(self.step)
        return lambda tensor: sparse_hosvd(tensor, sizes["rank"], sizes["sparsity"], taper)

    def _descend(self, objective: Objective, sizes: Sizes, start: np.ndarray | None) -> Fit:
        if objective.basis.is_identity:
            return super()._descend(objective, sizes, start)
        # Whitening keeps ranks but not zeros, so it can only supply a low-rank start.
        low_rank = partial(truncate, ranks=sizes["rank"])
        rough = accelerated_descent(objective, low_rank, start, self.max_iter, self.tol)
        fit = super()._descend(replace(objective, basis=Basis()), sizes, rough.coef)
        return replace(fit, losses=rough.losses + fit.losses)

    def _n_parameters(self, sizes: Sizes, shape: tuple[int, ...]) -> int:
        return dimension(list(map(max, sizes["sparsity"], sizes["rank"])), sizes["rank"])


def _fraction(shape: tuple[int, ...], fraction: float) -> tuple[int, ...]:
    return tuple(int(np.ceil(fraction * size)) for size in shape)
