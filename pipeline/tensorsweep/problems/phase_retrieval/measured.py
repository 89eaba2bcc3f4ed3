"""How every source of frames is measured."""

from math import prod
from typing import Literal

import numpy as np
from pydantic import Field

from tensorsweep.algebra.operators.base import Operator
from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction, draw_masks
from tensorsweep.algebra.operators.dense import Dense, draw_gaussian
from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Context, Instance, Layout, Source

_LARGE = 8e9


class Measured(Source):
    """y = |A*x + noise|, with sampling vectors of unit variance drawn afresh for each frame."""

    measurement: Literal["real", "complex", "cdp"] = Field(
        default="real",
        description="Real or complex Gaussian vectors, or coded diffraction patterns.",
    )
    ratio: float = Field(
        default=1.0,
        gt=0,
        description="Measurements per pixel. For cdp it is the number of patterns.",
    )
    noise: float = Field(
        default=0.0,
        ge=0,
        description="The standard deviation of Gaussian noise inside the modulus. The amplitudes "
        "of a unit-norm frame have a root mean square of 1.",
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
        return Instance(train=(operator, np.abs(z)), truth=truth)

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
        pixels = shape[1] * shape[2]
        if (m := round(self.ratio * pixels)) < 1:
            raise InfeasibleError(f"ratio {self.ratio} leaves no measurement of {pixels} pixels")
        return m

    def _stored_bytes(self, shape: tuple[int, ...], is_complex: bool) -> int:
        per_value = {"real": 4 * prod(shape[1:]), "complex": 8 * prod(shape[1:]), "cdp": 8}
        return shape[0] * self._count(shape, is_complex) * per_value[self.measurement]

    def _operator(self, context: Context, shape: tuple[int, ...], is_complex: bool) -> Operator:
        frames, rows, cols = shape
        nbytes = self._stored_bytes(shape, is_complex)
        if self.measurement == "cdp":
            size = (frames, round(self.ratio), rows, cols)
            return CodedDiffraction(context.draw("design", draw_masks, size, nbytes=nbytes))
        size = (frames, self._count(shape, is_complex), rows, cols)
        circular = self.measurement == "complex"
        return Dense(context.draw("design", draw_gaussian, size, circular, nbytes=nbytes))


def unit_frames(frames: np.ndarray) -> np.ndarray:
    """Each frame at unit norm, in single precision. A blank frame stays blank."""
    wide = frames.astype(np.result_type(frames, np.float64))
    norms = np.linalg.norm(wide, axis=(1, 2), keepdims=True)
    single = np.complex64 if np.iscomplexobj(frames) else np.float32
    return (wide / np.where(norms > 0, norms, 1)).astype(single)
