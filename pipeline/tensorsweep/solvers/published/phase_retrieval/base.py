"""What the published low-rank solvers share: a fixed number of iterations, then the correction."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from tensorsweep.errors import DivergedError, InfeasibleError
from tensorsweep.solvers.parameters import count, one_of, positive
from tensorsweep.solvers.phase_retrieval.base import PhaseRetrieval, Solution
from tensorsweep.solvers.phase_retrieval.convergence import WINDOW, Convergence
from tensorsweep.solvers.phase_retrieval.flow import flow, reshaped_gradient, rwf_step
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.tucker.tspr import low_rank_refutation


@dataclass(kw_only=True, eq=False, repr=False)
class PublishedLowRank(PhaseRetrieval):
    """Run `max_iter` iterations, or fewer if the fit is exact, and return the last.

    The defaults are those of section 4.4 of Kwon's thesis.

    Parameters:
        rank: The rank across frames.
        max_iter: T.
        tol: It stops nothing. A fit counts as converged if its misfit was by then falling by less
            than this share an iteration.
        alpha: The start drops amplitudes above this many times their root mean square.
        correction: "none", or "rwf" for the model correction: RWF on each frame, whose step is
            halved only where it would raise the misfit.
        correction_iter: The steps of the correction.
    """

    rank: int = field(kw_only=False)
    max_iter: int = 20
    tol: float = 0.01
    alpha: float = 3.0
    correction: str | None = "none"
    correction_iter: int = 30

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        positive("alpha", self.alpha)
        one_of("correction", self.correction or "none", ("none", "rwf"))
        count("correction_iter", self.correction_iter)
        if count("rank", self.rank) > (most := min(shape[0], shape[1] * shape[2])):
            raise InfeasibleError(f"rank {self.rank} is impossible here; it can be at most {most}")

    def _solve(self, data: Measurements, rng: np.random.Generator) -> Solution:
        self.ranks_ = self._ranks(data.shape)
        trace: list[float] = []
        for x in islice(self._iterates(data, rng), self.max_iter):
            trace.append(data.loss(data.operator.forward(x)))
            if not np.isfinite(trace[-1]):
                raise DivergedError("the published step is too long for these measurements")
            if trace[-1] <= data.rounding_loss:
                break
        earlier = min(trace[:-WINDOW], default=np.inf)
        settled = min(trace) <= data.rounding_loss or earlier <= min(trace) * (
            1 + WINDOW * self.tol
        )
        if self.correction == "rwf":
            x = flow(data, x, reshaped_gradient, rwf_step(data), self.correction_iter, 0)[0]
        return x, Convergence(data.rounding_loss, self.max_iter, trace, settled)

    def _local_minimum(self, data: Measurements, x: np.ndarray, rng: np.random.Generator) -> str:
        return low_rank_refutation(data, x, self.ranks_, rng)

    def _ranks(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (self.rank, *shape[1:])

    def _iterates(self, data: Measurements, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The frames after each iteration."""
        raise NotImplementedError
