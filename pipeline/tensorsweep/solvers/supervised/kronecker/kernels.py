"""The samples' inner products under Kronecker priors, without a transformed copy of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from tensorsweep.algebra.tensor import mode_dot

Roots = Sequence[np.ndarray]
"""For each mode an R with RᵀR its covariance, as a matrix or as a diagonal."""

DOUBLE_ENTRIES = 1 << 20
"""Up to this size X is read in double precision, which keeps a spectrum's small eigenvalues."""
SLAB_ENTRIES = 1 << 22
"""The entries that are transformed at a time, unless one row of the mode has more."""


def transform(tensors: np.ndarray, roots: Roots, transpose: bool = False) -> np.ndarray:
    """Multiply each trailing mode by its root. The identity costs nothing."""
    for mode, root in enumerate(roots, start=tensors.ndim - len(roots)):
        root = root.astype(tensors.dtype)
        if root.ndim == 2:
            tensors = mode_dot(tensors, root.T if transpose else root, mode)
        elif (root != 1).any():
            tensors = tensors * root.reshape(-1, *[1] * (tensors.ndim - mode - 1))
    return tensors


def kernels(
    X: np.ndarray,
    scale: float,
    roots: Roots,
    mode: int,
    vectors: np.ndarray | None,
    spectra: np.ndarray,
) -> np.ndarray:
    """A kernel of X / scale, up to centring, for each covariance V diag(spectrum) Vᵀ of `mode`.

    The other modes have `roots`. Each direction of V gives one Gram matrix, and every kernel is
    a weighted sum of those.
    """
    n, total = len(X), np.zeros((len(spectra), len(X), len(X)))
    for directions, slab in _slabs(X, scale, roots, mode, vectors):
        weights = spectra[:, directions].astype(slab.dtype)
        if len(spectra) > 1 and slab.shape[2] > len(spectra):
            grams = np.array([part @ part.T for part in slab]).reshape(len(slab), -1)
            total += (weights @ grams).reshape(total.shape)
            continue
        for kernel, weight in zip(total, weights, strict=True):
            rows = (slab * np.sqrt(weight)[:, None, None]).swapaxes(0, 1).reshape(n, -1)
            kernel += rows @ rows.T
    return total


def _slabs(
    X: np.ndarray, scale: float, roots: Roots, mode: int, vectors: np.ndarray | None
) -> Iterator[tuple[slice, np.ndarray]]:
    """Some directions of the mode at a time, as (directions, samples, other entries)."""
    size = X.shape[mode + 1]
    if X.size <= DOUBLE_ENTRIES:
        X = X.astype(np.float64, copy=False)
    others = [root for k, root in enumerate(roots) if k != mode]
    step = max(SLAB_ENTRIES // max(X.size // size, len(X) ** 2), 1)
    for start in range(0, size, step):
        directions = slice(start, start + step)
        if vectors is None:
            slab = np.moveaxis(X, mode + 1, 0)[directions]
        else:
            part = mode_dot(X, vectors[:, directions].T.astype(X.dtype), mode + 1)
            slab = np.moveaxis(part, mode + 1, 0)
        slab = np.subtract(slab, slab[:, :1], order="C")
        slab /= float(scale)
        yield directions, transform(slab, others).reshape(len(slab), len(X), -1)
