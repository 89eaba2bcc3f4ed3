"""Where the alternation starts, and how it leaves a local minimum.

A local minimum of dictionary learning has some atoms twice and lacks others. In a structured
dictionary the unit that is doubled or lacking is a slice: all atoms with one index in one mode.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from tensorsweep.algebra.decompositions import leading_subspace
from tensorsweep.algebra.separable import Factors, kronecker_sum, unit
from tensorsweep.algebra.tensor import unfold
from tensorsweep.solvers.coding.coder import Coding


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


def split_slices(coding: Coding, factors: Factors, attempt: int) -> Factors:
    """`factors` with the least useful slice of one mode given up to split another in two.

    A move promises the error that the split should remove, over the error that the loss of the
    slice should add. The first attempt makes the most promising move, and each later one the next.
    """
    worth = _usefulness(coding).reshape([factor.shape[1] for factor in factors])
    errors, moves = coding.errors(), []
    for mode in range(len(factors)):
        losses = unfold(worth, mode).sum(axis=1)
        gains, offsets = _splits(coding, errors, factors, mode)
        lost = losses.argmin()
        for busy in np.delete(np.arange(len(gains)), lost):
            moves.append((gains[busy] / losses[lost], mode, busy, lost, offsets[busy]))
    factors = [factor.copy() for factor in factors]
    if attempt < len(moves):
        _, mode, busy, lost, offset = sorted(moves, key=lambda move: -move[0])[attempt]
        factors[mode][:, lost] = factors[mode][:, busy] + offset
        factors[mode][:, busy] -= offset
    return factors


def split_atoms(coding: Coding, attempt: int) -> np.ndarray:
    """The atoms after all such moves of one atom that promise over 1; later attempts ask less."""
    atoms = coding.dictionary.atoms.astype(np.float64)
    losses = _usefulness(coding)
    gains, offsets = _splits(coding, coding.errors(), [atoms[None]], 0)
    lost = np.argsort(losses)[: len(atoms) // 8 + 1]
    busy = np.setdiff1d(np.argsort(-gains), lost, assume_unique=True)[: len(lost)]
    for old, new in zip(lost, busy, strict=False):
        if gains[new] > losses[old] / 2**attempt:
            atoms[old] = atoms[new] + offsets[new, 0]
            atoms[new] -= offsets[new, 0]
    return atoms


def _usefulness(coding: Coding) -> np.ndarray:
    """Roughly the error that each atom's removal would add, were its nearest atom to stand in.

    Only an earlier atom may stand in, or both of two twins would seem useless.
    """
    nearest = np.abs(np.tril(coding.dictionary.gram, -1)).max(axis=1)
    return coding.energies * np.maximum(1 - nearest**2, 0) + 1e-9 * coding.energies.mean()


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
