"""The Tucker structure W = G ×₁ U₁ … ×_K U_K. The blocks are the factors, then the core G."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, Self

import numpy as np

from tensorsweep.algebra.decompositions import hosvd
from tensorsweep.algebra.tensor import mode_dot, multi_mode_dot, unfold
from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.parameters import per_mode
from tensorsweep.solvers.search import Search, growing_ranks, lower_ranks
from tensorsweep.solvers.supervised.glm.structure import (
    Penalty,
    Shape,
    Structure,
    balance_pair,
    balancing_scales,
    halves,
)


class TuckerStructure(Structure):
    @staticmethod
    def checked_rank(rank: Any, shape: Shape) -> Shape:
        return attainable(per_mode("rank", rank, shape))

    @staticmethod
    def choose_rank(search: Search[Any, Any], shape: Shape) -> None:
        search.grow(growing_ranks(shape))
        search.shrink(lower_ranks)

    @classmethod
    def approximating(cls, tensor: np.ndarray, rank: Shape) -> Self:
        core, factors = hosvd(tensor, rank)
        return cls([*(factor.T.copy() for factor in factors), core])

    def tensor(self) -> np.ndarray:
        return multi_mode_dot(self.blocks[-1], [factor.T for factor in self.blocks[:-1]])

    def designs(self, X: np.ndarray) -> Iterator[np.ndarray]:
        for modes, others, view in halves(X):
            factors = [self.blocks[k] for k in others] or [np.ones((1, 1))]
            rows = reduce(np.kron, factors).astype(X.dtype, order="C")
            partial = (rows @ view).reshape(len(X), -1, *(X.shape[k + 1] for k in modes))
            for place, mode in enumerate(modes):
                rest = [None if k == mode else self.blocks[k].astype(X.dtype) for k in modes]
                reduced = multi_mode_dot(partial, rest)
                columns = np.moveaxis(reduced, place + 2, -1).reshape(len(X), -1, X.shape[mode + 1])
                core = self.blocks[-1].transpose(*others, *modes).astype(X.dtype)
                yield (unfold(core, len(others) + place) @ columns).reshape(len(X), -1)
        last = self.blocks[-2].astype(X.dtype)
        yield mode_dot(reduced, last, reduced.ndim - 1).reshape(len(X), -1)

    def balance(self, penalty: Penalty) -> None:
        # Each pair's balance disturbs the others', but by less every round.
        for mode in 2 * list(range(len(self.blocks) - 1)):
            factor, core = self.blocks[mode], self.blocks[-1]
            slices = unfold(core, mode)
            if penalty.l1:
                scales = balancing_scales([factor, slices], penalty)[:, :, None]
                factor, slices = scales[0] * factor, scales[1] * slices
            else:
                factor, slices = balance_pair(factor, slices)
            self.blocks[mode] = factor
            self.blocks[-1] = np.moveaxis(slices.reshape(np.moveaxis(core, mode, 0).shape), 0, mode)
