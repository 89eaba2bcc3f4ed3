"""A change of basis in each mode that makes a correlated design nearly independent.

If the samples have covariance Σ_1 ⊗ … ⊗ Σ_K, then B = C ×_k Σ_k^(-1/2) gives C a white design,
and C has the same Tucker and CP ranks as B.
"""

from collections.abc import Sequence

import numpy as np

from tensorsweep.algebra.tensor import mode_dot, multi_mode_dot, unfold
from tensorsweep.solvers.supervised.design import LARGEST_MODE, Design

_TOLERATED_CONDITION = 4.0


class Basis:
    """B = C ×_k filters[k], with symmetric filters. A mode with None is left as it is."""

    def __init__(self, filters: Sequence[np.ndarray | None] = ()) -> None:
        self.filters = filters
        self._inverses = [f if f is None else np.linalg.inv(f) for f in filters]

    @property
    def is_identity(self) -> bool:
        return all(f is None for f in self.filters)

    def filter(self, tensor: np.ndarray) -> np.ndarray:
        """The B of a C; also the gradient in C, from the gradient in B."""
        return multi_mode_dot(tensor, self.filters)

    def unfilter(self, tensor: np.ndarray) -> np.ndarray:
        """The C of a B."""
        return multi_mode_dot(tensor, self._inverses)


class Covariance:
    """The eigenpairs of Σ_k, for each mode whose correlations exceed those of sampling noise."""

    def __init__(self, design: Design) -> None:
        self.order = len(design.shape)
        self.modes: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        sample = design.sample / float(design.scale / np.sqrt(design.n))
        for mode, size in enumerate(design.shape):
            fibres = (len(sample) - 1) * (sample[0].size // size)
            if size > LARGEST_MODE or fibres < 2 * size:
                continue
            rows = unfold(sample, mode + 1)
            values, vectors = np.linalg.eigh((rows @ rows.T).astype(np.float64) / fibres)
            noise = np.sqrt(size / fibres)
            if values[-1] > _TOLERATED_CONDITION * ((1 + noise) / (1 - noise)) ** 2 * values[0]:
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
        filters: list[np.ndarray | None] = [None] * self.order
        for mode, (values, vectors) in self.modes.items():
            filters[mode] = (vectors / np.sqrt(values + floor * values[-1])) @ vectors.T
        return Basis(filters)


def looks_independent(sample: np.ndarray) -> bool:
    """Whether centred samples are as near to orthogonal as those of independent entries are."""
    rows = sample[:64].reshape(min(len(sample), 64), -1).astype(np.float64)
    rows -= rows.mean(axis=0)
    gram, (count, size) = rows @ rows.T, rows.shape
    if not gram.trace():
        return False
    # Centring gives every pair the inner product −1/count, in units of the variance.
    excess = gram * (count - 1) / gram.trace() - (np.eye(count) - 1 / count)
    return bool(np.sum(excess**2) * size < 2 * count * (count - 1))
