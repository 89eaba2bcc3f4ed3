"""Tucker and CP decompositions of real or complex tensors, for use inside iterations.

These run thousands of times on small tensors, where tensorly's full SVDs and per-call checks
cost several times the arithmetic. The tests hold them to tensorly's results.
"""

from collections.abc import Sequence

import numpy as np

from tensorsweep.algebra.tensor import mode_dot, multi_mode_dot, unfold


def leading_subspace(matrix: np.ndarray, rank: int) -> np.ndarray:
    """`rank` orthonormal left singular vectors, largest first, from the smaller Gram matrix."""
    rows, columns = matrix.shape
    if rows <= columns or rank > columns:
        vectors = np.linalg.eigh(matrix @ matrix.conj().T)[1]
        return np.ascontiguousarray(vectors[:, : -rank - 1 : -1])
    return np.linalg.qr(matrix @ leading_subspace(matrix.conj().T, rank))[0]


def hosvd(tensor: np.ndarray, ranks: Sequence[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The sequentially truncated HOSVD: (core, orthonormal factors of shape (size, rank)).

    `multi_mode_dot(core, factors)` is the approximation. Each mode is compressed before the next
    is read, which keeps the error bound of the plain HOSVD at a fraction of its cost.
    """
    factors = []
    for mode, rank in enumerate(ranks):
        factors.append(leading_subspace(unfold(tensor, mode), rank))
        tensor = mode_dot(tensor, factors[-1].conj().T, mode)
    return tensor, factors


def truncate(tensor: np.ndarray, ranks: Sequence[int]) -> np.ndarray:
    """The approximation of Tucker rank `ranks` that `hosvd` gives."""
    return multi_mode_dot(*hosvd(tensor, ranks))


def khatri_rao(factors: Sequence[np.ndarray]) -> np.ndarray:
    """The column-wise Kronecker product. The last factor varies fastest, as in C order."""
    product = factors[0]
    for factor in factors[1:]:
        product = (product[:, None, :] * factor).reshape(-1, factor.shape[1])
    return product


def cp_to_tensor(factors: Sequence[np.ndarray]) -> np.ndarray:
    """Σ_r a_r ∘ b_r ∘ …, from factors of shape (size, rank)."""
    if len(factors) == 1:
        return factors[0].sum(axis=1)
    return (factors[0] @ khatri_rao(factors[1:]).T).reshape([len(factor) for factor in factors])


def cp_start(tensor: np.ndarray, rank: int) -> list[np.ndarray]:
    """Each mode's leading singular vectors, then fixed mixtures of them if `rank` needs more."""
    mixer = np.random.default_rng(0)
    factors = []
    for mode, size in enumerate(tensor.shape):
        basis = leading_subspace(unfold(tensor, mode), min(rank, size))
        mixtures = basis @ mixer.standard_normal((basis.shape[1], rank - basis.shape[1]))
        factors.append(np.hstack([basis, mixtures / np.sqrt(size)]).astype(basis.dtype))
    return factors


def cp_als(
    tensor: np.ndarray,
    rank: int,
    start: Sequence[np.ndarray] | None = None,
    sweeps: int = 50,
    tol: float = 1e-6,
) -> list[np.ndarray]:
    """Factors of a rank-`rank` CP fit by alternating least squares; the last carries the scale.

    It continues from `start`, which is not modified, and stops once a sweep explains less than
    `tol` more of the tensor's squared norm. The result is deterministic.
    """
    if tensor.ndim == 1:
        return [np.repeat(tensor[:, None] / rank, rank, axis=1)]
    factors = cp_start(tensor, rank) if start is None else list(start)
    unfoldings = [unfold(tensor, mode) for mode in range(tensor.ndim)]
    grams = [factor.T @ factor.conj() for factor in factors]
    precision = np.finfo(np.result_type(tensor, np.float32))
    total, explained = np.vdot(tensor, tensor).real, -np.inf
    for _ in range(sweeps):
        for mode, unfolding in enumerate(unfoldings):
            target = unfolding @ khatri_rao(factors[:mode] + factors[mode + 1 :]).conj()
            gram = np.prod(grams[:mode] + grams[mode + 1 :], axis=0)
            # A ridge at rounding level keeps surplus or vanished components solvable.
            gram.flat[:: rank + 1] *= 1 + 4 * rank * precision.eps
            gram.flat[:: rank + 1] += gram.diagonal() == 0
            factor = np.linalg.solve(gram.T, target.T).T
            if mode < tensor.ndim - 1:
                factor = factor / np.maximum(np.linalg.norm(factor, axis=0), precision.tiny)
            factors[mode], grams[mode] = factor, factor.T @ factor.conj()
        previous, explained = explained, np.vdot(factor, target).real
        if explained - previous <= tol * total:
            break
    return factors
