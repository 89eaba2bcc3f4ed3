"""The steps that the algorithm boxes of low-rank phase retrieval call by name.

A basis U is (r, rows, cols) and the coefficients B are (frames, r), so that x_k = Σ_c B[k, c] U[c].
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from tensorsweep.algebra.operators.base import phase
from tensorsweep.solvers.phase_retrieval.flow import rwf_step
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.spectral import shared_start, truncated_weights

Map = Callable[[np.ndarray], np.ndarray]
CGLS_TOL = 1e-6  # Of the gradient's norm, beside that at zero; from the author's code.
LANCZOS_STEPS = 30  # More than our solvers take, since nothing here refits a rough start.
LOWEST, HIGHEST = 1, 5  # RWF's start keeps the amplitudes between these multiples of λ.


def pooled_basis(
    data: Measurements, rank: int, alpha: float, per_frame: bool, rng: np.random.Generator
) -> np.ndarray:
    """Equation 4.8: the top eigenvectors of Σ y² a a* over all frames, without the largest y."""
    weights = truncated_weights(data.y, alpha, per_frame)
    return shared_start(data, weights, rank, rng, LANCZOS_STEPS)


def reduced_problem(data: Measurements, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equation 4.6: (M, y) with y_k ≈ |M_k b_k|, scaled so that the a have unit variance."""
    deviations = np.sqrt(data.gains)[:, None]
    return data.operator.forward_shared(basis).mT / deviations[..., None], data.y / deviations


def leading_vectors(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each frame, the top eigenvector of M* diag(weights) M."""
    return np.linalg.eigh(design.conj().mT @ (weights[..., None] * design))[1][..., -1]


def rwf(data: Measurements, basis: np.ndarray, steps: int) -> np.ndarray:
    """Each b_k by reshaped Wirtinger flow from its spectral start. The basis is orthonormal."""
    design, y = reduced_problem(data, basis)
    sizes = np.maximum(np.abs(design).mean(axis=(1, 2)), np.finfo(y.dtype).tiny)
    norms = (y.mean(axis=1) / sizes)[:, None]
    b = norms * leading_vectors(design, y * ((LOWEST * norms <= y) & (y <= HIGHEST * norms)))
    adjoint = design.conj().mT * (rwf_step(data) / y.shape[1])
    for _ in range(steps):
        z = (design @ b[..., None])[..., 0]
        b = b - (adjoint @ (z - y * phase(z))[..., None])[..., 0]
    return b


def phased(data: Measurements, x: np.ndarray) -> np.ndarray:
    """Equation 4.7: C_k y_k, with the phases of A_k* x_k."""
    return data.y * phase(data.operator.forward(x))


def cgls(
    data: Measurements, target: np.ndarray, to_frames: Map, back: Map, steps: int
) -> np.ndarray:
    """argmin_v ‖target − A* to_frames(v)‖², by conjugate gradients from zero.

    `back` is the adjoint of `to_frames`. No Kronecker product is formed, and a step reads A once.
    """
    operator, no_target = data.operator, np.zeros_like(data.y)
    curvature = float(data.curvature.mean())
    right = back(operator.adjoint(target) / curvature)

    def normal(v: np.ndarray) -> np.ndarray:
        x = to_frames(v.astype(operator.dtype).reshape(right.shape))
        return back(operator.forward_adjoint(x, data.ones, no_target)[1] / curvature).ravel()

    double = np.result_type(operator.dtype, np.float64)
    system = LinearOperator((right.size, right.size), normal, dtype=double)
    solution = cg(system, right.astype(double).ravel(), rtol=CGLS_TOL, maxiter=steps)[0]
    return solution.astype(operator.dtype).reshape(right.shape)


def fit_basis(data: Measurements, target: np.ndarray, b: np.ndarray, steps: int) -> np.ndarray:
    """Equation 4.4: least squares for U."""
    b = b / (size := float(np.abs(b).max()) or 1.0)  # Keeps single precision in range.
    found = cgls(data, target, lambda u: combine(b, u), lambda x: combine(b.conj().T, x), steps)
    return found / size


def combine(b: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The frames U b_k."""
    return np.tensordot(b, basis, 1)


def orthonormal(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The QR decomposition of the images, as (Q, R)."""
    images, triangle = np.linalg.qr(basis.reshape(len(basis), -1).T)
    return np.ascontiguousarray(images.T).reshape(basis.shape), triangle
