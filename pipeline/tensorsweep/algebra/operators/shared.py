"""One matrix that measures every frame, as fixed hardware does."""

from copy import copy
from math import prod
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from tensorsweep.algebra.operators.base import Operator
from tensorsweep.errors import InputError

GAIN_PROBES = 16  # Solvers take only a first step length from the gain, so a rough one will do.


class Shared(Operator):
    """z[k] = M @ x[k].ravel() for each frame of a signal of `shape` (frames, rows, cols).

    M is an array, a sparse matrix or a SciPy `LinearOperator` of shape (m, rows · cols). Its rows
    are the conjugates of the sampling vectors.
    """

    def __init__(self, matrix: Any, shape: tuple[int, int, int]) -> None:
        size = np.shape(matrix)
        if len(shape) != 3 or len(size) != 2 or size[1] != prod(shape[1:]):
            raise InputError(
                "a shared operator needs a matrix (m, rows · cols) and the signal's shape (frames, "
                f"rows, cols), not {size} and {tuple(shape)}"
            )
        self.matrix: LinearOperator = aslinearoperator(matrix)
        self.dtype = np.result_type(self.matrix.dtype, np.float32)
        self.shape = (shape[0], size[0], shape[1], shape[2])
        # For random signs s, ‖Ms‖² has the mean ‖M‖².
        signs = np.random.default_rng(0).choice([-1, 1], (size[1], GAIN_PROBES)).astype(self.dtype)
        self._gain = np.square(np.abs(self.matrix.matmat(signs)), dtype=np.float64).mean() / size[1]

    def forward(self, x: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.matrix.matmat(x.reshape(len(x), -1).T).T, self.dtype)

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        try:
            columns = self.matrix.rmatmat(values.T)
        except (NotImplementedError, TypeError) as error:  # SciPy raises either without rmatvec.
            raise InputError(f"the LinearOperator needs a working rmatvec: {error}") from error
        return np.ascontiguousarray(columns.T, self.dtype).reshape(-1, *self.shape[2:])

    def frames(self, which: slice) -> "Shared":
        part = copy(self)
        part.shape = (len(range(self.shape[0])[which]), *self.shape[1:])
        return part

    def gains(self) -> np.ndarray:
        return np.full(self.shape[0], self._gain, np.finfo(self.dtype).dtype)

    def forward_shared(self, basis: np.ndarray) -> np.ndarray:
        return np.repeat(self.forward(basis)[None], self.shape[0], axis=0)
