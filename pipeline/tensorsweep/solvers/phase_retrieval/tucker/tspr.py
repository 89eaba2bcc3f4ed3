"""Tucker-structured phase retrieval."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorsweep.solvers.parameters import is_auto, per_mode
from tensorsweep.solvers.phase_retrieval.convergence import Convergence, best_of_starts
from tensorsweep.solvers.phase_retrieval.low_rank import LowRank
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.reduced import POOR_FIT, RWF_STEPS, ReducedProblem
from tensorsweep.solvers.phase_retrieval.spectral import bounded_weights, shared_start
from tensorsweep.solvers.phase_retrieval.tucker.growth import STAGE_TOL, grow, minimise
from tensorsweep.solvers.phase_retrieval.tucker.rank_search import RankSearch
from tensorsweep.solvers.search import Ranks

START_RANK = 4  # Of the second start while the rank is unknown; a spectral start finds few more.
START_STEPS = 10  # Lanczos steps; few are needed, since the first stage refits the start.


@dataclass(kw_only=True, eq=False, repr=False)
class TSPR(LowRank):
    """Minimise Σ_k ‖y_k − |A_k* vec X_k|‖² over X = G ×_0 F ×_1 D ×_2 E.

    The model is that of chapter 4 of Kwon's thesis, with F (frames, rank), D (rows,
    frame_rank[0]) and E (cols, frame_rank[1]). Unlike there, it is fitted from a start pooled over
    all frames, by quasi-Newton descent on the Tucker manifold while the ranks grow in stages.

    Parameters:
        frame_rank: The ranks along (rows, cols): a pair, one number for both, or "auto".
    """

    frame_rank: Any = field(default="auto", kw_only=False)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        self._given_ranks(shape)

    def _given_ranks(self, shape: tuple[int, ...]) -> list[int | None]:
        rank = None if is_auto(self.rank) else int(self.rank)
        if is_auto(self.frame_rank):
            return [rank, None, None]
        return [rank, *per_mode("frame_rank", self.frame_rank, shape[1:])]

    def _low_rank(
        self, data: Measurements, rng: np.random.Generator
    ) -> tuple[np.ndarray, Ranks, Convergence]:
        given = self._given_ranks(data.shape)
        ranks = tuple(rank for rank in given if rank is not None)
        if len(ranks) == len(given):
            fit, convergence = self._fit_at(data, ranks, rng)
        else:
            fit, convergence = self._fit_validated(data, given, rng)
        ranks = fit.model.core.shape
        found = {"rank": ranks[0], "frame_rank": ranks[1:]}
        self.chosen_ = {name: found[name] for name in found if is_auto(getattr(self, name))}
        return fit.model.full, ranks, convergence

    def _fit_at(
        self, data: Measurements, ranks: Ranks, rng: np.random.Generator
    ) -> tuple[Iterate, Convergence]:
        def solve(x: np.ndarray, convergence: Convergence) -> Iterate:
            return grow(data, x, ranks, convergence, self.tol)

        return best_of_starts(data, self._starts(data, ranks[0], rng), solve, self.max_iter)

    def _fit_validated(
        self, data: Measurements, given: list[int | None], rng: np.random.Generator
    ) -> tuple[Iterate, Convergence]:
        """Choose the missing ranks on a split, then fit all the measurements at those ranks."""
        search_rng = rng.spawn(1)[0]
        # A full-rank fit can meet every measurement, which leaves "bayes" nothing to learn from.
        try_full = self.correction != "bayes"
        search = RankSearch(*data.hold_out(self.holdout, search_rng), given, try_full)
        width = given[0] or min(START_RANK, data.shape[0], data.shape[1] * data.shape[2])
        candidates = []
        for x in self._starts(search.training, width, search_rng):
            candidates.append(search.run(x))
            if candidates[-1].loss < POOR_FIT:
                break
        best = min(candidates, key=lambda candidate: candidate.loss)
        if best.size == search.allowed(data.shape):
            return self._fit_at(data, best.size, rng)
        # Continue the fit that was validated, and stop as early: converging further can overfit.
        convergence, tol = Convergence(data.rounding_loss, self.max_iter), max(self.tol, STAGE_TOL)
        return minimise(data, best.model.model, convergence, self.max_iter, tol), convergence

    def _starts(
        self, data: Measurements, rank: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        # One image is cheap, and right for frames that share a background.
        for width in sorted({1, rank}):
            basis = shared_start(data, bounded_weights(data.y), width, rng, steps=START_STEPS)
            reduced = ReducedProblem(data, basis)
            yield reduced.frames(reduced.flow(reduced.start(), RWF_STEPS, 1.0))
