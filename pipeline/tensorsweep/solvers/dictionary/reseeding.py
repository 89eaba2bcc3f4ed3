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

JITTER = 0.01  # Noise that parts starting atoms which were drawn twice.
DRAWS_PER_ATOM = 20  # Enough that each true atom leads some of the drawn samples.
MOVED_ONE_IN = 8  # An escape moves at most one atom in this many, so that the codes stay valid.
RCOND = 0.1  # Nearly parallel terms would amplify the residuals' noise in a split.


def start_from_samples(
    samples: np.ndarray, grid: Sequence[int], rng: np.random.Generator
) -> Factors:
    """Kronecker factors from the samples' leading mode vectors, chosen to lie far apart."""
    factors = []
    for mode, count in enumerate(grid):
        drawn = samples[rng.integers(len(samples), size=DRAWS_PER_ATOM * count)].astype(np.float64)
        fibres = np.moveaxis(drawn, mode + 1, 1).reshape(len(drawn), drawn.shape[mode + 1], -1)
        vectors = np.linalg.eigh(fibres @ fibres.swapaxes(1, 2))[1][:, :, -1]
        chosen = [0]
        while len(chosen) < count:
            chosen.append(int(np.abs(vectors @ vectors[chosen].T).max(axis=1).argmin()))
        start = vectors[chosen]
        factors.append(unit(start + JITTER * rng.standard_normal(start.shape))[None])
    return factors


def split_slices(coding: Coding, factors: Factors, attempt: int) -> Factors:
    """`factors` with the least useful slice of one mode given up to split another in two.

    Moves are ranked by the error that the split should remove, over the error that dropping the
    slice should add. Attempt i makes the move of rank i.
    """
    costs = _removal_costs(coding).reshape([factor.shape[1] for factor in factors])
    errors, moves = coding.errors(), []
    for mode in range(len(factors)):
        losses = unfold(costs, mode).sum(axis=1)
        gains, offsets = _splits(coding, errors, factors, mode)
        dropped = losses.argmin()
        for split in np.delete(np.arange(len(gains)), dropped):
            moves.append((gains[split] / losses[dropped], mode, split, dropped, offsets[split]))
    factors = [factor.copy() for factor in factors]
    if attempt < len(moves):
        _, mode, split, dropped, offset = sorted(moves, key=lambda move: -move[0])[attempt]
        factors[mode][:, dropped] = factors[mode][:, split] + offset
        factors[mode][:, split] -= offset
    return factors


def split_atoms(coding: Coding, attempt: int) -> np.ndarray:
    """The atoms after every move of a single atom for which that ratio is above 2^−attempt."""
    atoms = coding.dictionary.atoms.astype(np.float64)
    losses = _removal_costs(coding)
    gains, offsets = _splits(coding, coding.errors(), [atoms[None]], 0)
    dropped = np.argsort(losses)[: len(atoms) // MOVED_ONE_IN + 1]
    split = np.setdiff1d(np.argsort(-gains), dropped, assume_unique=True)[: len(dropped)]
    for old, new in zip(dropped, split, strict=False):
        if gains[new] > losses[old] / 2**attempt:
            atoms[old] = atoms[new] + offsets[new, 0]
            atoms[new] -= offsets[new, 0]
    return atoms


def _removal_costs(coding: Coding) -> np.ndarray:
    """Roughly the error that each atom's removal would add, were its nearest atom to stand in.

    Only an earlier atom may stand in, or both of two twins would seem useless.
    """
    nearest = np.abs(np.tril(coding.dictionary.gram, -1)).max(axis=1)
    return coding.energies * np.maximum(1 - nearest**2, 0) + 1e-9 * coding.energies.mean()


def _splits(
    coding: Coding, errors: np.ndarray, factors: Factors, mode: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each slice along `mode`, the gain of its best split and the offset (rank, m_k) to use.

    The offset is the first principal component of the shifts that would fit each of its samples.
    """
    rank, count, size = factors[mode].shape
    grid, shape = [f.shape[1] for f in factors], [f.shape[2] for f in factors]
    others = [np.ones((rank, 1, 1)), *factors[:mode], *factors[mode + 1 :]]
    # Atom q of the slice with vectors V is Vᵀ·rest[q], before it is normalised.
    rest = np.stack([kronecker_sum([f[r : r + 1] for f in others]) for r in range(rank)], axis=1)
    inverse = np.linalg.pinv(rest, rcond=RCOND)
    errors = np.moveaxis(errors.reshape(-1, *shape), mode + 1, 1).reshape(len(errors), size, -1)
    codes, scales = coding.codes.tocsc(), coding.dictionary.scales
    users = np.split(codes.indices, codes.indptr[1:-1])
    gains, offsets = np.zeros(count), np.zeros((count, rank, size))
    for index, atoms in enumerate(unfold(np.arange(prod(grid)).reshape(grid), mode)):
        residuals = (errors[users[atom]] for atom in atoms)
        shifts = np.concatenate(
            [e @ inverse[q] * scales[atoms[q]] for q, e in enumerate(residuals)]
        )
        energy = coding.energies[atoms].sum()
        if energy > 0:
            shifts = shifts.swapaxes(1, 2).reshape(len(shifts), -1)
            direction = leading_subspace(shifts.T, 1)[:, 0]
            spread = np.square(shifts @ direction).sum()
            gains[index] = spread / np.square(factors[mode][:, index]).sum()
            offsets[index] = np.sqrt(spread / energy) * direction.reshape(rank, size)
    return gains, offsets
