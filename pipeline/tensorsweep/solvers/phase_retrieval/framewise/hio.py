"""Fienup's hybrid input-output algorithm, frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from tensorsweep.algebra.operators.base import phase
from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.phase_retrieval.framewise.constrained import Subspace
from tensorsweep.solvers.phase_retrieval.framewise.gs import GerchbergSaxton
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

HIO_STEPS = 150  # With three masks, it has found the image from noise well before then.
SETTLING_STEPS = 30  # Of error reduction, which removes what the feedback leaves in noise.


@dataclass(kw_only=True, eq=False, repr=False)
class HIO(GerchbergSaxton):
    """Keep the output where it meets the constraints; elsewhere take β times it from the input.

    From Fienup, "Phase retrieval algorithms: a comparison", 1982. The input is held as a field z
    among the measurements, so that it can have a part that no allowed image explains. With z′ =
    y · phase(z), and P the projection on what allowed images give, z ← Pz′ + (I − P)(z − βz′). For
    a Fourier transform and a support, that is Fienup's rule exactly.

    The feedback leaves local minima, but does not settle in noise, so the best fit is returned.

    Parameters:
        beta: β.
    """

    beta: float = 0.9
    _window = 200  # The misfit wanders for long stretches before it falls.

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        positive("beta", self.beta, below=2)

    def _iterates(
        self, data: Measurements, subspace: Subspace, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        image = output = self._start(data, subspace, rng)
        z = data.operator.forward(image)  # Its part in the subspace stays A* image.
        while True:
            measured = data.y * phase(z)
            output = subspace.least_squares(data, measured, output)
            allowed = self._allowed(output)
            fed_back = image - self.beta * output
            image = np.where(allowed, output, fed_back)
            z = z - self.beta * measured + data.operator.forward(image - fed_back)
            yield output * allowed


def fresh_fits(
    data: Measurements, rng: np.random.Generator, **constraints: Any
) -> Iterator[np.ndarray]:
    """Fits by HIO and then error reduction, from a flat image and from random ones."""
    for init in ("flat", "random", "random"):
        solver = HIO(init=init, max_iter=HIO_STEPS, **constraints)
        steps = solver._reduce(data, solver._subspace(data.shape), solver._solve(data, rng)[0])
        yield next(islice(steps, SETTLING_STEPS, None))
