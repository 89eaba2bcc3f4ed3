"""Tucker-structured phase retrieval."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Self

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor, attainable
from tensorsweep.solvers.parameters import is_auto, per_mode
from tensorsweep.solvers.phase_retrieval.convergence import Convergence, best_of_starts
from tensorsweep.solvers.phase_retrieval.local_minima import refutation
from tensorsweep.solvers.phase_retrieval.low_rank import LowRank
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.reduced import POOR_FIT, poorly_fitted
from tensorsweep.solvers.phase_retrieval.starts import (
    START_RANK,
    confirmed_fit,
    pooled_starts,
    repeats_designs,
    varied_starts,
)
from tensorsweep.solvers.phase_retrieval.tucker.growth import STAGE_TOL, grow, minimise
from tensorsweep.solvers.phase_retrieval.tucker.rank_search import RankSearch
from tensorsweep.solvers.search import Ranks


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

    def fit(self, A: Any, y: Any, initial: Any = None) -> Self:
        """As for any solver. `initial` is a guess at the frames, or one image for all of them."""
        return self._fit(A, y, initial)

    def _local_minimum(self, data: Measurements, x: np.ndarray, rng: np.random.Generator) -> str:
        """A fit from a guess has had no other start to compare with."""
        return "" if data.guess is None else low_rank_refutation(data, x, self.ranks_, rng)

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

        if data.guess is not None:  # Coarser stages would throw most of it away.
            convergence = Convergence(data.rounding_loss, self.max_iter)
            point = TuckerTensor.nearest(data.guess, ranks)
            return minimise(data, point, convergence, self.max_iter, self.tol), convergence
        if repeats_designs(data):
            starts = varied_starts(data, ranks[0], rng)
            return confirmed_fit(data, starts, solve, self.max_iter, prod(attainable(ranks)[1:]))
        return best_of_starts(data, pooled_starts(data, ranks[0], rng), solve, self.max_iter)

    def _fit_validated(
        self, data: Measurements, given: list[int | None], rng: np.random.Generator
    ) -> tuple[Iterate, Convergence]:
        """Choose the missing ranks on a split, then fit all the measurements at those ranks."""
        search_rng = rng.spawn(1)[0]
        # A full-rank fit can meet every measurement, which leaves "bayes" nothing to learn from.
        try_full = self.correction != "bayes"
        search = RankSearch(*data.hold_out(self.holdout, search_rng), given, try_full)
        width = given[0] or min(START_RANK, data.shape[0], data.shape[1] * data.shape[2])
        candidates, doubt = [], ""
        starts: Iterable[np.ndarray] = pooled_starts(search.training, width, search_rng)
        if data.guess is not None:
            starts = [data.guess]
        elif repeats_designs(data):  # Held-out misfits would not reveal a local minimum.
            ranks = search.allowed((width, *data.shape[1:]))
            first, outcome = self._fit_at(search.training, ranks, search_rng)
            starts, doubt = [first.model.full], outcome.doubt
        for x in starts:
            candidates.append(search.run(x))
            if candidates[-1].loss < POOR_FIT:
                break
        best = min(candidates, key=lambda candidate: candidate.loss)
        if best.size == search.allowed(data.shape):
            return self._fit_at(data, best.size, rng)
        # Continue the fit that was validated, and stop as early: converging further can overfit.
        convergence, tol = Convergence(data.rounding_loss, self.max_iter), max(self.tol, STAGE_TOL)
        convergence.doubt = doubt
        return minimise(data, best.model.model, convergence, self.max_iter, tol), convergence


def low_rank_refutation(
    data: Measurements, x: np.ndarray, ranks: Ranks, rng: np.random.Generator
) -> str:
    """What TSPR's own starts show of a fit x at these ranks that had only one start."""
    z = data.operator.forward(x)

    def rivals() -> Iterator[np.ndarray]:
        # With sampling vectors of their own, frames in a local minimum fit badly.
        if repeats_designs(data) or len(poorly_fitted(data.y, z)):
            yield TSPR()._fit_at(replace(data, guess=None), ranks, rng)[0].model.full

    return refutation(data, z, rivals())
