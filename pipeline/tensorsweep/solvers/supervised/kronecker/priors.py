"""The covariances that one mode of the coefficients may have a priori.

A covariance that is learned freely overfits, so each comes from a short list. All are diagonal in
one of three bases, which lets one pass over the samples give the kernels of a whole family.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from tensorsweep.algebra.tensor import unfold
from tensorsweep.solvers.supervised.design import CHUNK_ENTRIES, Design
from tensorsweep.solvers.supervised.whitening import LARGEST_MODE

SHARED_VARIANCE = 3.0
"""The variance of an effect that all rows share, relative to each row's own."""
LENGTHS = (1, 3, 10, 30)
"""The distances, in rows, over which a smooth effect's correlation falls by a factor of e."""
POWERS = ((0.5, 0.01), (-0.5, 0.1), (-0.5, 0.001), (-1.0, 0.1), (-1.0, 0.001))
"""(γ, ε) in (C + εI)^γ, for the samples' covariance C along the mode, of mean variance one."""
LEAST_VARIANCE = 1e-3
"""A row's variance counts as at least this share of the mean, so that none gets all the prior."""
MEASURED_SAMPLES = 400
"""Every sample has many fibres along a mode, so this many give its covariance well."""


@dataclass(frozen=True)
class Family:
    """Covariances V diag(spectrum) Vᵀ with the same V. None stands for the identity matrix."""

    vectors: np.ndarray | None
    spectra: dict[str, np.ndarray]

    def root(self, name: str) -> np.ndarray:
        """A matrix R with RᵀR the covariance, or only its diagonal if it has nothing else."""
        roots = np.sqrt(self.spectra[name])
        return roots if self.vectors is None else roots[:, None] * self.vectors.T


INDEPENDENT = "independent"


def families(design: Design, mode: int) -> list[Family]:
    """The mode's covariances, each of mean variance one."""
    size = design.shape[mode]
    if not 1 < size <= LARGEST_MODE:
        return [Family(None, {INDEPENDENT: np.ones(size)})]
    covariance = _covariance(design, mode)
    own = {INDEPENDENT: np.ones(size), "scaled": 1 / (np.diag(covariance) + LEAST_VARIANCE)}

    # Cosines diagonalise the second difference L, and (I + ℓ²L)⁻¹ decays as exp(−|i − j| / ℓ).
    roughness = 4 * np.sin(np.pi * np.arange(size) / (2 * size)) ** 2
    smooth = {"shared": 1 + SHARED_VARIANCE * size * (np.arange(size) == 0)}
    smooth |= {f"smooth {s}": 1 / (1 + s**2 * roughness) for s in LENGTHS if s < size}

    values, vectors = np.linalg.eigh(covariance)
    powers = {f"power {g:g} ({e:g})": (np.maximum(values, 0) + e) ** g for g, e in POWERS}
    found = (None, own), (dct(np.eye(size), norm="ortho"), smooth), (vectors, powers)
    return [Family(v, {name: s / s.mean() for name, s in spectra.items()}) for v, spectra in found]


def _covariance(design: Design, mode: int) -> np.ndarray:
    rows, total = design.order[:MEASURED_SAMPLES], np.zeros((design.shape[mode],) * 2)
    step = max(CHUNK_ENTRIES // design.flat.shape[1], 1)
    for start in range(0, len(rows), step):
        chunk = design.X[rows[start : start + step]] - design.mean.reshape(design.shape)
        fibres = unfold(chunk / design.scale, mode + 1)
        total += fibres @ fibres.T
    return total * len(total) / (np.trace(total) or 1.0)
