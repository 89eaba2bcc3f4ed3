"""Orthogonal matching pursuit on the Gram matrix.

Each step takes the atom most correlated with the residual and projects the signal on all the
atoms taken. With u_0, u_1, … the atoms taken, orthonormalised in order, the kernel keeps the rows
Dᵀu_i, so a step is a few vectorised passes over the p correlations and never touches the signal.
"""

import numpy as np
from scipy.sparse import csr_array

from tensorsweep.algebra.compiled import kernel
from tensorsweep.errors import InputError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import code_in_blocks
from tensorsweep.solvers.coding.checks import as_samples
from tensorsweep.solvers.parameters import count, positive


def omp(
    signals: np.ndarray,
    atoms: np.ndarray,
    max_residual: float | None = None,
    max_atoms: int | None = None,
) -> csr_array:
    """Sparse codes (n, p) with `codes @ atoms ≈ signals`, for signals (n, m) and atoms (p, m).

    A signal's pursuit stops once its squared residual norm is at most `max_residual`, it has
    `max_atoms` atoms, or no atom can improve it. Atoms may have any length: they are compared as
    unit vectors. float32 signals are coded in float32, and all others in float64.
    """
    signals, atoms = as_samples("signals", signals, 0), as_samples("atoms", atoms)
    if signals.ndim != 2 or atoms.shape[1:] != signals.shape[1:]:
        raise InputError(
            f"omp needs signals (n, m) and atoms (p, m), one in each row, not {signals.shape} "
            f"and {atoms.shape}"
        )
    if max_residual is None and max_atoms is None:
        raise InputError("omp needs a rule to stop by: give max_residual, max_atoms or both")
    dictionary = Dictionary(atoms.astype(np.float64), signals.dtype)
    codes, _ = pursue(
        signals,
        dictionary,
        0.0 if max_residual is None else positive("max_residual", max_residual, zero=True),
        None if max_atoms is None else count("max_atoms", max_atoms, 0),
    )
    codes.data /= dictionary.scales[codes.indices]
    codes.sort_indices()
    return codes


def pursue(
    signals: np.ndarray,
    dictionary: Dictionary,
    max_residual: float = 0.0,
    max_atoms: int | None = None,
) -> tuple[csr_array, np.ndarray]:
    """The codes and the squared residual norms of checked signals of the dictionary's dtype.

    Each row of the codes lists its atoms in the order taken.
    """
    dtype, (p, m) = signals.dtype, dictionary.atoms.shape
    limit = min(p, m, p if max_atoms is None else max_atoms)
    basis = _aligned_rows(limit + 1, p, dtype)
    rules = float(max_residual), float(np.finfo(dtype).eps)
    return code_in_blocks(signals, dictionary, max_residual, limit, _pursue_block, rules, basis)


def _aligned_rows(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """A matrix of at least `columns` whose rows start on cache lines, so that no load spans two."""
    size = -(-columns * dtype.itemsize // 64) * 64
    memory = np.zeros(rows * size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + rows * size].view(dtype).reshape(rows, -1)


@kernel(fastmath=True, error_model="numpy")
def _pursue_block(
    correlations: np.ndarray,
    gram: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    counts: np.ndarray,
    taken: np.ndarray,
    weights: np.ndarray,
    rules: tuple[float, float],
    basis: np.ndarray,
) -> int:
    """A kernel for `code_in_blocks`. The last row of `basis` holds the residual's correlations."""
    max_residual, eps = rules
    limit, alpha = len(basis) - 1, basis[-1]
    real = basis.dtype.type
    pivots, overlapping = np.empty(limit, basis.dtype), np.empty(limit, np.int64)
    total = 0
    for signal in range(len(rows)):
        top = _magnitude(real(0))
        for a in range(len(gram)):
            alpha[a] = correlations[signal, a]
            top = max(top, _magnitude(correlations[signal, a]))
        residual = residuals[rows[signal]]
        rounding = (16 * eps) ** 2 * residual
        k = 0
        while k < limit:
            j = _find(alpha, top)
            unexplained = np.float64(gram[j, j])
            for i in range(k):
                unexplained -= basis[i, j] * basis[i, j]
            if unexplained <= 256 * eps:  # The atom is in the span of those taken, up to rounding.
                break
            pivot = np.sqrt(unexplained)
            step = alpha[j] / pivot
            if np.float64(alpha[j]) ** 2 <= rounding:
                break
            taken[total + k], weights[total + k], pivots[k] = j, step, pivot
            residual -= step * step
            k += 1
            if k == limit or (max_residual > 0 and residual <= max_residual):
                break
            _orthogonalise(gram, basis, k - 1, j, eps, overlapping)
            scale, amount, top = real(1 / pivot), real(step), _magnitude(real(0))
            for a in range(len(alpha)):
                value = basis[k - 1, a] * scale
                basis[k - 1, a] = value
                alpha[a] -= amount * value
                top = max(top, _magnitude(alpha[a]))
        # From coordinates in the orthonormal basis to coefficients of the atoms.
        for i in range(k - 1, -1, -1):
            value = weights[total + i]
            for later in range(total + i + 1, total + k):
                value -= basis[i, taken[later]] * weights[later]
            weights[total + i] = value / pivots[i]
        residuals[rows[signal]], counts[rows[signal]] = max(residual, 0.0), k
        total += k
    return total


@kernel(inline="always")
def _orthogonalise(
    gram: np.ndarray, basis: np.ndarray, k: int, j: int, eps: float, overlapping: np.ndarray
) -> None:
    """basis[k] = gram[j] − Σ_{i<k} basis[i, j]·basis[i], four rows to a pass.

    Reading the rows is the cost, so those orthogonal to atom j, up to rounding, are left out.
    """
    found = 0
    for i in range(k):
        overlapping[found] = i
        found += abs(basis[i, j]) > eps
    for a in range(len(gram)):
        basis[k, a] = gram[j, a]
    for n in range(0, found - 3, 4):
        i0, i1, i2, i3 = overlapping[n], overlapping[n + 1], overlapping[n + 2], overlapping[n + 3]
        c0, c1, c2, c3 = basis[i0, j], basis[i1, j], basis[i2, j], basis[i3, j]
        for a in range(basis.shape[1]):
            basis[k, a] -= (
                c0 * basis[i0, a] + c1 * basis[i1, a] + c2 * basis[i2, a] + c3 * basis[i3, a]
            )
    for i in overlapping[found - found % 4 : found]:
        c0 = basis[i, j]
        for a in range(basis.shape[1]):
            basis[k, a] -= c0 * basis[i, a]


@kernel()
def _find(values: np.ndarray, top: np.integer) -> int:
    """The first index with the magnitude `top`, by a pass that vectorises since it never exits."""
    first = last = np.int32(len(values) - 1)
    for a in range(len(values)):
        first = min(first, np.int32(a) if _magnitude(values[a]) == top else last)
    return int(first)


@kernel()
def _magnitude(value: np.floating) -> np.integer:
    """An integer that is ordered as |value| is. LLVM vectorises only an integer maximum."""
    if isinstance(value, np.float32):
        return np.float32(abs(value)).view(np.int32)
    return np.float64(abs(value)).view(np.int64)
