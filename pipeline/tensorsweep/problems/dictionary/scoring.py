"""Learned atoms against the true ones."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from tensorsweep.problems.api import Instance, Score
from tensorsweep.problems.dictionary.protocol import Truth
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.learner_api import learned_dictionary, parameter_count
from tensorsweep.solvers.coding.pursuit import pursue

RECOVERED = 0.99
"""An atom is recovered if its cosine with the true one is above this in size."""


def score(fitted: Any, instance: Instance) -> Score:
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
