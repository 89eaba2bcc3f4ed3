"""K-HOSVD: K-SVD with a rank-one tensor in place of a rank-one matrix.

Roemer, Del Galdo and Haardt, "Tensor-based algorithms for learning multidimensional separable
dictionaries", 2014.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from tensorsweep.algebra.tensor import unfold
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.published.dictionary.ksvd import KSVDPublished, leading_vector, sweep


@dataclass(repr=False, eq=False, kw_only=True)
class KHOSVD(KSVDPublished):
    """Replace each atom and its coefficients by the rank-one HOSVD of its users' residual.

    Every atom is an outer product of its own, so the whole need not be a Kronecker product. The
    update is that of Roemer's code for two modes, and replaces no unused atom. We could not confirm
    the paper's start: ours is K-SVD's, cut to rank one. See `PublishedLearner` for the parameters.
    """

    def _start(self, signals: np.ndarray, rng: np.random.Generator) -> Dictionary:
        atoms = [self._rank_one(atom[None])[1] for atom in super()._start(signals, rng).atoms]
        return Dictionary(np.array(atoms), signals.dtype)

    def _update(self, coding: Coding) -> Dictionary:
        return Dictionary(sweep(coding, self._rank_one)[0], coding.signals.dtype)

    def _rank_one(self, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tensor = residual.reshape(-1, *self.shape_)
        users, *vectors = (leading_vector(unfold(tensor, mode)) for mode in range(tensor.ndim))
        atom = reduce(np.multiply.outer, vectors).ravel()
        return (users @ residual @ atom) * users, atom

    def _store(self, dictionary: Dictionary) -> Self:
        super()._store(dictionary)
        self.n_parameters_ = len(dictionary.atoms) * sum(self.shape_)
        return self
