"""Coded diffraction patterns: masks followed by a 2-D FFT. The matrix is never formed."""

import numpy as np
import scipy.fft

from tensorsweep.algebra.operators.base import Operator, energies
from tensorsweep.errors import InputError


class CodedDiffraction(Operator):
    """z[k] = fft2(masks[k, l] · x[k]) for each pattern l in turn, with no normalisation.

    `masks` has the shape (frames, patterns, rows, cols). The transform pads each side with zeros to
    `oversampling` times its length, so m = patterns · rows · cols · oversampling².
    """

    def __init__(self, masks: np.ndarray, oversampling: int = 1) -> None:
        if not isinstance(oversampling, int | np.integer) or oversampling < 1:
            raise InputError(f"oversampling must be a whole number from 1, not {oversampling!r}")
        masks = np.asarray(masks)
        if masks.ndim != 4 or masks.size == 0 or masks.dtype.kind not in "biufc":
            raise InputError(
                "masks must be numbers of shape (frames, patterns, rows, cols), not "
                f"{masks.dtype} of shape {masks.shape}"
            )
        self.dtype = np.result_type(masks, np.complex64)
        self.masks = masks.astype(self.dtype, copy=False)
        frames, patterns, rows, cols = masks.shape
        self.oversampling, self._grid = oversampling, (oversampling * rows, oversampling * cols)
        self.shape = (frames, patterns * rows * cols * oversampling**2, rows, cols)

    def forward(self, x: np.ndarray) -> np.ndarray:
        fields = scipy.fft.fft2(self.masks * x[:, None], self._grid, overwrite_x=True)
        return fields.reshape(self.shape[:2])

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        # The conjugate of a forward transform spares a conjugate copy of the masks.
        patterns = np.conjugate(values).reshape(*self.masks.shape[:2], *self._grid)
        fields = scipy.fft.fft2(patterns, overwrite_x=True)[..., : self.shape[2], : self.shape[3]]
        fields *= self.masks
        return fields.sum(axis=1).conj()

    def frames(self, which: slice) -> "CodedDiffraction":
        return CodedDiffraction(self.masks[which], self.oversampling)

    def gains(self) -> np.ndarray:
        return energies(self.masks) / self.masks[0].size


class OversampledFourier(CodedDiffraction):
    """z[k] = fft2(x[k], padded with zeros), for a signal of `shape` (frames, rows, cols)."""

    def __init__(self, shape: tuple[int, int, int], oversampling: int = 2) -> None:
        super().__init__(np.ones((shape[0], 1, *shape[1:]), np.complex64), oversampling)


def draw_masks(rng: np.random.Generator, shape: tuple[int, int, int, int]) -> np.ndarray:
    """Masks uniform on {±1, ±j}. More patterns extend the same draw."""
    frames, patterns, rows, cols = shape
    turns = (4 * rng.random((patterns, frames, rows, cols), np.float32)).astype(np.int8)
    return np.array([1, 1j, -1, -1j], np.complex64)[np.ascontiguousarray(turns.swapaxes(0, 1))]
