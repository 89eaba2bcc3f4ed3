"""Tucker-structured phase retrieval."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor
from tensorsweep.solvers.parameters import is_auto, one_of, per_mode
from tensorsweep.solvers.phase_retrieval.convergence import Progress
from tensorsweep.solvers.phase_retrieval.low_rank import LowRank, Ranks
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import POOR_FIT
from tensorsweep.solvers.phase_retrieval.restarts import Attempt, best_attempt
from tensorsweep.solvers.phase_retrieval.spectral import frame_start, truncated_weights
from tensorsweep.solvers.phase_retrieval.tucker.block_updates import alternate
from tensorsweep.solvers.phase_retrieval.tucker.growth import STAGE_TOL, grow, pooled_start, settle
from tensorsweep.solvers.phase_retrieval.tucker.rank_search import RankSearch

_SEARCH_WIDTH = 4
"""The images in the second start while the rank is unknown."""


@dataclass(kw_only=True, eq=False, repr=False)
class TSPR(LowRank):
    """Minimise Σ_k ‖y_k − |A_k* vec X_k|‖² over X = G ×_0 F ×_1 D ×_2 E.

    The model is that of chapter 4 of Kwon's thesis, with F (frames, rank), D (rows,
    frame_rank[0]) and E (cols, frame_rank[1]). By default it is fitted from a start pooled over
    all frames, by quasi-Newton descent on the Tucker manifold while the ranks grow in stages.
    `init="thesis"` starts from each frame alone instead (Algorithm 2).

    Parameters:
        frame_rank: The ranks along (rows, cols): a pair, one number for both, or "auto".
        updates: "riemannian", or "thesis" for the block updates of Algorithm 3.
    """

    frame_rank: Any = field(default="auto", kw_only=False)
    updates: str = "riemannian"

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        one_of("updates", self.updates, ("riemannian", "thesis"))
        self._given_ranks(shape)

    def _given_ranks(self, shape: tuple[int, ...]) -> list[int | None]:
        rank = None if is_auto(self.rank) else int(self.rank)
        if is_auto(self.frame_rank):
            return [rank, None, None]
        return [rank, *per_mode("frame_rank", self.frame_rank, shape[1:])]

    def _low_rank(
        self, data: Measurements, rng: np.random.Generator
    ) -> tuple[np.ndarray, Ranks, Progress]:
        given = self._given_ranks(data.shape)
        ranks = tuple(rank for rank in given if rank is not None)
        if len(ranks) == len(given):
            point, progress = self._fit_at(data, ranks, rng)
        else:
            point, progress = self._fit_validated(data, given, rng)
            if is_auto(self.rank):
                self.chosen_["rank"] = point.core.shape[0]
            if is_auto(self.frame_rank):
                self.chosen_["frame_rank"] = point.core.shape[1:]
        return point.full, point.core.shape, progress

    def _fit_at(
        self, data: Measurements, ranks: Ranks, rng: np.random.Generator
    ) -> tuple[TuckerTensor, Progress]:
        def attempt(x: np.ndarray) -> Attempt[TuckerTensor]:
            progress = Progress(data.exact, self.max_iter)
            if self.updates == "thesis":
                iterates = alternate(data, TuckerTensor.nearest(x, ranks, sweeps=0))
                return Attempt(*progress.follow(iterates, self.max_iter, self.tol), progress)
            fit = grow(data, x, ranks, progress, self.tol)
            return Attempt(fit.point, fit.at.z, progress)

        point, _, progress = best_attempt(data, map(attempt, self._starts(data, ranks[0], rng)))
        return point, progress

    def _fit_validated(
        self, data: Measurements, given: list[int | None], rng: np.random.Generator
    ) -> tuple[TuckerTensor, Progress]:
        """Choose the missing ranks on a split, then fit all the measurements at those ranks."""
        search_rng = rng.spawn(1)[0]
        # A full-rank fit can meet every measurement, which leaves "bayes" nothing to learn from.
        try_full = self.correction != "bayes"
        search = RankSearch(*data.hold_out(self.holdout, search_rng), given, try_full)
        width = given[0] or min(_SEARCH_WIDTH, data.shape[0], data.shape[1] * data.shape[2])
        candidates = []
        for x in self._starts(search.training, width, search_rng):
            candidates.append(search.run(x))
            if candidates[-1].loss < POOR_FIT:
                break
        best = min(candidates, key=lambda candidate: candidate.loss)
        if self.updates == "thesis" or best.ranks == search.limits:
            return self._fit_at(data, best.ranks, rng)
        # Continue the fit that was validated, and stop as early: converging further can overfit.
        progress, tol = Progress(data.exact, self.max_iter), max(self.tol, STAGE_TOL)
        return settle(data, best.fit.point, progress, self.max_iter, tol).point, progress

    def _starts(
        self, data: Measurements, rank: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        if self.init == "thesis":
            yield frame_start(data, truncated_weights(data.y, self.alpha, per_frame=True), rng)
            return
        # One image is cheap, and right for frames that share a background.
        yield pooled_start(data, 1, rng)
        if rank > 1:
            yield pooled_start(data, rank, rng)
