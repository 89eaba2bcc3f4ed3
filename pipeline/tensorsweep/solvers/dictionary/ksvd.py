"""K-SVD, the unstructured baseline."""

from dataclasses import dataclass
from math import prod

import numpy as np

from tensorsweep.algebra.compiled import kernel
from tensorsweep.algebra.separable import unit
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.learner import DictionaryLearner
from tensorsweep.solvers.dictionary.reseeding import JITTER, split_atoms

DUPLICATE = 0.995  # Atoms with a larger inner product, under 6° apart, count as the same.


@dataclass(repr=False, eq=False, kw_only=True)
class KSVD(DictionaryLearner):
    """Dictionary learning with no structure, one atom at a time.

    Minimises ‖Y − XD‖² over sparse codes X (n, p) and unit atoms D (p, m). Each atom and its
    coefficients become the leading singular pair, after one power step, of the residual of the
    samples that use it. Unused and duplicate atoms are replaced by the worst-fitted samples.
    See `DictionaryLearner` for the parameters.

    Aharon, Elad and Bruckstein, IEEE Transactions on Signal Processing, 2006.
    """

    def _start(self, signals: np.ndarray) -> Dictionary:
        if self.init == "dct":
            return Dictionary(super()._start(signals).atoms, signals.dtype)
        drawn = unit(signals[np.resize(self._rng.permutation(len(signals)), prod(self.grid_))])
        jitter = JITTER * unit(self._rng.standard_normal(drawn.shape))
        return Dictionary(drawn + jitter, signals.dtype)

    def _update(self, coding: Coding) -> Dictionary:
        atoms, users = coding.dictionary.atoms.copy(), coding.codes.tocsc()
        _sweep(atoms, users.indptr, users.indices, users.data, coding.errors())
        repeated = np.triu(np.abs(coding.dictionary.gram) > DUPLICATE, 1).any(axis=0)
        replaced = np.flatnonzero(repeated | (coding.energies == 0))
        worst = np.argsort(-coding.residuals)[: len(replaced)]
        worst = worst[coding.residuals[worst] > (self.max_residual or 0)]
        atoms[replaced[: len(worst)]] = coding.signals[worst]
        return Dictionary(atoms, atoms.dtype)

    def _escape(self, coding: Coding, failures: int) -> Dictionary:
        return Dictionary(split_atoms(coding, failures), coding.signals.dtype)


@kernel(fastmath=True)
def _sweep(
    atoms: np.ndarray,
    pointers: np.ndarray,
    users: np.ndarray,
    values: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Update each atom in turn, keeping `errors` equal to Y − XD."""
    m = atoms.shape[1]
    for atom in range(len(atoms)):
        direction = np.zeros(m)
        for entry in range(pointers[atom], pointers[atom + 1]):
            user, value = users[entry], values[entry]
            for i in range(m):
                errors[user, i] += value * atoms[atom, i]
                direction[i] += np.float64(value) * errors[user, i]
        square = 0.0
        for i in range(m):
            square += direction[i] * direction[i]
        if square > 0:
            for i in range(m):
                atoms[atom, i] = direction[i] / np.sqrt(square)
        for entry in range(pointers[atom], pointers[atom + 1]):
            user, value = users[entry], errors.dtype.type(0)
            for i in range(m):
                value += errors[user, i] * atoms[atom, i]
            for i in range(m):
                errors[user, i] -= value * atoms[atom, i]
