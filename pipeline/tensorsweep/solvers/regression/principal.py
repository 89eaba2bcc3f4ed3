"""Principal scores: a design of at most n columns with the same inner products."""

import numpy as np

from tensorsweep.solvers.regression.design import Design


class Scores:
    """`matrix` stands in for A in any fit whose penalty is ‖B‖²."""

    def __init__(self, design: Design) -> None:
        self._design, size = design, design.flat.shape[1]
        self._values = None
        if size <= design.n:
            self.matrix = design.columns(np.arange(size))
        else:
            values, vectors = np.linalg.eigh(design.kernel(np.arange(design.n)))
            kept = values > max(design.eps, 1e-13) * values[-1]
            self._values = values[kept]
            self.matrix = vectors[:, kept] * np.sqrt(self._values)

    def coef(self, weights: np.ndarray) -> np.ndarray:
        """The shortest B with AB = matrix · weights."""
        if self._values is None:
            return weights
        return self._design.adjoint(self.matrix @ (weights / self._values))
