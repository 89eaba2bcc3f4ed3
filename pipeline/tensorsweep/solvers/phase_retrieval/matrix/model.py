"""The alternation behind the solvers that see the frames as a matrix: x_k = U b_k."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import prod

import numpy as np

from tensorsweep.algebra.decompositions import leading_subspace
from tensorsweep.algebra.operators.base import phase
from tensorsweep.solvers.parameters import count, is_auto
from tensorsweep.solvers.phase_retrieval.convergence import Convergence, best_of_starts
from tensorsweep.solvers.phase_retrieval.least_squares import along_frames, least_squares
from tensorsweep.solvers.phase_retrieval.low_rank import LowRank
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.reduced import ReducedProblem, factorise
from tensorsweep.solvers.phase_retrieval.spectral import bounded_weights, shared_start
from tensorsweep.solvers.phase_retrieval.starts import (
    START_RANK,
    confirmed_fit,
    repeats_designs,
    varied_starts,
)
from tensorsweep.solvers.search import Candidate, Ranks, Search, growing

STAGE_STEPS, STAGE_TOL = 10, 0.03  # A lower rank only starts the next, so a rough fit will do.
SEARCH_TOL_FACTOR = 5  # Held-out losses settle before the training loss does.


def alternate(
    data: Measurements,
    basis: np.ndarray,
    rwf_iter: int,
    step: float,
    cg_iter: int,
) -> Iterator[Iterate]:
    """From U = `basis`, repeat RWF for each b_k, the phases, conjugate gradients for U, and a QR.

    A frame that fits badly is also solved afresh, since its local minimum would bend U for all.
    The gradient for U is preconditioned by (B*B)⁻¹.
    """
    reduced = ReducedProblem(data, basis)
    b = reduced.start()
    while True:
        b, z = reduced.restart_poor_frames(reduced.flow(b, rwf_iter, step))
        x = reduced.frames(b)
        yield Iterate(x, z, data.loss(z))
        orthonormal = np.linalg.qr(b)[0]
        x, _ = least_squares(data, x, z, data.y * phase(z), along_frames(orthonormal), cg_iter)
        b, basis = factorise(x, orthonormal)
        reduced = ReducedProblem(data, basis)


@dataclass(kw_only=True, eq=False, repr=False)
class MatrixModel(LowRank):
    """Spectral starts for U and the choice of its rank, around a subclass's `_iterates`.

    Parameters:
        restarts: The most further pooled starts, tried where a local minimum is suspected. Frames
            that share their sampling vectors get TSPR's starts instead.
    """

    restarts: int = 5

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("restarts", self.restarts, minimum=0)

    def _iterates(self, data: Measurements, basis: np.ndarray) -> Iterator[Iterate]:
        raise NotImplementedError

    def _low_rank(
        self, data: Measurements, rng: np.random.Generator
    ) -> tuple[np.ndarray, Ranks, Convergence]:
        rank = self.rank
        if is_auto(rank):
            rank = self.chosen_["rank"] = self._validated_rank(data, rng.spawn(1)[0])
        fit, convergence = self._fit_at(data, int(rank), self.tol, rng)
        return fit.model, (int(rank), *data.shape[1:]), convergence

    def _fit_at(
        self, data: Measurements, rank: int, tol: float, rng: np.random.Generator
    ) -> tuple[Iterate, Convergence]:
        def solve(basis: np.ndarray, convergence: Convergence) -> Iterate:
            return convergence.run(self._iterates(data, basis), tol)

        if repeats_designs(data):
            bases = (self._basis(data, x, rank) for x in varied_starts(data, rank, rng))
            return confirmed_fit(data, bases, solve, self.max_iter, prod(data.shape[1:]))
        starts = islice(self._starts(data, rank, rng), 1 + self.restarts)
        return best_of_starts(data, starts, solve, self.max_iter)

    def _starts(
        self, data: Measurements, rank: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        weights = bounded_weights(data.y)
        yield self._grown(data, shared_start(data, weights, 1, rng), rank)
        if rank > 1:
            yield shared_start(data, weights, rank, rng)
        while True:
            # Reweighting the measurements at random gives another start of about that quality.
            reweighted = weights * rng.exponential(size=weights.shape).astype(weights.dtype)
            width = rng.integers(1, rank + 1)
            yield self._grown(data, shared_start(data, reweighted, int(width), rng), rank)

    def _basis(self, data: Measurements, x: np.ndarray, rank: int) -> np.ndarray:
        """`rank` images that start from those of the frames x."""
        width = np.clip(np.linalg.matrix_rank(x.reshape(len(x), -1)), 1, rank)
        return self._grown(data, _span(x, int(width)), rank)

    def _grown(self, data: Measurements, basis: np.ndarray, rank: int) -> np.ndarray:
        """Fit roughly, add the images that a gradient step asks for, and repeat up to `rank`."""
        while len(basis) < rank:
            convergence = Convergence(data.rounding_loss, STAGE_STEPS)
            x = convergence.run(self._iterates(data, basis), STAGE_TOL).model
            x = x - data.evaluate(x).gradient / data.curvature
            basis = _span(x, min(len(basis) + max(1, len(basis) // 2), rank))
        return basis

    def _validated_rank(self, data: Measurements, rng: np.random.Generator) -> int:
        """The rank, from 1 up, whose fit best predicts held-out measurements."""
        training, held = data.hold_out(self.holdout, rng)
        tol, first = SEARCH_TOL_FACTOR * self.tol, None
        most = min(data.shape[0], data.shape[1] * data.shape[2])
        if repeats_designs(data):  # Starts are compared once, and the best serves every rank.
            first = self._fit_at(training, min(START_RANK, most), tol, rng)[0].model

        def candidate(rank: int, _: None) -> Candidate[int, None]:
            if first is None:
                fit = self._fit_at(training, rank, tol, rng)[0]
            else:
                iterates = self._iterates(training, self._basis(training, first, rank))
                fit = Convergence(data.rounding_loss, self.max_iter).run(iterates, tol)
            return Candidate(rank, None, held.losses(fit.model))

        search = Search(candidate, held.validation_floor, tol)
        search.grow(growing(most))
        return search.best.size


def _span(x: np.ndarray, rank: int) -> np.ndarray:
    """The leading orthonormal images of the frames x."""
    return factorise(x, leading_subspace(x.reshape(len(x), -1), rank))[1]
