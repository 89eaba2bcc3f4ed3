"""What the low-rank solvers share: a rank across frames, and a model correction."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorsweep.algebra.tucker_manifold import attainable, dimension
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.parameters import count, is_auto, one_of, positive
from tensorsweep.solvers.phase_retrieval.base import PhaseRetrieval, Solution
from tensorsweep.solvers.phase_retrieval.convergence import Convergence
from tensorsweep.solvers.phase_retrieval.correction.bayes import correct
from tensorsweep.solvers.phase_retrieval.flow import flow, reshaped_gradient, rwf_step
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.search import Ranks


@dataclass(kw_only=True, eq=False, repr=False)
class LowRank(PhaseRetrieval):
    """A low-rank fit, then a correction that lets the frames leave the model.

    `ranks_` is the model's multilinear rank along (frames, rows, cols). `trace_`, `n_iter_` and
    `converged_` describe the low-rank fit, with any search for its ranks.

    Parameters:
        rank: The rank across frames, or "auto" to choose it on held-out measurements.
        correction: "none", "rwf" or "bayes", applied to the low-rank estimate.
        correction_iter: The most steps of the correction.
        holdout: The share of measurements that "auto" holds out.
    """

    rank: Any = field(default="auto", kw_only=False)
    correction: str | None = "none"
    correction_iter: int = 30
    holdout: float = 0.1

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        if self.correction is not None:
            one_of("correction", self.correction, ("none", "rwf", "bayes"))
        count("correction_iter", self.correction_iter)
        positive("holdout", self.holdout, below=1)
        if is_auto(self.rank):
            return
        if np.ndim(self.rank) or isinstance(self.rank, str):
            raise InputError(
                f'rank is the rank across frames: one whole number or "auto", not {self.rank!r}; '
                "TSPR takes the ranks within a frame as frame_rank"
            )
        frames, pixels = shape[0], shape[1] * shape[2]
        if count("rank", self.rank) > min(frames, pixels):
            raise InfeasibleError(
                f"rank {self.rank} is impossible for {frames} frames of {pixels} pixels; "
                f"it can be at most {min(frames, pixels)}"
            )

    def _solve(self, data: Measurements, rng: np.random.Generator) -> Solution:
        self.chosen_: dict[str, Any] = {}
        x, self.ranks_, convergence = self._low_rank(data, rng)
        if self.correction == "rwf":
            x = flow(data, x, reshaped_gradient, rwf_step(data), self.correction_iter, 0)[0]
        elif self.correction == "bayes":
            n_parameters = int(dimension(data.shape, attainable(self.ranks_)))
            x = correct(data, x, n_parameters, self.correction_iter)
        return x, convergence

    def _local_minimum(self, data: Measurements, x: np.ndarray, rng: np.random.Generator) -> str:
        """The fit has compared its own starts."""
        return ""

    def _low_rank(
        self, data: Measurements, rng: np.random.Generator
    ) -> tuple[np.ndarray, Ranks, Convergence]:
        raise NotImplementedError
