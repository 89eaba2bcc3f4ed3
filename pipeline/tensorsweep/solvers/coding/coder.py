"""The coding half of the alternation, and what the dictionary updates need from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tensorsweep.algebra.compiled import kernel
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import energies
from tensorsweep.solvers.coding.fista import shrink_codes
from tensorsweep.solvers.coding.pursuit import pursue


@dataclass(frozen=True)
class Coding:
    """Signals Y (n, m) and their codes X (n, p) in a dictionary."""

    signals: np.ndarray
    dictionary: Dictionary
    codes: csr_array
    residuals: np.ndarray
    """The squared norm of each signal's residual."""
    cost: float
    """What the coder minimised: the squared residuals and its price for the atoms used."""

    def errors(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Y − XD for the signals `rows`."""
        return self.signals[rows] - self.codes[rows] @ self.dictionary.atoms

    @cached_property
    def energies(self) -> np.ndarray:
        """Each atom's sum of squared coefficients."""
        squares = np.square(self.codes.data, dtype=np.float64)
        return np.bincount(self.codes.indices, squares, self.codes.shape[1])

    def moments(self, damping: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """XᵀX + εI (p, p) and XᵀY + εD (p, m), with ε = `damping` × the atoms' mean energy.

        These are the normal equations of ‖Y − XD'‖² + ε‖D' − D‖², which keep an unused atom.
        """
        atoms, ridge = self.dictionary.atoms, (damping + 1e-12) * self.energies.mean()
        second, cross = np.diag(np.full(len(atoms), ridge)), ridge * atoms.astype(np.float64)
        codes = self.codes
        _accumulate(codes.indptr, codes.indices, codes.data, self.signals, second, cross)
        return second, cross


@dataclass(frozen=True)
class Coder:
    """A sparse coder and its rule for stopping. See `SparseModel` for the fields."""

    method: str
    sparsity: int | None
    max_residual: float | None
    alpha: float

    def __call__(self, signals: np.ndarray, dictionary: Dictionary) -> Coding:
        if self.method == "fista":
            codes, residuals = shrink_codes(signals, dictionary, self.alpha)
            cost = residuals.sum() + 2 * self.alpha * np.abs(codes.data).sum(dtype=np.float64)
        elif self.max_residual:
            codes, residuals = pursue(signals, dictionary, self.max_residual, self.sparsity)
            # Residuals end at the bound whatever the dictionary. What differs is the atoms needed.
            excess = np.maximum(residuals - self.max_residual, 0).sum()
            # An atom is priced at what the best of p would take from noise of the bound's size.
            p, m = dictionary.atoms.shape
            cost = excess + 2 * np.log(p + 1) / m * self.max_residual * codes.nnz
        else:
            codes, residuals = pursue(signals, dictionary, 0.0, self.sparsity)
            cost = residuals.sum()
        return Coding(signals, dictionary, codes, residuals, float(cost))


def choose_sparsity(signals: np.ndarray, dictionary: Dictionary) -> int:
    """The number of atoms after which the median residual stops falling at its fastest rate.

    A poor dictionary gets few atoms, which is also what lets it improve.
    """
    p, m = dictionary.atoms.shape
    rows = signals[:: len(signals) // 256 + 1]
    sizes = energies(rows)
    rows, sizes, counts = rows[sizes > 0], sizes[sizes > 0], np.arange(1, min(p, m // 2, 24) + 1)
    if len(counts) < 2 or not len(rows):
        return 1
    left = [np.median(pursue(rows, dictionary, 0.0, k)[1] / sizes) for k in counts]
    gains = -np.log(np.maximum(left, 1e-5))
    return int(counts[np.argmax(gains - 0.75 * np.max(gains / counts) * counts)])


@kernel(fastmath=True)
def _accumulate(
    pointers: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    signals: np.ndarray,
    second: np.ndarray,
    cross: np.ndarray,
) -> None:
    for signal in range(len(signals)):
        first, last = pointers[signal], pointers[signal + 1]
        for entry in range(first, last):
            atom, value = indices[entry], np.float64(values[entry])
            for other in range(first, last):
                second[atom, indices[other]] += value * values[other]
            for i in range(signals.shape[1]):
                cross[atom, i] += value * signals[signal, i]
