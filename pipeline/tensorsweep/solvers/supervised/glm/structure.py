"""What the alternating loop asks of a low-rank structure, and the parts that structures share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from tensorsweep.solvers.search import Search

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Penalty:
    """l2/2 ‖θ‖² + l1 ‖θ‖₁ on the entries θ of every factor, and of a Tucker core."""

    l2: float
    l1: float = 0.0

    def value(self, block: np.ndarray) -> float:
        ridge = self.l2 / 2 * float(np.vdot(block, block))
        return ridge + self.l1 * float(np.abs(block).sum()) if self.l1 else ridge


class Structure(ABC):
    """A tensor W that is linear in each of its `blocks`.

    A factor is stored as (rank, size), the layout in which its design comes out of a matmul.
    """

    def __init__(self, blocks: list[np.ndarray]) -> None:
        self.blocks = blocks

    @staticmethod
    @abstractmethod
    def checked_rank(rank: Any, shape: Shape) -> Any:
        """A user's rank in this structure's form, less any part that could not change W."""

    @staticmethod
    @abstractmethod
    def choose_rank(search: Search[Any, Any], shape: Shape) -> None:
        """Lead `search` through this structure's ranks, from the lowest."""

    @classmethod
    @abstractmethod
    def approximating(cls, tensor: np.ndarray, rank: Any) -> Self:
        """A low-rank approximation of `tensor`."""

    @abstractmethod
    def tensor(self) -> np.ndarray:
        """W in full."""

    @abstractmethod
    def designs(self, X: np.ndarray) -> Iterator[np.ndarray]:
        """For each block in turn a new array Z, with ⟨W, X_i⟩ = ⟨block, Z_i⟩.

        Each is computed from the blocks as they then stand. A whole sweep reads X twice.
        """

    @abstractmethod
    def balance(self, penalty: Penalty) -> None:
        """Lower the penalty by moving scale between the blocks, leaving W as it is."""

    def squared_norm(self) -> float:
        return sum(float(np.vdot(block, block)) for block in self.blocks)


def halves(X: np.ndarray) -> list[tuple[range, range, np.ndarray]]:
    """The modes in two groups of about as many entries, so that one read of X serves a group.

    For each: (its modes, the others, a view of X as (samples, their entries, its entries)).
    """
    shape = X.shape[1:]
    split = min(range(1, len(shape) + 1), key=lambda k: prod(shape[:k]) + prod(shape[k:]))
    leading, trailing = range(split), range(split, len(shape))
    matrices = X.reshape(len(X), prod(shape[:split]), -1)
    return [(leading, trailing, matrices.mT), (trailing, leading, matrices)]


def balancing_scales(blocks: Sequence[np.ndarray], penalty: Penalty) -> np.ndarray:
    """Scales s[k, r] for row r of block k, of product one over k, that minimise the penalty.

    A row's penalty is a s²/2 + b s, so at the minimum a s² + b s is the same level in every
    block. Newton's method finds its logarithm, in one step if b = 0. Where one block's row is
    zero, all of them become so.
    """
    a = penalty.l2 * np.array([(block**2).sum(axis=1) for block in blocks])
    b = penalty.l1 * np.array([np.abs(block).sum(axis=1) for block in blocks])
    alive = (a > 1e-60).all(axis=0)
    a, b = np.where(alive, a, 1.0), np.where(alive, b, 0.0)
    level = np.exp(np.log(a + b).mean(axis=0))
    for _ in range(6 if penalty.l1 else 1):
        scales = 2 * level / (b + np.sqrt(b**2 + 4 * a * level))
        excess = np.log(scales).sum(axis=0)
        level = level * np.exp(-excess / ((a * scales + b) / (2 * a * scales + b)).sum(axis=0))
    return alive * scales * np.exp(-excess / len(blocks))


def balance_pair(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pair of least squared norm with the same product firstᵀ second: its SVD, split evenly."""
    (left, left_weights), (right, right_weights) = np.linalg.qr(first.T), np.linalg.qr(second.T)
    u, values, vt = np.linalg.svd(left_weights @ right_weights.T)
    roots = np.sqrt(values * (values > 1e-12))[:, None]
    return roots * (left @ u).T, roots * (vt @ right.T)
