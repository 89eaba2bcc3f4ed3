"""Sampling vectors held as an array: Gaussian draws, or the user's own.

The array can fill most of the memory, so nothing here copies or conjugates it, and a forward
product followed by an adjoint reads it once.
"""

from typing import Any

import numpy as np

from tensorsweep.algebra.operators.base import Operator, energies
from tensorsweep.errors import InputError


class Dense(Operator):
    """z[k, i] = vdot(array[k, i], x[k]), for an array of shape (frames, m, rows, cols).

    An array of single or double precision whose frames are each C-ordered is used in place.
    Any other is converted once.
    """

    def __init__(self, array: np.ndarray) -> None:
        array = np.asarray(array)
        if array.ndim != 4 or array.size == 0 or array.dtype.kind not in "biufc":
            raise InputError(
                "A must be an operator or a numeric array of shape (frames, m, rows, cols), not "
                f"{array.dtype} of shape {array.shape}; reshape each sampling vector like a frame"
            )
        single, double = map(np.dtype, "FD" if array.dtype.kind == "c" else "fd")
        self.dtype = single if np.can_cast(array.dtype, single) else double
        if array.dtype != self.dtype or not array[0].flags.c_contiguous:
            array = np.ascontiguousarray(array, self.dtype)
        self.array, self.shape = array, array.shape
        self._rows = array.reshape(*array.shape[:2], -1)

    def forward(self, x: np.ndarray) -> np.ndarray:
        return (self._rows @ self._flat(x).conj()[..., None])[..., 0].conj()

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        return (self._flat(values)[:, None] @ self._rows).reshape(-1, *self.shape[2:])

    def frames(self, which: slice) -> "Dense":
        return Dense(self.array[which])

    def gains(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return energies(self._rows) / self._rows[0].size

    @property
    def frame_bytes(self) -> int:
        return self._rows[0].nbytes

    def forward_adjoint(
        self, x: np.ndarray, weight: np.ndarray, target: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from tensorsweep.algebra.operators import fused  # numba is slow to import.

        real = np.finfo(self.dtype).dtype
        kernel = fused.complex_kernel if self.dtype.kind == "c" else fused.real_kernel
        z, product = np.empty(self.shape[:2], self.dtype), np.zeros(x.shape, self.dtype)
        inputs = [self._rows.view(real), self._flat(x).view(real)]
        inputs += [np.ascontiguousarray(array, real).view() for array in (weight, target)]
        for view in inputs:
            # One compiled signature then serves read-only and writeable arrays alike.
            view.flags.writeable = False
        for frame in zip(*inputs, z.view(real), self._flat(product).view(real), strict=True):
            kernel(*frame)
        return z, product

    def forward_shared(self, basis: np.ndarray) -> np.ndarray:
        return (self._flat(basis).conj() @ self._rows.mT).conj()

    def normal_shared(self, basis: np.ndarray, weight: np.ndarray) -> np.ndarray:
        if len(basis) <= 3:
            # A matrix product costs about as much as three fused passes.
            return super().normal_shared(basis, weight)
        images = self._flat(basis).conj()
        total = np.zeros_like(images)
        for rows, weights in zip(self._rows, weight.astype(images.real.dtype), strict=True):
            total += ((images @ rows.T).conj() * weights) @ rows
        return total.reshape(basis.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.array, dtype, copy=copy)

    def _flat(self, stack: np.ndarray) -> np.ndarray:
        """In the array's own type: a wider one would make numpy copy the array to match."""
        stack = np.asarray(stack).astype(self.dtype, "C", "same_kind", copy=False)
        return stack.reshape(len(stack), -1)


def draw_gaussian(
    rng: np.random.Generator, shape: tuple[int, ...], is_complex: bool = False
) -> np.ndarray:
    """Single-precision normals of unit variance. A longer second axis extends the same draw."""
    array = np.empty(shape, np.complex64 if is_complex else np.float32)
    for frame, seed in zip(array, rng.integers(2**63, size=len(array)), strict=True):
        parts = frame.view(np.float32)
        np.random.Generator(np.random.SFC64(seed)).standard_normal(dtype=np.float32, out=parts)
        if is_complex:
            parts *= np.float32(np.sqrt(0.5))
    return array
