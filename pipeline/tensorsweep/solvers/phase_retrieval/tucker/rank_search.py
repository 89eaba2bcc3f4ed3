"""Choose the three Tucker ranks by how well a fit predicts measurements that it has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor, attainable
from tensorsweep.solvers.phase_retrieval.convergence import Convergence
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.tucker import growth
from tensorsweep.solvers.phase_retrieval.tucker.growth import STAGE_STEPS, STAGE_TOL
from tensorsweep.solvers.search import Candidate, Ranks, Search

BUDGET_GROWTH = 1.5  # Finer than in a plain fit, since here every stage is a candidate.
STRIDE = 5  # A rank moves by a fifth, as a smaller change is lost in the held-out noise.
LOSS_ACCURACY = 0.005  # Stages stop early, so a refit of any ranks can gain about this share.


@dataclass(frozen=True)
class RankSearch:
    """A search along growing budgets of parameters, then among the best one's neighbours."""

    training: Measurements
    held: Measurements
    given: Sequence[int | None]
    """The rank along (frames, rows, cols), or None for each that is to be chosen."""
    try_full: bool

    def allowed(self, ranks: Sequence[int]) -> Ranks:
        """`ranks` within the signal's shape, with those that are given put in."""
        ranks = np.clip(ranks, 1, self.training.shape).tolist()
        return attainable([given or rank for given, rank in zip(self.given, ranks, strict=True)])

    def run(self, x: np.ndarray) -> Candidate[Ranks, Iterate]:
        """The best candidate from the start x."""
        limits, floor = self.allowed(self.training.shape), self.held.validation_floor
        path, search = (Search(self._refit, floor, LOSS_ACCURACY) for _ in range(2))
        stages = growth.stages(self.training, x, limits, BUDGET_GROWTH, self._convergence())
        if not path.follow(map(self._scored, stages)):
            path.follow([self._fit(TuckerTensor.nearest(x, limits))])
        # A stage may fall short of a given rank, so it only starts the search proper.
        ranks = self.allowed(path.best.size)
        first = path.best if ranks == path.best.size else self._refit(ranks, path.best.model)
        search.follow([first])

        def simpler(ranks: Ranks) -> list[Ranks]:
            exact = search.best.loss <= floor
            return [self.allowed((1, 1, 1)), *self._neighbours(ranks, -1, by_one=exact)]

        search.shrink(simpler)
        while any(search.grow([ranks]) for ranks in self._neighbours(search.best.size, +1)):
            search.shrink(simpler)
        if self.try_full and search.best.size != limits:
            search.follow(self._full_rank(x, limits))
        return search.best

    def _neighbours(self, ranks: Ranks, sign: int, by_one: bool = False) -> list[Ranks]:
        """Each rank moved alone, then all at once, as none can exceed the others' product."""
        strides = [sign * (1 if by_one else max(rank // STRIDE, 1)) for rank in ranks]
        return [self.allowed(np.add(ranks, move).tolist()) for move in (*np.diag(strides), strides)]

    def _full_rank(self, x: np.ndarray, limits: Ranks) -> Iterator[Candidate[Ranks, Iterate]]:
        """The error peaks where parameters equal measurements in number, and can fall beyond."""
        yield self._scored(growth.grow(self.training, x, limits, self._convergence(), STAGE_TOL))

    def _refit(self, ranks: Ranks, start: Iterate | None) -> Candidate[Ranks, Iterate]:
        assert start is not None
        if all(new <= old for new, old in zip(ranks, start.model.core.shape, strict=True)):
            return self._fit(start.model.truncated(ranks))
        return self._fit(TuckerTensor.nearest(growth.gradient_step(self.training, start), ranks))

    def _fit(self, point: TuckerTensor) -> Candidate[Ranks, Iterate]:
        fit = growth.minimise(self.training, point, self._convergence(), STAGE_STEPS, STAGE_TOL)
        return self._scored(fit)

    def _scored(self, fit: Iterate) -> Candidate[Ranks, Iterate]:
        return Candidate(fit.model.core.shape, fit, self.held.losses(fit.model.full))

    def _convergence(self) -> Convergence:
        """With room for more stages than any signal needs."""
        return Convergence(self.training.rounding_loss, 100 * STAGE_STEPS)
