"""Fourier ptychography: low-resolution images of an object that is lit from several angles."""

import numpy as np
import scipy.fft

from tensorsweep.algebra.operators.base import Operator
from tensorsweep.errors import InputError


class FourierPtychography(Operator):
    """z[k, l] = ifft2(pupil · a window of fft2(x[k])), for each illumination l, both unitary.

    `pupil` has the camera's (rows, cols), with its zero frequency at the centre, as `fftshift` puts
    it. `offsets` (illuminations, 2) are the frequencies of the object, in whole cycles across it,
    that each illumination brings to that centre. `shape` is the signal's (frames, rows, cols).
    """

    def __init__(self, pupil: np.ndarray, offsets: np.ndarray, shape: tuple[int, int, int]) -> None:
        pupil, offsets = np.asarray(pupil), np.asarray(offsets)
        if pupil.ndim != 2 or pupil.dtype.kind not in "biufc" or len(shape) != 3:
            raise InputError(
                "ptychography needs a pupil (rows, cols) of numbers and the signal's shape "
                f"(frames, rows, cols), not {pupil.dtype} of shape {pupil.shape} and {shape}"
            )
        if offsets.shape[1:] != (2,) or offsets.dtype.kind not in "iuf" or (offsets % 1).any():
            raise InputError(
                "offsets must be whole numbers of shape (illuminations, 2), in cycles across the "
                f"object, not {offsets.dtype} of shape {offsets.shape}; round them"
            )
        self.pupil, self.offsets = pupil, offsets.astype(int)
        self.dtype = np.result_type(pupil, np.complex64)
        self.shape = (shape[0], len(offsets) * pupil.size, shape[1], shape[2])
        self._weights = scipy.fft.ifftshift(pupil).astype(self.dtype)
        places = []
        for axis, (side, size) in enumerate(zip(pupil.shape, shape[1:], strict=True)):
            window = scipy.fft.ifftshift(np.arange(side) - side // 2) + self.offsets[:, axis, None]
            passed = window[:, self._weights.any(axis=1 - axis)]
            if side > size or ((passed < -(size // 2)) | (passed > (size - 1) // 2)).any():
                raise InputError(
                    f"the pupil {pupil.shape} at these offsets leaves the spectrum of an object of "
                    f"{tuple(shape[1:])}; give a larger size, and offsets from the zero frequency"
                )
            places.append(window % size)
        self._places = places[0][:, :, None] * shape[2] + places[1][:, None, :]

    def forward(self, x: np.ndarray) -> np.ndarray:
        spectra = scipy.fft.fft2(x, norm="ortho").reshape(len(x), -1)
        windows = spectra.take(self._places, axis=1) * self._weights
        return scipy.fft.ifft2(windows, norm="ortho", overwrite_x=True).reshape(self.shape[:2])

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        windows = scipy.fft.fft2(values.reshape(-1, *self._places.shape), norm="ortho")
        windows = windows * self._weights.conj()
        spectra = np.zeros((len(values), self.shape[2] * self.shape[3]), windows.dtype)
        for places, window in zip(self._places, windows.swapaxes(0, 1), strict=True):
            spectra[:, places] += window
        return scipy.fft.ifft2(spectra.reshape(-1, *self.shape[2:]), norm="ortho", overwrite_x=True)

    def frames(self, which: slice) -> "FourierPtychography":
        count = len(range(self.shape[0])[which])
        return FourierPtychography(self.pupil, self.offsets, (count, *self.shape[2:]))

    def gains(self) -> np.ndarray:
        gain = np.square(np.abs(self._weights)).mean() / (self.shape[2] * self.shape[3])
        return np.full(self.shape[0], gain, np.finfo(self.dtype).dtype)
