"""A change of basis in each mode that makes a correlated design nearly independent.

If the samples have covariance Σ_1 ⊗ … ⊗ Σ_K, then B = C ×_k Σ_k^(-1/2) gives C a white design,
and C has the same Tucker and CP ranks as B.
"""

from collections.abc import Sequence

import numpy as np

from tensorsweep.algebra.tensor import mode_dot, multi_mode_dot, unfold
from tensorsweep.solvers.supervised.design import Design

LARGEST_MODE = 1000
"""The largest mode whose covariance is estimated, at a cost that is cubic in its size."""
TOLERATED_CONDITION = 4.0
"""Below this condition number, beyond sampling noise, whitening a mode would save few steps."""
SUBSAMPLE_ENTRIES, SUBSAMPLE_FIBRES, SUBSAMPLE_SIZE = 1 << 17, 5, 6
"""A subsample's least entries, fibres for each row of a mode, and samples. Only correlations are
read from it, which every fibre shows, so it can be small."""
COMPARED_SAMPLES = 64
"""Enough samples, at 2,016 pairs, to tell their inner products from those of independent ones."""


class Basis:
    """B = C ×_k filters[k], with symmetric filters. A mode with None is left as it is."""

    def __init__(self, filters: Sequence[np.ndarray | None] = ()) -> None:
        self.filters, self.is_identity = filters, all(f is None for f in filters)
        self._inverses = [f if f is None else np.linalg.inv(f) for f in filters]

    def filter(self, tensor: np.ndarray) -> np.ndarray:
        """The B of a C; also the gradient in C, from the gradient in B."""
        return multi_mode_dot(tensor, self.filters)

    def unfilter(self, tensor: np.ndarray) -> np.ndarray:
        """The C of a B."""
        return multi_mode_dot(tensor, self._inverses)


class Covariance:
    """The eigenpairs of Σ_k, for each mode whose correlations exceed those of sampling noise."""

    def __init__(self, design: Design) -> None:
        self.modes: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._subsample = sample = _subsample(design)
        for mode, size in enumerate(design.shape):
            fibres = (len(sample) - 1) * (sample[0].size // size)
            if size > LARGEST_MODE or fibres < 2 * size:
                continue
            rows = unfold(sample, mode + 1)
            values, vectors = np.linalg.eigh((rows @ rows.T).astype(np.float64) / fibres)
            noise = np.sqrt(size / fibres)  # White eigenvalues lie within (1 ± noise)².
            if values[-1] > TOLERATED_CONDITION * ((1 + noise) / (1 - noise)) ** 2 * values[0]:
                values = np.maximum(values, max(100 * design.eps, 1e-10) * values[-1])
                self.modes[mode] = values, vectors
                # Later modes are measured after this one is whitened, or a component that
                # dominates the data would be divided out once for every mode.
                whitener = (vectors / np.sqrt(values)) @ vectors.T
                sample = mode_dot(sample, whitener.astype(sample.dtype), mode + 1)

    def basis(self, ridge: float = 0.0) -> Basis:
        """The basis in which AᵀA + ridge · I is nearest the identity."""
        largest = np.prod([values[-1] for values, _ in self.modes.values()])
        floor = (ridge / largest) ** (1 / max(len(self.modes), 1))
        filters: list[np.ndarray | None] = [None] * (self._subsample.ndim - 1)
        for mode, (values, vectors) in self.modes.items():
            filters[mode] = (vectors / np.sqrt(values + floor * values[-1])) @ vectors.T
        return Basis(filters)

    def whitens(self) -> bool:
        """Whether, in `basis()`, samples are as near orthogonal as independent entries give."""
        sample = self.basis().filter(self._subsample[:COMPARED_SAMPLES])
        rows = sample.reshape(len(sample), -1).astype(np.float64)
        rows -= rows.mean(axis=0)
        gram, (count, size) = rows @ rows.T, rows.shape
        # Centring gives every pair the inner product −1/count, in units of the variance.
        excess = gram * (count - 1) / (gram.trace() or 1.0) - (np.eye(count) - 1 / count)
        return bool(np.sum(excess**2) * size < 2 * count * (count - 1))


def _subsample(design: Design) -> np.ndarray:
    """Enough samples to show each mode's correlations, centred and of unit variance."""
    needs = [SUBSAMPLE_FIBRES * size**2 for size in design.shape if size <= LARGEST_MODE]
    wanted = max(max([SUBSAMPLE_ENTRIES, *needs]) // design.flat.shape[1], SUBSAMPLE_SIZE)
    sample = design.X[design.order[:wanted]]
    sample -= sample[0].copy()
    sample -= sample.mean(axis=0)
    sample /= float(design.scale)
    sample /= float(np.linalg.norm(sample) / np.sqrt(sample.size - sample[0].size)) or 1.0
    return sample
