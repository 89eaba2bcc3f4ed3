"""STARK as published.

Ghassemi, Shakeri, Sarwate and Bajwa, "Learning Mixtures of Separable Dictionaries for Tensor Data",
2020. The defaults are those of their experiments on images.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.separable import fold_back, positive_solver, rearrange
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import squared_norms
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.stark import shrink
from tensorsweep.solvers.parameters import count, positive
from tensorsweep.solvers.published.dictionary.base import PublishedLearner


@dataclass(repr=False, eq=False, kw_only=True)
class STARKPublished(PublishedLearner):
    """Minimise ½‖Y − XD‖² + λ Σ_k ‖π(D)_(k)‖_* over D by ADMM, then normalise the atoms.

    The copies W_k start at π(D), and the multipliers A_k at zero.

    Parameters
    ----------
    penalty : λ / ‖Y‖^1.5.
    threshold : λ / γ, by which singular values are lowered. On synthetic data the authors use 5.
    admm_steps : ADMM steps in each round. See `PublishedLearner` for the rest.
    """

    penalty: float = 0.1
    threshold: float = 20.0
    admm_steps: int = 10

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        positive("penalty", self.penalty)
        positive("threshold", self.threshold)
        count("admm_steps", self.admm_steps)

    def _start(self, signals: np.ndarray, rng: np.random.Generator) -> Dictionary:
        return Dictionary(super()._start(signals, rng).atoms, signals.dtype)

    def _update(self, coding: Coding) -> Dictionary:
        sizes, order = (self.grid_, self.shape_), len(self.shape_)
        gamma = self.penalty * squared_norms(coding.signals).sum() ** 0.75 / self.threshold
        gram, cross = coding.moments()
        solve = positive_solver(gram + order * gamma * np.eye(len(gram)))
        W = np.array([rearrange(coding.dictionary.atoms, *sizes)] * order, np.float64)
        A = np.zeros_like(W)
        for _ in range(self.admm_steps):
            atoms = solve(cross + fold_back(np.sum(A + gamma * W, axis=0), *sizes))
            tensor = rearrange(atoms, *sizes)
            for k in range(order):
                W[k] = shrink(tensor - A[k] / gamma, k, self.threshold)
                A[k] -= gamma * (tensor - W[k])
        return Dictionary(atoms, coding.signals.dtype)
