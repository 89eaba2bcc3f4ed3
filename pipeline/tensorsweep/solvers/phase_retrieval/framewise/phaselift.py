"""PhaseLift: phase retrieval as a convex problem in the matrix xx*, frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.operators.base import energies
from tensorsweep.errors import InfeasibleError
from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.phase_retrieval.framewise.constrained import Constrained, Subspace
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

MAX_PIXELS = 256  # Each step decomposes a matrix of this side for each frame.
POWER_STEPS, MARGIN = 20, 1.1  # Power steps approach the curvature from below.


@dataclass(kw_only=True, eq=False, repr=False)
class PhaseLift(Constrained):
    """Minimise ½‖a* X a − y²‖² + λ tr X over X ⪰ 0, and return the top eigenvector of X.

    From Candès, Eldar, Strohmer and Voroninski, "Phase Retrieval via Matrix Completion", 2015. It
    is solved by accelerated projected gradient steps from zero. The residuals' mean, along which
    the objective is n times as curved, is given 1/n of their weight; an exact fit is unaffected.
    The support may have at most 256 pixels.

    Parameters:
        penalty: λ, as a share of the λ at which X would vanish. For isotropic sampling vectors the
            mean of y² already fixes the trace, so the default is none.
    """

    penalty: float = 0.0
    max_iter: int = 2000
    _window = 50  # Momentum makes the misfit fall in waves.

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        positive("penalty", self.penalty, zero=True, below=1)
        if (pixels := int(self._subspace(shape).mask.sum())) > MAX_PIXELS:
            raise InfeasibleError(
                f"PhaseLift takes frames of up to {MAX_PIXELS} pixels, not {pixels}; "
                "give a smaller size or a support"
            )

    def _local_minimum(self, data: Measurements, x: np.ndarray, rng: np.random.Generator) -> str:
        """A convex problem has none."""
        return ""

    def _iterates(
        self, data: Measurements, subspace: Subspace, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        deviations = np.sqrt(data.gains.astype(np.float64))[:, None, None]
        vectors = np.asarray(data.operator)[..., subspace.mask] / deviations
        conjugates, n = vectors.conj(), vectors.shape[-1]

        def measure(X: np.ndarray) -> np.ndarray:
            return np.sum((conjugates @ X) * vectors, axis=-1).real

        def gradient(residuals: np.ndarray) -> np.ndarray:
            weighted = residuals - (1 - 1 / n) * residuals.mean(axis=1, keepdims=True)
            total = (vectors.mT * weighted[:, None]) @ conjugates
            return total.real if subspace.real else total

        probe = gradient(rng.standard_normal(data.y.shape))
        for _ in range(POWER_STEPS):
            probe = gradient(measure(probe / _norms(probe)))
        step, squares = 1 / (MARGIN * _norms(probe)), data.y.astype(np.float64) ** 2
        pull = self.penalty * np.linalg.eigvalsh(gradient(squares))[:, -1:] * step[..., 0]
        X = ahead = np.zeros_like(probe)
        age = np.zeros_like(step)
        while True:
            values, bases = np.linalg.eigh(ahead - step * gradient(measure(ahead) - squares))
            values = np.maximum(values - pull, 0)
            previous, X = X, (bases * values[:, None]) @ bases.conj().mT
            # The momentum starts afresh when it points uphill.
            slope = np.sum((ahead - X).conj() * (X - previous), axis=(1, 2), keepdims=True).real
            age = np.where(slope > 0, 0, age + 1)
            ahead = X + age / (age + 3) * (X - previous)
            x = np.zeros(data.shape, data.operator.dtype)
            x[:, subspace.mask] = bases[..., -1] * np.sqrt(values[:, -1:]) / deviations[..., 0]
            yield x


def _norms(stack: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(energies(stack), np.finfo(np.float64).tiny))[:, None, None]
