"""Equivalent regressions whose designs look independent, as message passing needs."""

import numpy as np

from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.whitening import Basis


class View:
    """y ≈ `forward`(C), where B = `coef`(C) and y has variance 1.

    `basis` undoes correlations along the modes. `mixer` recombines the samples.
    """

    def __init__(self, design: Design, basis: Basis, mixer: np.ndarray | None = None) -> None:
        self._design, self._basis, self._mixer = design, basis, mixer
        mixed = design.y if mixer is None else mixer @ design.y
        self._scale = float(np.sqrt(np.mean(mixed**2))) or 1.0
        self.y = mixed / self._scale

    def forward(self, coordinates: np.ndarray) -> np.ndarray:
        values = self._design.forward(self._basis.filter(coordinates))
        return values if self._mixer is None else self._mixer @ values

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        values = values if self._mixer is None else values @ self._mixer
        return self._basis.filter(self._design.adjoint(values))

    def coef(self, coordinates: np.ndarray) -> np.ndarray:
        return self._scale * self._basis.filter(coordinates)


def orthogonal_samples(design: Design) -> View:
    """Combinations of the samples that are orthogonal and of one length.

    This removes a signal common to all entries, unequal gains and repeated samples.
    """
    values, vectors = np.linalg.eigh(design.kernel(np.arange(design.n)))
    kept = values > 100 * design.eps * values[-1]
    length = np.sqrt(design.flat.shape[1] / kept.sum())
    return View(design, Basis(), (vectors[:, kept] * length / np.sqrt(values[kept])).T)
