"""The small phase retrieval problem of each frame within a basis of r shared images."""

import numpy as np

from tensorsweep.algebra.operators.base import energies, phase
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.spectral import bounded_weights

POOR_FIT = 0.05  # Amplitudes that are over a fifth off may have the wrong phases,
GOOD_FIT = 1e-8  # and those that match to four digits do not.
OUTLIER = 10  # In between, a frame is suspect at this many times the median frame's loss.
RWF_STEPS = 25  # The thesis's number of RWF steps for a frame's coefficients.
RWF_TOL = 1e-3  # A step that gains a smaller share of the loss ends them.


def poorly_fitted(y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The frames that may be in a local minimum: they fit badly, or far worse than the others."""
    shares = energies(np.abs(z) - y) / np.maximum(energies(y), np.finfo(y.dtype).tiny)
    return np.flatnonzero(shares > np.clip(OUTLIER * np.median(shares), GOOD_FIT, POOR_FIT))


class ReducedProblem:
    """y_k ≈ |b_k · design_k|, where design_k holds frame k's measurements of the basis.

    Each design is whitened, so a flow's step needs no tuning, and a step of 1 is exactly least
    squares for the current phases.
    """

    def __init__(self, data: Measurements, basis: np.ndarray) -> None:
        self.y, self.basis = data.y, basis
        self.design = data.operator.forward_shared(basis)
        # Transposed products: z = b · design, so the Gram matrix acts on rows.
        self.adjoint = self.design.conj().mT
        values, vectors = np.linalg.eigh(self.design @ self.adjoint)
        nonzero = values > 100 * np.finfo(values.dtype).eps * values[:, -1:]
        self.whitener = vectors * (nonzero / np.sqrt(np.where(nonzero, values, 1)))[:, None]
        self.inverse = self.whitener @ self.whitener.conj().mT

    def frames(self, coefficients: np.ndarray) -> np.ndarray:
        return np.tensordot(coefficients, self.basis, 1)

    def measure(self, coefficients: np.ndarray, which: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        return (coefficients[:, None] @ self.design[which])[:, 0]

    def start(self, which: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        """The spectral estimate of the coefficients, of shape (frames, r)."""
        y, whitener = self.y[which], self.whitener[which]
        weighted = (self.design[which] * bounded_weights(y)[:, None]) @ self.adjoint[which]
        leading = np.linalg.eigh(whitener.conj().mT @ weighted @ whitener)[1][..., -1:]
        return (whitener @ leading)[..., 0].conj() * np.sqrt(energies(y))[:, None]

    def flow(
        self, b: np.ndarray, steps: int, step: float, which: np.ndarray | slice = np.s_[:]
    ) -> np.ndarray:
        """Up to `steps` of reshaped Wirtinger flow from the coefficients b."""
        y, design, adjoint = self.y[which], self.design[which], self.adjoint[which]
        for _ in range(steps):
            z = (b[:, None] @ design)[:, 0]
            residual = z - y * phase(z)
            gradient = residual[:, None] @ adjoint
            change = (gradient @ self.inverse[which])[:, 0]
            b = b - step * change
            if np.vdot(gradient, change).real <= RWF_TOL * np.vdot(residual, residual).real:
                break
        return b

    def restart_poor_frames(self, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Solve poorly fitted frames afresh and keep what fits better: (coefficients, z)."""
        z = self.measure(b)
        which = poorly_fitted(self.y, z)
        if len(which):
            b, fresh = b.copy(), self.flow(self.start(which), RWF_STEPS, 1.0, which)
            y, fresh_z = self.y[which], self.measure(fresh, which)
            better = energies(np.abs(fresh_z) - y) < energies(np.abs(z[which]) - y)
            b[which[better]], z[which[better]] = fresh[better], fresh_z[better]
        return b, z


def factorise(x: np.ndarray, frame_factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(coefficients, orthonormal images) of frames that lie in the span of `frame_factor`."""
    images, triangle = np.linalg.qr((frame_factor.conj().T @ x.reshape(len(x), -1)).T)
    return frame_factor @ triangle.T, images.T.reshape(-1, *x.shape[1:])
