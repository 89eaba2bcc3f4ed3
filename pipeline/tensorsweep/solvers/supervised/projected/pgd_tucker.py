"""Projected gradient descent on tensors of low Tucker rank."""

from tensorsweep.algebra.decompositions import truncate
from tensorsweep.algebra.tucker_manifold import dimension
from tensorsweep.solvers.parameters import is_auto, per_mode
from tensorsweep.solvers.supervised.projected.base import ProjectedGradient
from tensorsweep.solvers.supervised.projected.descent import Projection
from tensorsweep.solvers.supervised.validation import Search, Sizes, choose_tucker_rank, doublings


class PGDTucker(ProjectedGradient):
    """Minimise ‖y − ⟨X, B⟩‖² over B = G ×₁ U₁ … ×_K U_K, projecting by the truncated HOSVD.

    X is (samples, *shape) and B is `shape`. This is the low-rank baseline of Ahmed, Raja and Bajwa
    (SIAM J. Math. Data Sci., 2020).

    Parameters
    ----------
    rank : int, list of int or "auto"
        The Tucker rank: one number, or one for each mode.
    step, alpha, max_iter, tol
        The step ("auto" or fixed), the ridge penalty and when to stop: see `ProjectedGradient`.
    """

    def _sizes(self, shape: tuple[int, ...]) -> Sizes:
        return {"rank": per_mode("rank", 1 if is_auto(self.rank) else self.rank, shape)}

    def _choose(self, search: Search, shape: tuple[int, ...]) -> None:
        choose_tucker_rank(search, shape)

    def _projection(self, sizes: Sizes) -> Projection:
        return lambda tensor: truncate(tensor, sizes["rank"])

    def _smaller(self, sizes: Sizes) -> list[Sizes]:
        ranks = sizes["rank"]
        return [{"rank": tuple(min(cap, r) for r in ranks)} for cap in doublings(max(ranks))]

    def _n_parameters(self, sizes: Sizes, shape: tuple[int, ...]) -> int:
        return dimension(shape, sizes["rank"])
