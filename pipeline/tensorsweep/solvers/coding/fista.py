"""ℓ1 sparse coding, min ½‖y − Dx‖² + α‖x‖₁, by FISTA on a working set.

Few atoms matter to one signal, so FISTA runs on those alone, where a step is cheap and can be
long. Atoms that break the optimality conditions join the set until none is left.
"""

import numpy as np
from scipy.sparse import csr_array

from tensorsweep.algebra.compiled import kernel
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import code_in_blocks

MAX_SETS, MAX_STEPS = 200, 1000  # Caps that only end a loop which rounding keeps going.
MAX_JOINING = 16  # A step's cost is quadratic in the set, and most early violators drop out again.
INNER_TOL = 0.2  # A set that is still growing is solved to this share of the worst violation.


def shrink_codes(
    signals: np.ndarray, dictionary: Dictionary, alpha: float, tol: float = 1e-3
) -> tuple[csr_array, np.ndarray]:
    """The codes and the squared residual norms of signals (n, m) of the dictionary's dtype.

    The optimality conditions hold to about `tol` × `alpha`.
    """
    settings = float(alpha), float(alpha * tol)
    limit = len(dictionary.atoms)
    return code_in_blocks(signals, dictionary, alpha**2, limit, _shrink_block, *settings)


@kernel(fastmath=True, error_model="numpy")
def _shrink_block(
    correlations: np.ndarray,
    gram: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    counts: np.ndarray,
    taken: np.ndarray,
    weights: np.ndarray,
    alpha: float,
    tol: float,
) -> int:
    """A kernel for `code_in_blocks`."""
    p, total = len(gram), 0
    descent = np.empty(p, gram.dtype)
    for signal in range(len(rows)):
        start, members, x, size = correlations[signal], taken[total:], weights[total:], 0
        explained, precision = 0.0, 0.0
        for _ in range(MAX_SETS):
            # descent = Dᵀ(y − Dx), blanked for the members.
            for a in range(p):
                descent[a] = start[a]
            for i in range(size):
                atom, value = members[i], x[i]
                for a in range(p):
                    descent[a] -= value * gram[atom, a]
            explained = 0.0
            for i in range(size):
                explained += np.float64(x[i]) * (start[members[i]] + descent[members[i]])
                descent[members[i]] = 0
            grown, excess = _admit(descent, alpha + 2 * tol, members, x, size)
            if grown == size and precision <= tol:
                break
            precision = max(tol, INNER_TOL * excess)
            size = _fista(gram, start, members[:grown], x[:grown], alpha, precision)
        residuals[rows[signal]] = max(residuals[rows[signal]] - explained, 0.0)
        counts[rows[signal]] = size
        total += size
    return total


@kernel(inline="always")
def _admit(
    descent: np.ndarray, bound: float, members: np.ndarray, x: np.ndarray, size: int
) -> tuple[int, float]:
    """Append the atoms that exceed `bound` by at least half as much as the worst, at zero.

    Returns the new size and the worst excess.
    """
    found = size
    for a in range(len(descent)):
        if abs(descent[a]) > bound:
            members[found] = a
            found += 1
    worst = bound
    for i in range(size, found):
        worst = max(worst, abs(descent[members[i]]))
    grown = size
    for i in range(size, found):
        if abs(descent[members[i]]) >= (bound + worst) / 2 and grown < size + MAX_JOINING:
            members[grown], x[grown] = members[i], 0
            grown += 1
    return grown, worst - bound


@kernel(inline="always")
def _fista(
    gram: np.ndarray,
    start: np.ndarray,
    members: np.ndarray,
    x: np.ndarray,
    alpha: float,
    tol: float,
) -> int:
    """Minimise over the members from `x`, move the non-zeros to the front and count them."""
    size = len(members)
    hessian, state = np.empty((size, size)), np.zeros((4, size))
    point, new, target, curvature = state[0], state[1], state[2], state[3]
    for i in range(size):
        point[i], target[i] = x[i], start[members[i]]
        for j in range(size):
            hessian[i, j] = gram[members[i], members[j]]
            # By Gershgorin's theorem this diagonal dominates it.
            curvature[i] += abs(hessian[i, j])
    momentum = 1.0
    for _ in range(MAX_STEPS):
        gap = alignment = 0.0
        for i in range(size):
            value = target[i] + curvature[i] * point[i]
            for j in range(size):
                value -= hessian[i, j] * point[j]
            new[i] = (value - min(max(value, -alpha), alpha)) / curvature[i]
            gap = max(gap, curvature[i] * abs(new[i] - point[i]))
            alignment += curvature[i] * (new[i] - point[i]) * (new[i] - x[i])
        previous = 1.0 if alignment < 0 else momentum  # Restart when it opposes the gradient.
        momentum = (1 + np.sqrt(1 + 4 * previous * previous)) / 2
        for i in range(size):
            point[i] = new[i] + (previous - 1) / momentum * (new[i] - x[i])
            x[i] = new[i]
        if gap <= tol:
            break
    kept = 0
    for i in range(size):
        if x[i] != 0:
            members[kept], x[kept] = members[i], x[i]
            kept += 1
    return kept
