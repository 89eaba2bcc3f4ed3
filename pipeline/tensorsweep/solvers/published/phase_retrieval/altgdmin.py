"""AltGDMin for phase retrieval, as published.

Nayer and Vaswani, "Fast and Sample-Efficient Federated Low Rank Matrix Recovery from Column-wise
Linear and Quadratic Projections", arXiv 2102.10217.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.parameters import count, positive
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.published.phase_retrieval import steps
from tensorsweep.solvers.published.phase_retrieval.base import PublishedLowRank


@dataclass(kw_only=True, eq=False, repr=False)
class AltGDMinPublished(PublishedLowRank):
    """From the start 4.8, repeat RWF for each b_k, the phases, one gradient step for U, and a QR.

    The step is fixed at c / (m σ²), where σ is the top singular value of the first estimate. We
    could not confirm the paper's c or its number of iterations against the text.

    Parameters:
        step: c.
        rwf_iter: The RWF steps for each b_k.
    """

    step: float = 0.9
    rwf_iter: int = 25
    max_iter: int = 500
    tol: float = 1e-3

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        positive("step", self.step)
        count("rwf_iter", self.rwf_iter)

    def _iterates(self, data: Measurements, rng: np.random.Generator) -> Iterator[np.ndarray]:
        basis = steps.pooled_basis(data, self.rank, self.alpha, per_frame=False, rng=rng)
        b = steps.rwf(data, basis, self.rwf_iter)
        sigma = float(np.linalg.norm(b, 2)) or 1.0
        while True:
            x = steps.combine(b, basis)
            yield x
            gradient = data.evaluate(x).gradient / (data.curvature * sigma)
            basis = basis - self.step * steps.combine(b.conj().T / sigma, gradient)
            basis = steps.orthonormal(basis)[0]
            b = steps.rwf(data, basis, self.rwf_iter)
