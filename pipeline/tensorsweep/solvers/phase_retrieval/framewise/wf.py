"""Wirtinger flow, frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from tensorsweep.algebra.operators.base import energies
from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.phase_retrieval.framewise.constrained import Constrained, Subspace
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

RAMP = 330  # τ₀, the time over which the published step grows.


@dataclass(kw_only=True, eq=False, repr=False)
class WF(Constrained):
    """Minimise Σ (|A*x|² − y²)² by gradient descent from the top eigenvector of Σ y² a a*.

    From Candès, Li and Soltanolkotabi, "Phase Retrieval via Wirtinger Flow", 2015. With z = A*x,
    step τ is x ← x − μ_τ / (m ‖x₀‖²) · A((|z|² − y²) z), where μ_τ = min(1 − exp(−τ/330), μ). That
    can diverge, most of all on real measurements, so a frame whose objective would rise halves its
    steps instead.

    Parameters:
        step: μ.
    """

    step: float = 0.2
    max_iter: int = 2500
    _window = 100  # The first steps are very short.

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        positive("step", self.step)

    def _iterates(
        self, data: Measurements, subspace: Subspace, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        powers = np.mean(data.y**2, axis=1, keepdims=True)
        powers[powers == 0] = 1

        def evaluate(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            z = data.operator.forward(x)
            excess = (np.abs(z) ** 2 - data.y**2) / powers
            return energies(excess), subspace.project(data.operator.adjoint(excess * z))

        x, rates = subspace.spectral_start(data, rng), 1 / data.curvature
        values, gradient = evaluate(x)
        for time in count(1):
            trial = x - min(1 - float(np.exp(-time / RAMP)), self.step) * rates * gradient
            next_values, next_gradient = evaluate(trial)
            fell = next_values <= values
            x[fell], gradient[fell] = trial[fell], next_gradient[fell]
            values[fell] = next_values[fell]
            rates[~fell] /= 2
            yield x
