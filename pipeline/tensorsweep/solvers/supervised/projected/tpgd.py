"""Tensor projected gradient descent, for coefficients of low Tucker rank with sparse factors."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tensorsweep.algebra.decompositions import truncate
from tensorsweep.algebra.tucker_manifold import dimension
from tensorsweep.solvers.parameters import is_auto, per_mode
from tensorsweep.solvers.search import Search
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.projected.base import ProjectedGradient, Size
from tensorsweep.solvers.supervised.projected.descent import Objective, descend
from tensorsweep.solvers.supervised.projected.sparse_hosvd import sparse_hosvd
from tensorsweep.solvers.supervised.whitening import Basis

FRACTIONS = np.r_[0.5 * 0.7 ** np.arange(11, -1, -1), 0.7, 1]
"""The shares of each mode that `sparsity="auto"` tries, from 1%. It starts at a half."""


@dataclass(repr=False, eq=False)
class TPGD(ProjectedGradient):
    """Minimise ‖y − ⟨X, B⟩‖² over B = G ×₁ U₁ … ×_K U_K with sparse columns in each U_k.

    X is (samples, *shape) and B is `shape`. It repeats B ← H(B + μ Aᵀ(y − AB)), where H is the
    sparse HOSVD. From Ahmed, Raja and Bajwa (SIAM J. Math. Data Sci., 2020).

    Parameters
    ----------
    rank : int, list of int or "auto"
        The Tucker rank: one number, or one for each mode.
    sparsity : int, list of int or "auto"
        The non-zeros in each *principal component* of a mode. Components mix the true factor's
        columns, so this has to cover all their rows: about rank × the true column sparsity. The
        true column sparsity itself is too small, and the fit then stalls at a large error.
        "auto" chooses a fraction of each mode by validation.
    alpha, max_iter, tol
        The ridge penalty and when to stop: see `ProjectedGradient`.
    """

    rank: Any = "auto"
    sparsity: Any = "auto"
    _: KW_ONLY
    alpha: float | str = "auto"
    max_iter: int = 1000
    tol: float = 5e-3

    def _fit(self, objective: Objective, size: Size, start: np.ndarray | None) -> Fit:
        trace: list[float] = []
        if not objective.basis.is_identity:
            # Whitening keeps ranks but not zeros, so it can only supply a low-rank start.
            low_rank = partial(truncate, ranks=size.rank)
            rough = descend(objective, [low_rank], start, self.max_iter, self.tol)
            objective, start, trace = replace(objective, basis=Basis()), rough.coef, rough.trace
        project = partial(sparse_hosvd, ranks=size.rank, sparsity=size.sparsity)
        fit = descend(objective, [project], start, self.max_iter, self.tol)
        return replace(fit, trace=trace + fit.trace)

    def _size(self, shape: tuple[int, ...]) -> Size:
        rank = 1 if is_auto(self.rank) else self.rank
        sparsity = _fraction(shape, 0.5) if is_auto(self.sparsity) else self.sparsity
        return Size(per_mode("rank", rank, shape), per_mode("sparsity", sparsity, shape))

    def _choose_size(self, search: Search[Size, Any], shape: tuple[int, ...]) -> None:
        levels = sorted({_fraction(shape, fraction) for fraction in FRACTIONS})
        # The best rank and the best sparsity depend on each other.
        for _ in range(2):
            if is_auto(self.sparsity):
                # Too few places stall the fit, so a sparser model also has to be clearly better.
                rank, sparsity = search.best.size
                if not search.grow((Size(rank, s) for s in levels[::-1] if s < sparsity), 1):
                    search.grow(Size(rank, s) for s in levels if s > sparsity)
            if is_auto(self.rank):
                super()._choose_size(search, shape)

    def _n_parameters(self, size: Size, shape: tuple[int, ...]) -> int:
        return dimension(list(map(max, size.sparsity, size.rank)), size.rank)


def _fraction(shape: tuple[int, ...], fraction: float) -> tuple[int, ...]:
    return tuple(int(np.ceil(fraction * size)) for size in shape)
