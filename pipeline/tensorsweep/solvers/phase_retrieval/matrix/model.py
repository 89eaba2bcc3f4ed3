"""The alternation behind the solvers that see the frames as a matrix: x_k = U b_k."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tensorsweep.algebra.decompositions import leading_subspace
from tensorsweep.algebra.operators.base import phase
from tensorsweep.solvers.parameters import count, is_auto
from tensorsweep.solvers.phase_retrieval.convergence import Progress
from tensorsweep.solvers.phase_retrieval.low_rank import LowRank, Ranks
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.reduced import Reduced, split
from tensorsweep.solvers.phase_retrieval.restarts import Attempt, best_attempt
from tensorsweep.solvers.phase_retrieval.spectral import (
    bounded_weights,
    shared_start,
    truncated_weights,
)


@dataclass(kw_only=True, eq=False, repr=False)
class MatrixModel(LowRank):
    """A spectral start for U, then updates of every b_k and of U in turn.

    A subclass gives the two updates. After the update of the
    b_k, a frame that fits badly is also solved afresh and keeps the better answer, since one frame
    in a wrong basin would otherwise bend U for all.

    Parameters:
        restarts: The most further pooled starts, tried where a local minimum is suspected.
    """

    restarts: int = 5
    _threshold_per_frame = False

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("restarts", self.restarts, minimum=0)

    def _update_coefficients(
        self, data: Measurements, reduced: Reduced, b: np.ndarray
    ) -> np.ndarray:
        raise NotImplementedError

    def _update_basis(
        self, data: Measurements, b: np.ndarray, x: np.ndarray, z: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        """The frames U b_k after an update of U that brings z = A*x nearer to `target`."""
        raise NotImplementedError

    def _low_rank(
        self, data: Measurements, rng: np.random.Generator
    ) -> tuple[np.ndarray, Ranks, Progress]:
        rank = self.rank
        if is_auto(rank):
            rank = self.chosen_["rank"] = self._validated_rank(data, rng.spawn(1)[0])
        x, progress = self._fit_at(data, int(rank), self.tol, rng)
        return x, (int(rank), *data.shape[1:]), progress

    def _fit_at(
        self, data: Measurements, rank: int, tol: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, Progress]:
        def attempt(basis: np.ndarray) -> Attempt[np.ndarray]:
            progress = Progress(data.exact, self.max_iter)
            x, z = progress.follow(self._iterates(data, basis), self.max_iter, tol)
            return Attempt(x, z, progress)

        starts = islice(self._starts(data, rank, rng), 1 + self.restarts)
        x, _, progress = best_attempt(data, map(attempt, starts))
        return x, progress

    def _starts(
        self, data: Measurements, rank: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        if self.init == "thesis":
            weights = truncated_weights(data.y, self.alpha, self._threshold_per_frame)
            yield shared_start(data, weights, rank, rng)
            return
        weights = bounded_weights(data.y)
        yield self._grown(data, shared_start(data, weights, 1, rng), rank)
        if rank > 1:
            yield shared_start(data, weights, rank, rng)
        while True:
            # Reweighting the measurements at random gives another start of about that quality.
            shaken = weights * rng.exponential(size=weights.shape).astype(weights.dtype)
            width = rng.integers(1, rank + 1)
            yield self._grown(data, shared_start(data, shaken, int(width), rng), rank)

    def _grown(self, data: Measurements, basis: np.ndarray, rank: int) -> np.ndarray:
        """Fit roughly, add the images that a gradient step asks for, and repeat up to `rank`."""
        while len(basis) < rank:
            x, _ = Progress(data.exact, 10).follow(self._iterates(data, basis), 10, 0.03)
            x = x - data.evaluate(x).gradient / data.curvature
            wider = min(len(basis) + max(1, len(basis) // 2), rank)
            basis = split(x, leading_subspace(x.reshape(len(x), -1), wider))[1]
        return basis

    def _iterates(
        self, data: Measurements, basis: np.ndarray
    ) -> Iterator[tuple[tuple[np.ndarray, np.ndarray], float]]:
        reduced = Reduced(data, basis)
        b = reduced.start()
        while True:
            b, z = reduced.rescue(self._update_coefficients(data, reduced, b))
            x = reduced.frames(b)
            yield (x, z), data.loss(z)
            x = self._update_basis(data, b, x, z, data.y * phase(z))
            b, basis = split(x, np.linalg.qr(b)[0])
            reduced = Reduced(data, basis)

    def _validated_rank(self, data: Measurements, rng: np.random.Generator) -> int:
        """Raise the rank until twice running it predicts held-out measurements no better."""
        training, held = data.hold_out(self.holdout, rng)
        most = min(data.shape[0], data.shape[1] * data.shape[2])
        rank, best, least, misses = 1, 1, np.inf, 0
        while rank <= most and misses < 2 and least > 1e3 * data.exact:
            x, _ = self._fit_at(training, rank, 5 * self.tol, rng)
            loss, misses = held.loss_at(x), misses + 1
            if loss < 0.99 * least:
                best, least, misses = rank, loss, 0
            rank = max(rank + 1, min(rank + rank // 4, most))
        return best
