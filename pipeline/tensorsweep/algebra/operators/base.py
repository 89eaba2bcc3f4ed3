"""Linear maps that measure each frame of a stack with sampling vectors of its own."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from tensorsweep.errors import InputError


def phase(values: np.ndarray) -> np.ndarray:
    """`values / |values|`, and 1 at zero, so that a vanished estimate can grow again."""
    modulus = np.abs(values)
    vanished = modulus < np.finfo(modulus.dtype).tiny
    return (values + vanished) * (1 / (modulus + vanished))


def energies(stack: np.ndarray) -> np.ndarray:
    """The squared norm of each entry of the first axis."""
    flat = stack.reshape(len(stack), -1)
    return np.vecdot(flat, flat).real


class Operator(ABC):
    """The map z[k, i] = vdot(a[k, i], x[k]), from (frames, rows, cols) to (frames, m).

    A subclass sets `shape` and `dtype`, and defines the four abstract methods.
    """

    shape: tuple[int, int, int, int]
    """(frames, m, rows, cols): the shape that the sampling vectors `a` have as an array."""
    dtype: np.dtype

    @abstractmethod
    def forward(self, x: np.ndarray) -> np.ndarray:
        """A*x."""

    @abstractmethod
    def adjoint(self, values: np.ndarray) -> np.ndarray:
        """Σ_i values[k, i] a[k, i] for each frame."""

    @abstractmethod
    def frames(self, which: slice) -> "Operator":
        """The operator of some frames, sharing this one's memory."""

    @abstractmethod
    def gains(self) -> np.ndarray:
        """Each frame's mean of |a|² over all entries."""

    @property
    def frame_bytes(self) -> int:
        """The memory that measuring one frame touches."""
        return 8 * self.shape[1] * self.dtype.itemsize

    def amplitudes(self, x: np.ndarray) -> np.ndarray:
        """|A*x|, for a real or complex signal under either kind of operator."""
        x, expected = np.asarray(x), (self.shape[0], *self.shape[2:])
        if x.shape != expected:
            raise InputError(f"the signal has the shape {x.shape}, but A measures {expected}")
        if np.iscomplexobj(x) and self.dtype.kind != "c":
            return np.hypot(self.forward(x.real), self.forward(x.imag))
        return np.abs(self.forward(x))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """The sampling vectors, for a solver that wants them as an array. It can be huge."""
        if copy is False:
            raise ValueError(f"{type(self).__name__} holds no array of its sampling vectors")
        vectors = np.empty(self.shape, dtype or self.dtype)
        for i in range(self.shape[1]):
            unit = np.zeros(self.shape[:2], self.dtype)
            unit[:, i] = 1
            vectors[:, i] = self.adjoint(unit)
        return vectors

    def forward_adjoint(
        self, x: np.ndarray, weight: np.ndarray, target: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """z = A*x and A(weight · z − target · phase(z)), for real (frames, m) arrays.

        That is the gradient of the amplitude misfit, or with no target a weighted normal product.
        """
        z = self.forward(x)
        modulus = np.abs(z)
        if not modulus.min() > np.sqrt(np.finfo(modulus.dtype).tiny):
            return z, self.adjoint(weight * z - target * phase(z))
        # Real arithmetic in place costs a fraction of forming the phases.
        factor = np.subtract(weight, np.divide(target, modulus, out=modulus), out=modulus)
        return z, self.adjoint(factor * z)

    def forward_shared(self, basis: np.ndarray) -> np.ndarray:
        """Every frame's measurements of the same r images: (r, rows, cols) → (frames, r, m)."""
        stack = (self.shape[0], *self.shape[2:])
        return np.stack([self.forward(np.broadcast_to(image, stack)) for image in basis], axis=1)

    def normal_shared(self, basis: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Σ_k A_k diag(weight[k]) A_k* applied to each of the images in `basis`."""
        stack, no_target = (self.shape[0], *self.shape[2:]), np.zeros_like(weight)
        stacks = (np.broadcast_to(image, stack) for image in basis)
        return np.stack([self.forward_adjoint(x, weight, no_target)[1].sum(axis=0) for x in stacks])


class Subset(Operator):
    """The measurements of `parent` at the distinct indices `kept`, without copying it."""

    def __init__(self, parent: Operator, kept: np.ndarray) -> None:
        self.parent, self.kept, self.dtype = parent, kept, parent.dtype
        self.shape = (parent.shape[0], len(kept), *parent.shape[2:])

    def forward(self, x: np.ndarray) -> np.ndarray:
        return self.parent.forward(x).take(self.kept, axis=-1)

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        return self.parent.adjoint(self._padded(values))

    def frames(self, which: slice) -> "Subset":
        return Subset(self.parent.frames(which), self.kept)

    def gains(self) -> np.ndarray:
        return self.parent.gains()

    @property
    def frame_bytes(self) -> int:
        return self.parent.frame_bytes

    def forward_adjoint(
        self, x: np.ndarray, weight: np.ndarray, target: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        z, product = self.parent.forward_adjoint(x, self._padded(weight), self._padded(target))
        return z.take(self.kept, axis=-1), product

    def forward_shared(self, basis: np.ndarray) -> np.ndarray:
        return self.parent.forward_shared(basis).take(self.kept, axis=-1)

    def normal_shared(self, basis: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return self.parent.normal_shared(basis, self._padded(weight))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(np.asarray(self.parent)[:, self.kept], dtype)

    def _padded(self, values: np.ndarray) -> np.ndarray:
        padded = np.zeros(self.parent.shape[:2], values.dtype)
        padded[:, self.kept] = values
        return padded
