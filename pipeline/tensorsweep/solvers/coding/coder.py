"""A choice of sparse coder, and what a dictionary update needs from its codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tensorsweep.algebra.compiled import kernel
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import squared_norms
from tensorsweep.solvers.coding.fista import shrink_codes
from tensorsweep.solvers.coding.pursuit import pursue

PROBE_SAMPLES, MAX_PROBED_SPARSITY = 256, 24  # Enough for a median; each sparsity costs a pursuit.
ATOM_PRICE = 0.75  # A share of the best gain an atom: under 1, so that the whole steep part counts.


@dataclass(frozen=True)
class Coding:
    """Signals Y (n, m) and their codes X (n, p) in a dictionary."""

    signals: np.ndarray
    dictionary: Dictionary
    codes: csr_array
    residuals: np.ndarray
    """The squared norm of each signal's residual."""
    costs: np.ndarray
    """What the coder minimised for each signal: that, and its price for the atoms used."""

    @cached_property
    def cost(self) -> float:
        return float(self.costs.sum())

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
        gram, cross = np.diag(np.full(len(atoms), ridge)), ridge * atoms.astype(np.float64)
        codes = self.codes
        _accumulate(codes.indptr, codes.indices, codes.data, self.signals, gram, cross)
        return gram, cross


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
            costs = residuals + 2 * self.alpha * abs(codes.astype(np.float64)).sum(axis=1)
        elif self.max_residual:
            codes, residuals = pursue(signals, dictionary, self.max_residual, self.sparsity)
            # Residuals end at the bound whatever the dictionary. What differs is the atoms needed.
            excess = np.maximum(residuals - self.max_residual, 0)
            # An atom's price is 2σ² ln p, what the best of p takes from noise with mσ² = the bound.
            p, m = dictionary.atoms.shape
            costs = excess + 2 * np.log(p + 1) / m * self.max_residual * np.diff(codes.indptr)
        else:
            codes, residuals = pursue(signals, dictionary, 0.0, self.sparsity)
            costs = residuals
        return Coding(signals, dictionary, codes, residuals, costs)


def choose_sparsity(signals: np.ndarray, dictionary: Dictionary) -> int:
    """The number of atoms after which the median residual stops falling at its fastest rate.

    That is the k that maximises g(k) − ATOM_PRICE · k · max_j g(j)/j, where g(k) is −ln of the
    median share of energy that k atoms leave.
    """
    p, m = dictionary.atoms.shape
    rows = signals[:: len(signals) // PROBE_SAMPLES + 1]
    sizes, counts = squared_norms(rows), np.arange(1, min(p, m // 2, MAX_PROBED_SPARSITY) + 1)
    rows, sizes = rows[sizes > 0], sizes[sizes > 0]
    if len(counts) < 2 or not len(rows):
        return 1
    left = [np.median(pursue(rows, dictionary, 0.0, k)[1] / sizes) for k in counts]
    gains = -np.log(np.maximum(left, 1e-5))  # Less is float32's rounding.
    return int(counts[np.argmax(gains - ATOM_PRICE * np.max(gains / counts) * counts)])


@kernel(fastmath=True)
def _accumulate(
    pointers: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    signals: np.ndarray,
    gram: np.ndarray,
    cross: np.ndarray,
) -> None:
    for signal in range(len(signals)):
        first, last = pointers[signal], pointers[signal + 1]
        for entry in range(first, last):
            atom, value = indices[entry], np.float64(values[entry])
            for other in range(first, last):
                gram[atom, indices[other]] += value * values[other]
            for i in range(signals.shape[1]):
                cross[atom, i] += value * signals[signal, i]
