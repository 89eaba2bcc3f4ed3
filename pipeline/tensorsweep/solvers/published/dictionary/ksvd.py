"""K-SVD as published.

Aharon, Elad and Bruckstein, "K-SVD: An Algorithm for Designing Overcomplete Dictionaries for Sparse
Representation", 2006.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.linalg import eigh

from tensorsweep.algebra.separable import kronecker_sum, unit
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import squared_norms
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.published.dictionary.base import PublishedLearner, draw_rows

DUPLICATE = 0.99  # An atom with a larger inner product with an earlier one repeats it.

RankOne = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""A residual (users, m) → the coefficients and the unit atom whose product approximates it."""


@dataclass(repr=False, eq=False, kw_only=True)
class KSVDPublished(PublishedLearner):
    """Replace each atom and its coefficients by the top singular pair of its users' residual.

    Unused and duplicate atoms then give way to the worst-fitted samples. See `PublishedLearner` for
    the parameters.
    """

    def _start(self, signals: np.ndarray, rng: np.random.Generator) -> Dictionary:
        if self.init == "dct":
            return Dictionary(kronecker_sum(self._cosines()), signals.dtype)
        return Dictionary(draw_rows(signals, prod(self.grid_), rng), signals.dtype)

    def _update(self, coding: Coding) -> Dictionary:
        atoms, errors = sweep(coding, _singular_pair)
        repeated = np.triu(np.abs(atoms @ atoms.T) > DUPLICATE, 1).any(axis=0)
        replaced = np.flatnonzero(repeated | (coding.energies == 0))
        worst = np.argsort(-squared_norms(errors))[: len(replaced)]
        worst = worst[coding.signals[worst].any(axis=1)]
        atoms[replaced[: len(worst)]] = coding.signals[worst]
        return Dictionary(atoms, atoms.dtype)


def sweep(coding: Coding, rank_one: RankOne) -> tuple[np.ndarray, np.ndarray]:
    """The atoms after each has been updated in turn, and Y − XD."""
    atoms, codes, errors = coding.dictionary.atoms.copy(), coding.codes.tocsc(), coding.errors()
    for k in np.flatnonzero(coding.energies):
        entries = slice(codes.indptr[k], codes.indptr[k + 1])
        users = codes.indices[entries]
        residual = errors[users] + np.outer(codes.data[entries], atoms[k])
        if residual.any():
            coefficients, atoms[k] = rank_one(residual)
            residual -= np.outer(coefficients, atoms[k])
        errors[users] = residual
    return atoms, errors


def leading_vector(matrix: np.ndarray) -> np.ndarray:
    """The top left singular vector, from the smaller Gram matrix."""
    if len(matrix) > matrix.shape[1]:
        return unit(matrix @ leading_vector(matrix.T))
    last = [len(matrix) - 1] * 2
    return eigh(matrix @ matrix.T, subset_by_index=last, check_finite=False)[1][:, 0]


def _singular_pair(residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    atom = leading_vector(residual.T)
    return residual @ atom, atom
