"""Tensors of a fixed multilinear rank: their tangent spaces, and steps that stay among them."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from tensorsweep.algebra.decompositions import hosvd, leading_subspace
from tensorsweep.algebra.tensor import mode_dot, multi_mode_dot, unfold


def attainable(ranks: Sequence[int]) -> tuple[int, ...]:
    """The same set of tensors, with no rank above the product of the others."""
    return tuple(min(rank, prod(ranks) // rank) for rank in ranks)


def dimension(shape: Sequence[int], ranks: Sequence) -> Any:
    """The number of free parameters. The ranks may be arrays that broadcast."""
    return prod(ranks) + sum(rank * (size - rank) for size, rank in zip(shape, ranks, strict=True))


class TuckerTensor:
    """`core ×_0 factors[0] ×_1 …`, with orthonormal factors and attainable ranks."""

    def __init__(self, core: np.ndarray, factors: Sequence[np.ndarray]) -> None:
        self.core, self.factors = core, list(factors)

    @classmethod
    def nearest(cls, tensor: np.ndarray, ranks: Sequence[int], sweeps: int = 1) -> "TuckerTensor":
        """The HOSVD of `tensor`, improved by sweeps of higher-order orthogonal iteration."""
        point = cls(*hosvd(tensor, attainable(ranks)))
        for _ in range(sweeps):
            for mode, rank in enumerate(point.core.shape):
                compressed = point._compress(tensor, but=mode)
                point.factors[mode] = leading_subspace(unfold(compressed, mode), rank)
            point.core = mode_dot(compressed, point.factors[-1].conj().T, tensor.ndim - 1)
        return point

    @cached_property
    def full(self) -> np.ndarray:
        return multi_mode_dot(self.core, self.factors)

    def truncated(self, ranks: Sequence[int]) -> "TuckerTensor":
        """The nearest point of lower ranks, found within the core."""
        inner = TuckerTensor.nearest(self.core, ranks)
        return TuckerTensor(inner.core, list(map(np.matmul, self.factors, inner.factors)))

    def tangent(self, tensor: np.ndarray) -> np.ndarray:
        """The orthogonal projection on the tangent space."""
        total = multi_mode_dot(self._compress(tensor), self.factors)
        for mode, factor in enumerate(self.factors):
            loadings = self._loadings(tensor, mode)
            total += self._with_factor(loadings - factor @ (factor.conj().T @ loadings), mode)
        return total

    def retract(self, tensor: np.ndarray) -> "TuckerTensor":
        """A point of the same ranks near `tensor`, which is near this one.

        One subspace iteration from this point agrees with the HOSVD to first order. It needs no
        Gram matrix, so weak components survive single precision.
        """
        factors = [np.linalg.qr(self._loadings(tensor, mode))[0] for mode in range(tensor.ndim)]
        return TuckerTensor(multi_mode_dot(tensor, [f.conj().T for f in factors]), factors)

    @cached_property
    def _row_spaces(self) -> list[np.ndarray]:
        return [np.linalg.qr(unfold(self.core, mode).conj().T)[0] for mode in range(self.core.ndim)]

    def _compress(self, tensor: np.ndarray, but: int | None = None) -> np.ndarray:
        adjoints = [None if k == but else f.conj().T for k, f in enumerate(self.factors)]
        return multi_mode_dot(tensor, adjoints)

    def _loadings(self, tensor: np.ndarray, mode: int) -> np.ndarray:
        return unfold(self._compress(tensor, but=mode), mode) @ self._row_spaces[mode]

    def _with_factor(self, loadings: np.ndarray, mode: int) -> np.ndarray:
        layout = np.moveaxis(self.core, mode, 0).shape
        core = np.moveaxis(self._row_spaces[mode].conj().T.reshape(layout), 0, mode)
        return multi_mode_dot(core, [*self.factors[:mode], loadings, *self.factors[mode + 1 :]])
