"""The CP structure W = Σ_r a_r ∘ b_r ∘ …, with one block for each mode."""

from collections.abc import Iterator
from math import prod
from typing import Any, Self

import numpy as np

from tensorsweep.algebra.decompositions import cp_als, cp_to_tensor, khatri_rao
from tensorsweep.solvers.parameters import count
from tensorsweep.solvers.search import Search, growing
from tensorsweep.solvers.supervised.glm.structure import (
    Penalty,
    Shape,
    Structure,
    balance_pair,
    balancing_scales,
    halves,
)


class CPStructure(Structure):
    @staticmethod
    def checked_rank(rank: Any, shape: Shape) -> int:
        return min(count("rank", rank), prod(shape) // max(shape))

    @staticmethod
    def choose_rank(search: Search[Any, Any], shape: Shape) -> None:
        search.grow(growing(prod(shape) // max(shape)))

    @classmethod
    def approximating(cls, tensor: np.ndarray, rank: int) -> Self:
        return cls([factor.T.copy() for factor in cp_als(tensor, rank, sweeps=10, tol=1e-3)])

    def tensor(self) -> np.ndarray:
        return cp_to_tensor([block.T for block in self.blocks])

    def designs(self, X: np.ndarray) -> Iterator[np.ndarray]:
        for modes, others, view in halves(X):
            partial = self._products(others, X.dtype) @ view  # (samples, rank, entries of modes)
            front = partial.shape[:2]
            for mode in modes:
                design = partial
                if before := range(modes.start, mode):
                    rows = self._products(before, X.dtype)
                    design = rows[:, None, :] @ design.reshape(*front, rows.shape[1], -1)
                if after := range(mode + 1, modes.stop):
                    rows = self._products(after, X.dtype)
                    design = design.reshape(*front, -1, rows.shape[1]) @ rows[:, :, None]
                yield design.reshape(len(X), -1)

    def balance(self, penalty: Penalty) -> None:
        if len(self.blocks) == 2 and not penalty.l1:
            self.blocks = list(balance_pair(*self.blocks))
        else:
            scales = balancing_scales(self.blocks, penalty)
            self.blocks = [s[:, None] * block for s, block in zip(scales, self.blocks, strict=True)]

    def _products(self, modes: range, dtype: np.dtype) -> np.ndarray:
        """Each component's outer product over `modes`, as a row."""
        return khatri_rao([self.blocks[mode].T for mode in modes]).T.astype(dtype, order="C")
