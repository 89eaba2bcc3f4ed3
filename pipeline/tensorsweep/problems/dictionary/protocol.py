"""How a dictionary learner is fitted and validated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Protocol
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import choose_sparsity
from tensorsweep.solvers.coding.learner_api import learned_dictionary, set_defaults
from tensorsweep.solvers.coding.pursuit import pursue


@dataclass(frozen=True)
class Training:
    """Samples (n, *shape), and how many atoms to look for along each mode."""

    samples: np.ndarray
    n_atoms: tuple[int, ...]


@dataclass(frozen=True)
class Truth:
    """The unit atoms (p, m), how many make up a sample, and test samples (n, m)."""

    atoms: np.ndarray
    sparsity: int
    test: np.ndarray


@dataclass(frozen=True)
class HeldOut:
    """Validation samples (n, m), and which of their entries are to be predicted from the rest."""

    signals: np.ndarray
    hidden: np.ndarray


class DictionaryLearning(Protocol):
    def fit(self, solver: Any, train: Training) -> Any:
        set_defaults(solver, n_atoms=train.n_atoms)
        solver.fit(train.samples)
        return solver

    def folds(
        self, train: Training, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Training, HeldOut]]:
        n, size = len(train.samples), train.samples[0].size
        if min(n, size) < 2:
            raise InfeasibleError("validation needs at least two samples of two entries")
        for rows in np.array_split(rng.permutation(n), min(max(count, 2), n))[:count]:
            hidden = rng.permutation(size) < max(size // 8, 1)
            rest = Training(np.delete(train.samples, rows, axis=0), train.n_atoms)
            yield rest, HeldOut(train.samples[rows].reshape(len(rows), size), hidden)

    def loss(self, fitted: Any, held_out: HeldOut) -> float:
        """The error on entries hidden from the coder, since on the rest more atoms always win."""
        signals, hidden = held_out.signals, held_out.hidden
        atoms = learned_dictionary(fitted, len(hidden), np.float64).atoms
        seen = Dictionary(atoms[:, ~hidden], np.float64)
        visible = np.ascontiguousarray(signals[:, ~hidden])
        sparsity = getattr(fitted, "sparsity", None) or choose_sparsity(visible, seen)
        codes, _ = pursue(visible, seen, max_atoms=sparsity)
        predicted = codes @ (atoms[:, hidden] / seen.scales[:, None])
        return float(np.mean((predicted - signals[:, hidden]) ** 2))
