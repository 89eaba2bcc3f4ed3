"""Coded diffraction patterns: masks followed by a 2-D FFT. The matrix is never formed."""

import numpy as np
import scipy.fft

from tensorsweep.algebra.operators.base import Operator, energies
from tensorsweep.errors import InputError


class CodedDiffraction(Operator):
    """z[k] = fft2(masks[k, l] · x[k]) for each pattern l in turn, with no normalisation.

    `masks` has the shape (frames, patterns, rows, cols), so m = patterns · rows · cols.
    """

    def __init__(self, masks: np.ndarray) -> None:
        masks = np.asarray(masks)
        if masks.ndim != 4 or masks.size == 0 or masks.dtype.kind not in "biufc":
            raise InputError(
                "masks must be numbers of shape (frames, patterns, rows, cols), not "
                f"{masks.dtype} of shape {masks.shape}"
            )
        self.dtype = np.result_type(masks, np.complex64)
        self.masks = masks.astype(self.dtype, copy=False)
        self.shape = (len(masks), masks[0].size, masks.shape[2], masks.shape[3])

    def forward(self, x: np.ndarray) -> np.ndarray:
        return scipy.fft.fft2(self.masks * x[:, None], overwrite_x=True).reshape(self.shape[:2])

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        # The conjugate of a forward transform spares a conjugate copy of the masks.
        fields = scipy.fft.fft2(np.conjugate(values).reshape(self.masks.shape), overwrite_x=True)
        fields *= self.masks
        return fields.sum(axis=1).conj()

    def frames(self, which: slice) -> "CodedDiffraction":
        return CodedDiffraction(self.masks[which])

    def gains(self) -> np.ndarray:
        return energies(self.masks) / self.shape[1]


def draw_masks(rng: np.random.Generator, shape: tuple[int, int, int, int]) -> np.ndarray:
    """Masks uniform on {±1, ±j}. More patterns extend the same draw."""
    frames, patterns, rows, cols = shape
    turns = (4 * rng.random((patterns, frames, rows, cols), np.float32)).astype(np.int8)
    return np.array([1, 1j, -1, -1j], np.complex64)[np.ascontiguousarray(turns.swapaxes(0, 1))]
