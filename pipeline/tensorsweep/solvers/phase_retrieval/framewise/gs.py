"""The Gerchberg–Saxton algorithm, frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.operators.base import energies, phase
from tensorsweep.solvers.parameters import one_of
from tensorsweep.solvers.phase_retrieval.framewise.constrained import Constrained, Subspace
from tensorsweep.solvers.phase_retrieval.measurements import Measurements


@dataclass(kw_only=True, eq=False, repr=False)
class GerchbergSaxton(Constrained):
    """Give A*x the measured amplitudes, return to the image, impose the constraints, and repeat.

    This is Gerchberg and Saxton's method (1972) in the form that Fienup calls error reduction. The
    way back is least squares, which for a Fourier transform is its inverse.

    Parameters:
        nonnegative: Whether the frames are known to be real and at least zero.
        init: "flat" starts from a constant image, which suits pictures; or "random".
    """

    nonnegative: bool = False
    init: str = "flat"

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        one_of("nonnegative", self.nonnegative, (True, False))
        one_of("init", self.init, ("flat", "random"))

    def _iterates(
        self, data: Measurements, subspace: Subspace, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        return self._reduce(data, subspace, self._start(data, subspace, rng))

    def _reduce(
        self, data: Measurements, subspace: Subspace, x: np.ndarray
    ) -> Iterator[np.ndarray]:
        while True:
            x = subspace.least_squares(data, data.y * phase(data.operator.forward(x)), x)
            x = x * self._allowed(x)
            yield x

    def _subspace(self, shape: tuple[int, ...]) -> Subspace:
        return Subspace(super()._subspace(shape).mask, bool(self.real or self.nonnegative))

    def _allowed(self, x: np.ndarray) -> np.ndarray | bool:
        return x.real >= 0 if self.nonnegative else True

    def _start(
        self, data: Measurements, subspace: Subspace, rng: np.random.Generator
    ) -> np.ndarray:
        x = subspace.draw(data, rng)
        if self.init == "flat":
            x = subspace.project(np.ones_like(x))
        elif self.nonnegative:
            x = np.abs(x).astype(x.dtype)
        return x * (data.norms / np.sqrt(energies(x))[:, None, None])
