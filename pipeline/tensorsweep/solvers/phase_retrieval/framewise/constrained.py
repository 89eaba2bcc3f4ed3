"""What the classical methods share: constraints on the image, and a loop over each frame alone."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from tensorsweep.algebra.operators.base import energies
from tensorsweep.errors import InputError
from tensorsweep.solvers.parameters import one_of
from tensorsweep.solvers.phase_retrieval.base import PhaseRetrieval, Solution
from tensorsweep.solvers.phase_retrieval.convergence import Convergence
from tensorsweep.solvers.phase_retrieval.measurements import Measurements
from tensorsweep.solvers.phase_retrieval.spectral import FRAME_STEPS, intensities, lanczos

CG_STEPS, CG_TOL = 50, 1e-2  # The phases change next, so cutting the gradient 100 times is enough.


@dataclass(frozen=True)
class Subspace:
    """The images that are zero outside a mask (rows, cols) and, if `real`, are real."""

    mask: np.ndarray
    real: bool

    def project(self, x: np.ndarray) -> np.ndarray:
        return (x.real.astype(x.dtype, copy=False) if self.real else x) * self.mask

    def draw(self, data: Measurements, rng: np.random.Generator) -> np.ndarray:
        """Gaussian frames in the subspace."""
        real, imaginary = rng.standard_normal((2, *data.shape))
        x = real + 1j * imaginary if data.is_complex else real
        return self.project(x.astype(data.operator.dtype))

    def spectral_start(self, data: Measurements, rng: np.random.Generator) -> np.ndarray:
        """Each frame's top eigenvector of Σ y² a a* in the subspace, at its estimated norm."""
        weight, frames = intensities(data.y) / data.curvature[..., 0], len(data.y)

        def product(rows: np.ndarray) -> np.ndarray:
            x = self.project(rows.reshape(data.shape).astype(data.operator.dtype))
            image = data.operator.forward_adjoint(x, weight, np.zeros_like(weight))[1]
            return as_rows(self.project(image))

        def as_rows(x: np.ndarray) -> np.ndarray:
            return (x.real if self.real else x).reshape(frames, 1, -1)

        leading = lanczos(product, as_rows(self.draw(data, rng)), FRAME_STEPS)
        return self.project(leading.reshape(data.shape).astype(data.operator.dtype)) * data.norms

    def least_squares(self, data: Measurements, target: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Each frame's argmin ‖target − A*x‖² in the subspace, by conjugate gradients from x.

        One step is exact where A A* is a multiple of the identity, as with Fourier transforms.
        """
        operator, no_target = data.operator, np.zeros_like(data.y)
        descent = self.project(operator.adjoint(target - operator.forward(x))) / data.curvature
        direction, size = descent, energies(descent)
        enough = CG_TOL**2 * size
        for _ in range(CG_STEPS):
            if not (active := size > enough).any():
                break
            change, product = operator.forward_adjoint(direction, data.ones, no_target)
            length = _ratio(size, energies(change) / data.curvature.ravel(), active)
            x = x + length * direction
            descent = descent - length * self.project(product) / data.curvature
            previous, size = size, energies(descent)
            direction = descent + _ratio(size, previous, active) * direction
        return x


@dataclass(kw_only=True, eq=False, repr=False)
class Constrained(PhaseRetrieval):
    """Run a subclass's iteration on each frame alone, and keep each frame's best fit.

    Parameters:
        support: Where the frames may be non-zero: a mask (rows, cols), or a box [top, bottom, left,
            right] whose bounds count as in a slice. By default everywhere.
        real: Whether the frames are known to be real. Under a real operator they always are.
    """

    support: Any = None
    real: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    _window = 20  # A stall is judged over this many iterations.

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        one_of("real", self.real, (True, False))
        self._subspace(shape)

    def _subspace(self, shape: tuple[int, ...]) -> Subspace:
        given = np.ones(shape[1:], bool) if self.support is None else np.asarray(self.support)
        mask, (rows, cols) = np.zeros(shape[1:], bool), shape[1:]
        is_box = given.shape == (4,) and given.dtype.kind in "iu"
        if given.shape == mask.shape and np.isin(given, (0, 1)).all():
            mask = given.astype(bool)
        elif is_box and given.min() >= 0 and (given <= (rows, rows, cols, cols)).all():
            mask[given[0] : given[1], given[2] : given[3]] = True
        if not mask.any():
            raise InputError(
                f"support must be a mask of 0 and 1 of shape {mask.shape}, or a box [top, bottom, "
                "left, right] within that shape, and must hold at least one pixel"
            )
        return Subspace(mask, bool(self.real))

    def _ambiguity(self, data: Measurements) -> str:
        """Constraints may settle what the measurements leave open."""
        subspace = self._subspace(data.shape)
        is_free = subspace.mask.all() and not (subspace.real and data.is_complex)
        return super()._ambiguity(data) if is_free else ""

    def _solve(self, data: Measurements, rng: np.random.Generator) -> Solution:
        subspace, result = self._subspace(data.shape), np.zeros(data.shape, data.operator.dtype)
        losses, length, converged = np.zeros(self.max_iter), 0, True
        for which, block in data.blocks():
            floor = data.rounding_loss * energies(block.y)
            least = deque([np.full(len(block.y), np.inf)], maxlen=self._window + 1)
            for step, x in enumerate(islice(self._iterates(block, subspace, rng), self.max_iter)):
                misfits = block.misfits(block.operator.forward(x))
                better = misfits < least[-1]
                result[which][better] = x[better]
                least.append(np.fmin(least[-1], misfits))
                losses[step] += least[-1].sum()
                stalled = least[0] <= least[-1] * (1 + self._window * self.tol)
                if (stalled | (least[-1] <= floor)).all():
                    break
            else:
                converged = False
            losses[step + 1 :] += least[-1].sum()
            length = max(length, step + 1)
        trace = list(losses[:length] / data.energy)
        return result, Convergence(data.rounding_loss, self.max_iter, trace, converged)

    def _iterates(
        self, data: Measurements, subspace: Subspace, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The estimates of some frames, each of which meets the constraints."""
        raise NotImplementedError


def _ratio(top: np.ndarray, bottom: np.ndarray, active: np.ndarray) -> np.ndarray:
    """top / bottom for the active frames and zero for the rest, as (frames, 1, 1)."""
    ratios = np.divide(top, bottom, out=np.zeros_like(top), where=active & (bottom > 0))
    return ratios[:, None, None]
