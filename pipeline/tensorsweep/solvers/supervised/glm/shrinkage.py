"""Coordinate descent for a quadratic plus an ℓ1 term."""

import numpy as np

from tensorsweep.algebra.compiled import kernel


@kernel()
def shrink(hessian: np.ndarray, gradient: np.ndarray, start: np.ndarray, l1: float) -> np.ndarray:
    """The θ that minimises gᵀd + ½ dᵀHd + l1 ‖θ‖₁, where d = θ − start."""
    theta, slope = start.copy(), gradient.copy()
    gained = 0.0
    for _ in range(200):
        gain = 0.0
        for j in range(len(theta)):
            free = theta[j] - slope[j] / hessian[j, j]
            threshold = l1 / hessian[j, j]
            new = free - min(max(free, -threshold), threshold)
            change = new - theta[j]
            if change != 0.0:
                theta[j] = new
                gain += hessian[j, j] * change * change
                for k in range(len(theta)):
                    slope[k] += change * hessian[j, k]
        gained += gain
        if gain <= 1e-6 * gained:
            break
    return theta
