"""What is asked of any dictionary learner, a user's included.

It has `fit(samples)` for samples (n, *shape), after which `components_` holds one atom in each
row, flat or in the samples' shape. `n_parameters_` is optional.
"""

from typing import Any

import numpy as np

from tensorsweep.errors import DivergedError, InputError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.checks import as_samples
from tensorsweep.solvers.coding.model import SparseModel


class GivenAtoms:
    """An array of atoms (p, *shape), in the place of a fitted learner."""

    def __init__(self, atoms: np.ndarray) -> None:
        self.components_ = as_samples("the atoms", atoms)
        self.shape_ = self.components_.shape[1:]


def set_defaults(learner: Any, **settings: Any) -> None:
    """Set those of `settings` that the learner has as attributes and has left at None."""
    for name, value in settings.items():
        if getattr(learner, name, False) is None:
            setattr(learner, name, value)


def learned_dictionary(learner: Any, size: int, dtype: type) -> Dictionary:
    """A fitted learner's atoms, which must have `size` entries each."""
    name = type(learner).__name__
    atoms = np.asarray(getattr(learner, "components_", ()), dtype=np.float64)
    if atoms.ndim < 2 or not len(atoms) or atoms[0].size != size:
        raise InputError(
            f"after fit, {name}.components_ must hold one atom of {size} entries in each row, "
            f"but it is {atoms.shape if atoms.size else 'missing or empty'}"
        )
    if not np.isfinite(atoms).all():
        raise DivergedError(f"{name}.components_ is not finite")
    factors = learner.factors_ if isinstance(learner, SparseModel) else None
    return Dictionary(atoms.reshape(len(atoms), size), dtype, factors)


def parameter_count(learner: Any) -> int:
    """How many learned numbers describe a fitted learner's dictionary."""
    return int(getattr(learner, "n_parameters_", np.size(learner.components_)))
