"""Where the alternation starts, and how it leaves a local minimum.

A local minimum of dictionary learning has some atoms twice and lacks others. In a structured
dictionary the unit that is doubled or lacking is a slice: all atoms with one index in one mode.
"""

from collections.abc import Sequence
from itertools import cycle
from math import prod
from typing import NamedTuple

import numpy as np

from tensorsweep.algebra.decompositions import leading_subspace
from tensorsweep.algebra.tensor import unfold
from tensorsweep.solvers.dictionary.coding import Coding
from tensorsweep.solvers.dictionary.separable import Factors, kronecker_sum, unit


class Move(NamedTuple):
    """Split slice `busy` of `mode` by ± `offset`, into its own place and that of slice `lost`."""

    promise: float
    mode: int
    busy: int
    lost: int
    offset: np.ndarray


def start_from_samples(
    samples: np.ndarray, grid: Sequence[int], rng: np.random.Generator
) -> Factors:
    """Kronecker factors from the samples' leading mode vectors, chosen to lie far apart."""
    factors = []
    for mode, count in enumerate(grid):
        drawn = samples[rng.integers(len(samples), size=20 * count)].astype(np.float64)
        fibres = np.moveaxis(drawn, mode + 1, 1).reshape(len(drawn), drawn.shape[mode + 1], -1)
        vectors = np.linalg.eigh(fibres @ fibres.swapaxes(1, 2))[1][:, :, -1]
        chosen = [0]
        while len(chosen) < count:
            chosen.append(int(np.abs(vectors @ vectors[chosen].T).max(axis=1).argmin()))
        factors.append(
            unit(vectors[chosen] + 0.01 * rng.standard_normal(vectors[chosen].shape))[None]
        )
    return factors


def split_atoms(coding: Coding, attempt: int) -> np.ndarray:
    """The atoms after `split_slices` with no structure, where a slice is a single atom."""
    return split_slices(coding, [coding.dictionary.atoms[None].astype(np.float64)], attempt)[0][0]


def split_slices(coding: Coding, factors: Factors, attempt: int) -> Factors:
    """`factors` with the least useful slices of one mode given up to split others in two.

    A move promises the error that the split should remove, over the error that the loss of a
    slice should add. The first attempt makes the best move and those of its mode that promise
    more than 1; later attempts make the next best, alone.
    """
    grid = [factor.shape[1] for factor in factors]
    worth, errors = _usefulness(coding).reshape(grid), coding.errors()
    moves = []
    for mode in range(len(grid)):
        losses = unfold(worth, mode).sum(axis=1) + 1e-9 * coding.energies.mean()
        gains, offsets = _splits(coding, errors, factors, mode)
        spare = np.argsort(losses)[: 1 if attempt else len(losses) // 4 + 1]
        busy = [index for index in np.argsort(-gains) if index not in spare]
        for index, lost in zip(busy, cycle(spare) if attempt else spare, strict=False):
            moves.append(Move(gains[index] / losses[lost], mode, index, lost, offsets[index]))
    moves.sort(key=lambda move: -move.promise)
    chosen = moves[attempt : attempt + 1]
    if not attempt:
        chosen += [move for move in moves[1:] if move.mode == moves[0].mode and move.promise > 1]
    factors = [factor.copy() for factor in factors]
    for move in chosen:
        factor = factors[move.mode]
        factor[:, move.lost] = factor[:, move.busy] + move.offset
        factor[:, move.busy] -= move.offset
    return factors


def _usefulness(coding: Coding) -> np.ndarray:
    """Roughly the error that each atom's removal would add, were its nearest atom to stand in."""
    gram = coding.dictionary.gram
    nearest = np.abs(gram - np.eye(len(gram))).max(axis=1)
    return coding.energies * np.maximum(1 - nearest**2, 0)


def _splits(
    coding: Coding, errors: np.ndarray, factors: Factors, mode: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each slice along `mode`, the gain of its best split and the offset (rank, m_k) to use.

    The offset is the direction in which the residuals of the slice's users pull it most.
    """
    rank, count, size = factors[mode].shape
    grid, shape = [f.shape[1] for f in factors], [f.shape[2] for f in factors]
    others = [np.ones((rank, 1, 1)), *factors[:mode], *factors[mode + 1 :]]
    # Atom q of the slice with vectors V is Vᵀ·rest[q], before it is normalised.
    rest = np.stack([kronecker_sum([f[r : r + 1] for f in others]) for r in range(rank)], axis=1)
    inverse = np.linalg.pinv(rest, rcond=0.1)
    errors = np.moveaxis(errors.reshape(-1, *shape), mode + 1, 1).reshape(len(errors), size, -1)
    users = coding.codes.tocsc()
    gains, offsets = np.zeros(count), np.zeros((count, rank, size))
    for index, atoms in enumerate(unfold(np.arange(prod(grid)).reshape(grid), mode)):
        pulls = np.concatenate(
            [
                errors[users.indices[users.indptr[atom] : users.indptr[atom + 1]]]
                @ inverse[q]
                * coding.dictionary.scales[atom]
                for q, atom in enumerate(atoms)
            ]
        )
        energy = coding.energies[atoms].sum()
        if energy > 0:
            pulls = pulls.swapaxes(1, 2).reshape(len(pulls), -1)
            direction = leading_subspace(pulls.T, 1)[:, 0]
            spread = np.square(pulls @ direction).sum()
            gains[index] = spread / np.square(factors[mode][:, index]).sum()
            offsets[index] = np.sqrt(spread / energy) * direction.reshape(rank, size)
    return gains, offsets
