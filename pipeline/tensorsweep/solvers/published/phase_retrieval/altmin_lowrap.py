"""AltMinLowRaP as section 4.2.2 of Kwon's thesis gives it.

Nayer, Narayanamurthy and Vaswani, "Provable Low Rank Phase Retrieval", 2020.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.published.phase_retrieval import steps
from tensorsweep.solvers.published.phase_retrieval.base import PublishedLowRank


@dataclass(kw_only=True, eq=False, repr=False)
class AltMinLowRaPPublished(PublishedLowRank):
    """From the start 4.8, repeat RWF for each b_k, the phases, least squares for U, and a QR.

    Parameters:
        rwf_iter: T_RWF.
        cg_iter: T_CGLS.
    """

    rwf_iter: int = 25
    cg_iter: int = 50

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        count("rwf_iter", self.rwf_iter)
        count("cg_iter", self.cg_iter)

    def _iterates(self, data: Measurements, rng: np.random.Generator) -> Iterator[np.ndarray]:
        basis = steps.pooled_basis(data, self.rank, self.alpha, per_frame=False, rng=rng)
        while True:
            b = steps.rwf(data, basis, self.rwf_iter)
            target = steps.phased(data, steps.combine(b, basis))
            basis = steps.fit_basis(data, target, b, self.cg_iter)
            yield steps.combine(b, basis)
            basis = steps.orthonormal(basis)[0]
