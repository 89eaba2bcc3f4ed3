"""The fixed overcomplete DCT, which a learner has to beat."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import choose_sparsity
from tensorsweep.solvers.coding.model import SparseModel


@dataclass(repr=False, eq=False, kw_only=True)
class DCT(SparseModel):
    """A Kronecker product of cosines. It learns nothing. See `SparseModel` for the parameters."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Build the dictionary for samples of the shape of `X`'s."""
        signals = self._prepare_fit(X)
        dictionary = Dictionary.from_factors(self._cosines(), signals.dtype)
        if self.chosen_:
            self._set_sparsity(choose_sparsity(signals, dictionary))
        self._store(dictionary)
        self.n_parameters_, self.n_iter_, self.converged_, self.trace_ = 0, 0, True, np.empty(0)
        return self
