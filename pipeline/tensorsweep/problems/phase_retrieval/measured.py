"""How every source of frames is measured."""

from math import prod
from typing import Literal

import numpy as np
from pydantic import Field

from tensorsweep.algebra.operators.base import Operator
from tensorsweep.algebra.operators.coded_diffraction import (
    CodedDiffraction,
    OversampledFourier,
    draw_masks,
)
from tensorsweep.algebra.operators.dense import Dense, draw_gaussian
from tensorsweep.algebra.operators.shared import Shared
from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Context, Instance, Layout, Source

_LARGE = 8e9


class Measured(Source):
    """y = |A*x + noise|, with sampling vectors whose entries have a mean square of 1."""

    measurement: Literal["real", "complex", "cdp", "fourier"] = Field(
        default="real",
        description="Real or complex Gaussian vectors, coded diffraction patterns, or the Fourier "
        "transform.",
    )
    ratio: float = Field(
        default=1.0,
        gt=0,
        description="Measurements per pixel. For cdp it is the number of patterns, and for fourier "
        "the square of the oversampling.",
    )
    shared: bool = Field(
        default=False, description="Measure every frame with the same vectors or masks."
    )
    noise: float = Field(
        default=0.0,
        ge=0,
        description="The standard deviation of Gaussian noise inside the modulus. The amplitudes "
        "of a unit-norm frame have a root mean square of 1.",
    )
    photons: float | None = Field(
        default=None,
        gt=0,
        description="The mean count of a measurement, for Poisson noise on the intensities.",
    )

    def signal(self, context: Context) -> np.ndarray:
        """The true frames, of shape (frames, rows, cols)."""
        raise NotImplementedError

    def instance(self, context: Context) -> Instance:
        truth = self.signal(context)
        operator = self._operator(context, truth.shape, np.iscomplexobj(truth))
        z = operator.forward(truth)
        if self.noise:
            shape, is_complex = z.shape, np.iscomplexobj(z)
            z += self.noise * context.draw(
                "noise", draw_gaussian, shape, is_complex, nbytes=z.nbytes
            )
        y = np.abs(z)
        if self.photons:
            intensities = np.square(y, dtype=np.float64)
            unit = intensities.mean() / self.photons
            # The noise stream is taken, and the counts must be independent of that noise.
            counts = context.rng("noise").spawn(1)[0].poisson(intensities / unit)
            y = np.sqrt(unit * counts).astype(y.dtype)
        return Instance(train=(operator, y), truth=truth)

    def _layout(self, shape: tuple[int, ...], is_complex: bool, *notes: str) -> Layout:
        values = shape[0] * self._count(shape, is_complex)
        stored = self._stored_bytes(shape, is_complex)
        if stored > _LARGE:
            notes += (
                f"The operator takes {stored / 1e9:,.0f} GB. Smaller or fewer frames, a lower "
                "ratio or measurement: cdp take less.",
            )
        # Reduced designs of some 15 images with their adjoints, and Krylov bases of the signal.
        return Layout(shape, stored + 400 * values + 400 * prod(shape), notes)

    def _count(self, shape: tuple[int, ...], is_complex: bool) -> int:
        """m, the measurements of one frame."""
        if self.measurement == "real" and is_complex:
            raise InfeasibleError(
                "real measurements cannot tell complex frames from their conjugates; "
                "use measurement: complex or cdp"
            )
        if self.measurement == "cdp" and self.ratio != round(self.ratio):
            raise InfeasibleError(f"cdp needs a whole number of patterns, not ratio {self.ratio}")
        if self.measurement == "fourier" and self.ratio != round(self.ratio**0.5) ** 2:
            raise InfeasibleError(f"fourier needs a ratio of 1, 4, 9 and so on, not {self.ratio}")
        pixels = shape[1] * shape[2]
        if (m := round(self.ratio * pixels)) < 1:
            raise InfeasibleError(f"ratio {self.ratio} leaves no measurement of {pixels} pixels")
        return m

    def _stored_bytes(self, shape: tuple[int, ...], is_complex: bool) -> int:
        per_value = {"real": 4 * prod(shape[1:]), "complex": 8 * prod(shape[1:])}
        designs = 1 if self.shared else shape[0]
        return designs * self._count(shape, is_complex) * per_value.get(self.measurement, 8)

    def _operator(self, context: Context, shape: tuple[int, ...], is_complex: bool) -> Operator:
        frames, rows, cols = shape
        nbytes, designs = self._stored_bytes(shape, is_complex), 1 if self.shared else frames
        if self.measurement == "fourier":
            return OversampledFourier((frames, rows, cols), round(self.ratio**0.5))
        if self.measurement == "cdp":
            size = (designs, round(self.ratio), rows, cols)
            masks = context.draw("design", draw_masks, size, nbytes=nbytes)
            return CodedDiffraction(np.broadcast_to(masks, (frames, *size[1:])))
        size = (designs, self._count(shape, is_complex), rows, cols)
        circular = self.measurement == "complex"
        vectors = context.draw("design", draw_gaussian, size, circular, nbytes=nbytes)
        if self.shared:
            return Shared(vectors.reshape(-1, rows * cols).conj(), (frames, rows, cols))
        return Dense(vectors)


def unit_frames(frames: np.ndarray) -> np.ndarray:
    """Each frame at unit norm, in single precision. A blank frame stays blank."""
    wide = frames.astype(np.result_type(frames, np.float64))
    norms = np.linalg.norm(wide, axis=(1, 2), keepdims=True)
    single = np.complex64 if np.iscomplexobj(frames) else np.float32
    return (wide / np.where(norms > 0, norms, 1)).astype(single)
