"""Tucker-structured phase retrieval as published: Algorithms 2 and 3.

Kwon, "Optimization Problems with Low-Dimensional Tensor Structure", 2022, with its errata: equation
4.12 needs y², and equations 4.16, 4.17 and 4.19 need plain transposes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorsweep.algebra.decompositions import leading_subspace
from tensorsweep.algebra.tensor import mode_dot, multi_mode_dot, unfold
from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.parameters import count, per_mode
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.spectral import frame_start, truncated_weights
from tensorsweep.solvers.published.phase_retrieval import steps
from tensorsweep.solvers.published.phase_retrieval.base import PublishedLowRank


@dataclass(kw_only=True, eq=False, repr=False)
class TSPRPublished(PublishedLowRank):
    """Fit X = G ×_0 F ×_1 D ×_2 E by RWF for each row of F, then least squares for D, E and G.

    RWF's fixed step assumes a whitened design, which equation 4.19 does not give. So the images
    G ×_1 D ×_2 E are first made orthonormal, by a change of G that leaves their span as it is.

    Parameters:
        frame_rank: The ranks along (rows, cols): a pair, or one number for both.
        rwf_iter: T_RWF.
        cg_iter: T_CGLS.
    """

    frame_rank: Any = field(kw_only=False)
    rwf_iter: int = 25
    cg_iter: int = 50

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        self._ranks(shape)
        count("rwf_iter", self.rwf_iter)
        count("cg_iter", self.cg_iter)

    def _ranks(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return attainable((self.rank, *per_mode("frame_rank", self.frame_rank, shape[1:])))

    def _iterates(self, data: Measurements, rng: np.random.Generator) -> Iterator[np.ndarray]:
        # Algorithm 2: each frame's spectral estimate (4.11 to 4.13), then the HOSVD.
        x = frame_start(data, truncated_weights(data.y, self.alpha, per_frame=True), rng)
        F, D, E = (leading_subspace(unfold(x, k), rank) for k, rank in enumerate(self.ranks_))
        G = multi_mode_dot(x, [F.conj().T, D.conj().T, E.conj().T])
        # Algorithm 3.
        while True:
            basis, triangle = steps.orthonormal(multi_mode_dot(G, [D, E]))
            G = mode_dot(G, np.linalg.pinv(triangle).T, 0)
            F = steps.rwf(data, basis, self.rwf_iter)  # 4.19
            target = steps.phased(data, steps.combine(F, basis))
            size = float(np.abs(F).max()) or 1.0  # Dividing by it keeps single precision in range.
            F, target = F / size, target / size
            D = self._factor(data, target, multi_mode_dot(G, [F, None, E]), 1)  # 4.16
            E = self._factor(data, target, multi_mode_dot(G, [F, D, None]), 2)  # 4.17
            G = self._core(data, target, [F, D, E])  # 4.15
            yield multi_mode_dot(G, [size * F, D, E])

    def _factor(
        self, data: Measurements, target: np.ndarray, rest: np.ndarray, mode: int
    ) -> np.ndarray:
        """Least squares for the factor V in X = rest ×_mode V."""
        adjoint = unfold(rest, mode).conj().T
        maps = (lambda v: mode_dot(rest, v, mode)), (lambda x: unfold(x, mode) @ adjoint)
        return steps.cgls(data, target, *maps, self.cg_iter)

    def _core(self, data: Measurements, target: np.ndarray, factors: list) -> np.ndarray:
        adjoints = [factor.conj().T for factor in factors]
        maps = (lambda g: multi_mode_dot(g, factors)), (lambda x: multi_mode_dot(x, adjoints))
        return steps.cgls(data, target, *maps, self.cg_iter)
