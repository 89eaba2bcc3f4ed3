"""GradTensor: gradient descent on the factors of a Kronecker dictionary.

Zubair and Wang, "Tensor dictionary learning with sparse Tucker decomposition", 2013.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.bcd import mode_equations, rearranged_moments
from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.published.dictionary.base import PublishedLearner


@dataclass(repr=False, eq=False, kw_only=True)
class GradTensor(PublishedLearner):
    """Code the samples as sparse Tucker cores; take gradient steps on each D_k, and normalise.

    This is our reading, which we could not confirm against the paper or its code. The step, one
    over the largest curvature, is our choice. The coder is OMP on the Kronecker product, where the
    authors' tensor OMP limits the atoms of each mode.

    Parameters
    ----------
    steps : gradient steps on each factor in a round. See `PublishedLearner` for the rest.
    """

    steps: int = 10

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        count("steps", self.steps)

    def _update(self, coding: Coding) -> Dictionary:
        factors = [factor.copy() for factor in coding.dictionary.factors or ()]
        gram, cross = rearranged_moments(coding, self.grid_, self.shape_)
        for mode, (factor,) in enumerate(factors):
            normal, target = mode_equations(gram, cross, factors, mode)
            step = 1 / np.linalg.eigvalsh(normal)[-1]
            for _ in range(self.steps):
                factor -= step * (normal @ factor - target)
        return Dictionary.from_factors(factors, coding.signals.dtype)
