"""Choose the three Tucker ranks by how well a fit predicts measurements that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tensorsweep.algebra.tucker_manifold import TuckerTensor, attainable
from tensorsweep.solvers.phase_retrieval.convergence import Progress
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.tucker.descent import Iterate
from tensorsweep.solvers.phase_retrieval.tucker.growth import (
    STAGE_STEPS,
    STAGE_TOL,
    grow,
    settle,
    stages,
    widened,
)

_GROWTH, _PATIENCE, _MARGIN = 1.5, 2, 0.003


class Candidate(NamedTuple):
    fit: Iterate
    loss: float
    """On the held-out measurements, and no lower than rounding can tell apart."""

    @property
    def ranks(self) -> tuple[int, ...]:
        return self.fit.point.core.shape


@dataclass(frozen=True)
class RankSearch:
    """A search along growing budgets of parameters, then among the best one's neighbours."""

    training: Measurements
    held: Measurements
    given: Sequence[int | None]
    """The rank along (frames, rows, cols), or None for each that is to be chosen."""
    try_full: bool

    @property
    def limits(self) -> tuple[int, ...]:
        """The highest ranks that can be chosen."""
        shape = self.training.shape
        return attainable([given or size for given, size in zip(self.given, shape, strict=True)])

    def run(self, x: np.ndarray) -> Candidate:
        best = self._along_budgets(x)
        ranks = [given or rank for given, rank in zip(self.given, best.ranks, strict=True)]
        if attainable(ranks) != best.ranks:
            best = self._refit(best, ranks)
        tried = {best.ranks}
        while (better := self._better_neighbour(best, tried)) is not None:
            best = better
        if not self.try_full or best.loss <= self._rounding or best.ranks == self.limits:
            return best
        # The error peaks where parameters and measurements are equal in number, and can fall again
        # beyond: at full rank, the last stage only nudges each frame onto its measurements.
        fullest = self._judged(grow(self.training, x, self.limits, self._progress(), STAGE_TOL))
        return fullest if fullest.loss < best.loss * (1 - _MARGIN) else best

    def _along_budgets(self, x: np.ndarray) -> Candidate:
        best, misses = None, 0
        for fit in stages(self.training, x, self.limits, _GROWTH, self._progress()):
            candidate, misses = self._judged(fit), misses + 1
            if best is None or candidate.loss < best.loss:
                best, misses = candidate, 0
            if misses >= _PATIENCE or best.loss <= self._rounding:
                break
        return best or self._settled(TuckerTensor.nearest(x, self.limits))

    def _better_neighbour(self, best: Candidate, tried: set[tuple[int, ...]]) -> Candidate | None:
        """Smaller ranks that are about as good, or larger ones that are clearly better."""
        free = [mode for mode, given in enumerate(self.given) if given is None]
        exact = best.loss <= self._rounding
        for sign in (-1,) if exact else (-1, 1):
            # One rank cannot rise alone beyond the product of the others, so all also move at once.
            for modes in [*([mode] for mode in free), free]:
                ranks = list(best.ranks)
                for mode in modes:
                    stride = 1 if exact else max(1, ranks[mode] // 5)
                    ranks[mode] = int(
                        np.clip(ranks[mode] + sign * stride, 1, self.training.shape[mode])
                    )
                wanted = attainable([g or r for g, r in zip(self.given, ranks, strict=True)])
                if wanted in tried:
                    continue
                tried.add(wanted)
                candidate = self._refit(best, wanted)
                if candidate.loss <= best.loss * (1 - sign * _MARGIN):
                    return candidate
        return None

    def _refit(self, start: Candidate, ranks: Sequence[int]) -> Candidate:
        if all(new <= old for new, old in zip(ranks, start.ranks, strict=True)):
            return self._settled(start.fit.point.truncated(ranks))
        return self._settled(TuckerTensor.nearest(widened(self.training, start.fit), ranks))

    def _settled(self, point: TuckerTensor) -> Candidate:
        return self._judged(settle(self.training, point, self._progress(), STAGE_STEPS, STAGE_TOL))

    def _judged(self, fit: Iterate) -> Candidate:
        return Candidate(fit, max(self.held.loss_at(fit.point.full), self._rounding))

    def _progress(self) -> Progress:
        return Progress(self.training.exact, 100 * STAGE_STEPS)

    @property
    def _rounding(self) -> float:
        return 100 * self.training.exact
