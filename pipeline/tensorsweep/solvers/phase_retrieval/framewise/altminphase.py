"""AltMinPhase: alternating minimisation from a spectral start, frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.operators.base import phase
from tensorsweep.solvers.phase_retrieval.framewise.constrained import Constrained, Subspace
from tensorsweep.solvers.phase_retrieval.measurements import Measurements


@dataclass(kw_only=True, eq=False, repr=False)
class AltMinPhase(Constrained):
    """From the top eigenvector of Σ y² a a*, repeat the phases and least squares for x.

    From Netrapalli, Jain and Sanghavi, "Phase Retrieval Using Alternating Minimization", 2013.
    Every step uses all the measurements; the variant that their proof covers draws fresh ones.
    """

    def _iterates(
        self, data: Measurements, subspace: Subspace, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        x = subspace.spectral_start(data, rng)
        while True:
            x = subspace.least_squares(data, data.y * phase(data.operator.forward(x)), x)
            yield x
