"""Least squares for fixed phases, over a subspace of signals."""

from collections.abc import Callable

import numpy as np

from tensorsweep.solvers.phase_retrieval.measurements import Measurements

CG_TOL = 0.1  # The phases change next, so cutting the gradient tenfold is enough.


def least_squares(
    data: Measurements,
    x: np.ndarray,
    z: np.ndarray,
    target: np.ndarray,
    project: Callable[[np.ndarray], np.ndarray],
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise ‖target − A*x‖² over the range of the positive semidefinite map `project`.

    It takes up to `steps` of conjugate gradients from x, where z = A*x, and returns the new pair.
    An orthogonal projection removes the fixed factors' conditioning, so a few steps suffice.
    """
    no_target = np.zeros_like(data.y)
    descent = data.operator.adjoint(target - z)
    # Squares of A*A would leave float32's range for A far from unit scale. A power of 2 is exact.
    scale = 2.0 ** -round(float(np.log2(data.gains.max())))
    direction = project(scale * descent)
    first = size = np.vdot(descent, direction).real
    for step in range(1, steps + 1):
        if not size > CG_TOL**2 * abs(first):
            break
        if step < steps:
            change, product = data.operator.forward_adjoint(direction, data.ones, no_target)
        else:
            change = data.operator.forward(direction)
        length = size / np.vdot(change, change).real
        x, z = x + length * direction, z + length * change
        if step < steps:
            descent -= length * product
            projected = project(scale * descent)
            previous, size = size, np.vdot(descent, projected).real
            direction = projected + size / previous * direction
    return x, z


def along_frames(loadings: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """x ↦ B B* x across the frames, for B of shape (frames, r)."""
    return lambda x: np.tensordot(loadings, np.tensordot(loadings.conj().T, x, 1), 1)
