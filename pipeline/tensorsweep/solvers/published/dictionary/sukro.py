"""SuKro: a nuclear norm that makes the dictionary a short sum of Kronecker products of two factors.

Dantas, da Costa and Lopes, "Learning Dictionaries as a Sum of Kronecker Products", 2017.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tensorsweep.algebra.separable import fold_back, positive_solver, rearrange
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.stark import shrink
from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.published.dictionary.base import PublishedLearner

ADMM_STEPS = 200  # A cap, which only a nearly singular XᵀX reaches.
ADMM_TOL = 1e-4  # Of ‖D‖, as in the authors' code.


@dataclass(repr=False, eq=False, kw_only=True)
class SuKro(PublishedLearner):
    """Minimise ½‖Y − XD‖² + λ‖π(D)‖_* over D by ADMM, then normalise the atoms.

    π(D) is a matrix: the first mode against all the others. The objective and the splitting are
    those of the authors' code. Its gradient step for D is solved exactly here, which leads to the
    same minimum. They tune λ, so the default and its unit are ours. The result is a full matrix.

    Parameters
    ----------
    penalty : about the share of ‖D‖ below which a Kronecker term is dropped. λ is this, times √p,
        times the atoms' mean energy in the codes. See `PublishedLearner` for the rest.
    """

    penalty: float = 0.05

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        positive("penalty", self.penalty, zero=True, below=1)

    def _start(self, signals: np.ndarray, rng: np.random.Generator) -> Dictionary:
        return Dictionary(super()._start(signals, rng).atoms, signals.dtype)

    def _update(self, coding: Coding) -> Dictionary:
        sizes = [(first, prod(rest)) for first, *rest in (self.grid_, self.shape_)]
        gram, cross = coding.moments()
        coupling, size = coding.energies.mean(), np.sqrt(len(gram))
        solve = positive_solver(gram + coupling * np.eye(len(gram)))
        matrix = rearrange(coding.dictionary.atoms.astype(np.float64), *sizes)
        multiplier = np.zeros_like(matrix)
        for _ in range(ADMM_STEPS):
            low_rank = shrink(matrix + multiplier, 0, self.penalty * size)
            atoms = solve(cross + coupling * fold_back(low_rank - multiplier, *sizes))
            previous, matrix = matrix, rearrange(atoms, *sizes)
            multiplier += matrix - low_rank
            if max(map(np.linalg.norm, (matrix - low_rank, matrix - previous))) < ADMM_TOL * size:
                break
        return Dictionary(atoms, coding.signals.dtype)
