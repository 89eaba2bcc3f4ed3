"""How a dictionary learner is fitted, validated and compared with the true atoms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Instance, Protocol, Score
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import choose_sparsity
from tensorsweep.solvers.coding.learner_api import learned_dictionary, parameter_count, set_defaults
from tensorsweep.solvers.coding.pursuit import pursue

# An atom is recovered if its cosine with the true one is above this in size.
RECOVERED = 0.99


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

    def score(self, fitted: Any, instance: Instance) -> Score:
        truth: Truth = instance.truth
        learned = learned_dictionary(fitted, truth.atoms.shape[1], np.float64)
        matched = match_atoms(learned.atoms, truth.atoms)
        metrics = {
            "rel_error": float(np.linalg.norm(matched - truth.atoms) / np.linalg.norm(truth.atoms)),
            "atoms_recovered": float(np.mean(np.vecdot(matched, truth.atoms) > RECOVERED)),
            "test_rmse": _test_rmse(learned, truth),
            "true_rmse": _test_rmse(Dictionary(truth.atoms, np.float64), truth),
            "n_parameters": parameter_count(fitted),
        }
        shape = (-1, *instance.train.samples.shape[1:])
        arrays = {"atoms": learned.atoms, "matched": matched, "truth": truth.atoms}
        return Score(
            metrics, lambda: {k: a.astype(np.float32).reshape(shape) for k, a in arrays.items()}
        )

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


def match_atoms(learned: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The learned atoms in the order and with the signs that bring them closest to the true ones.

    Each is used once. A true atom that is left without a partner gets zeros.
    """
    cosines = truth @ learned.T
    rows, columns = linear_sum_assignment(np.abs(cosines), maximize=True)
    matched = np.zeros_like(truth)
    matched[rows] = np.copysign(1, cosines[rows, columns])[:, None] * learned[columns]
    return matched


def _test_rmse(dictionary: Dictionary, truth: Truth) -> float:
    codes, _ = pursue(truth.test, dictionary, max_atoms=truth.sparsity)
    return float(np.sqrt(np.mean((codes @ dictionary.atoms - truth.test) ** 2)))
