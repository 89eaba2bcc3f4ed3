"""AltMinTrunc, which Kwon's thesis runs but does not define.

It is the alternating method of Vaswani, Nayer and Eldar, "Low-Rank Phase Retrieval", 2017.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.published.phase_retrieval import steps
from tensorsweep.solvers.published.phase_retrieval.base import PublishedLowRank


@dataclass(kw_only=True, eq=False, repr=False)
class AltMinTruncPublished(PublishedLowRank):
    """Repeat the phases, least squares for U, and least squares for each b_k.

    U starts from equation 4.8 with a threshold for each frame, and b_k from the top eigenvector of
    its reduced problem.

    Parameters:
        cg_iter: T_CGLS.
    """

    cg_iter: int = 50

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("cg_iter", self.cg_iter)

    def _iterates(self, data: Measurements, rng: np.random.Generator) -> Iterator[np.ndarray]:
        basis = steps.pooled_basis(data, self.rank, self.alpha, per_frame=True, rng=rng)
        design, y = steps.reduced_problem(data, basis)
        b = data.norms[..., 0] * steps.leading_vectors(design, y**2)
        while True:
            target = steps.phased(data, steps.combine(b, basis))
            basis = steps.fit_basis(data, target, b, self.cg_iter)
            design = data.operator.forward_shared(basis).mT
            b = (np.linalg.pinv(design) @ target[..., None])[..., 0]
            yield steps.combine(b, basis)
