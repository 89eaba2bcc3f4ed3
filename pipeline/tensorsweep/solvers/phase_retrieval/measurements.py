"""An operator with its measured amplitudes, checked and on a common scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from tensorsweep.algebra.operators.base import Operator, Subset, energies
from tensorsweep.algebra.operators.checks import check_operator, distinct_designs
from tensorsweep.algebra.operators.dense import Dense
from tensorsweep.errors import InfeasibleError, InputError

CACHE_BYTES = 8 << 20  # A modest last-level cache.


class Iterate(NamedTuple):
    """An estimate x, as an array or a Tucker tensor, with z = A*x and its loss."""

    model: Any
    z: np.ndarray
    loss: float
    gradient: Any = None
    """Of ½ Σ (y − |z|)², where the iteration computes it."""


@dataclass(frozen=True)
class Measurements:
    """y[k] = |A_k* x_k|. A loss is the squared misfit of the amplitudes over Σ y²."""

    operator: Operator
    y: np.ndarray
    gains: np.ndarray
    """Each frame's mean of |a|²."""
    guess: np.ndarray | None = None
    """The user's start, on the scale of `y`."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """The signal's (frames, rows, cols)."""
        return (self.operator.shape[0], *self.operator.shape[2:])

    @property
    def is_complex(self) -> bool:
        return self.operator.dtype.kind == "c"

    @cached_property
    def curvature(self) -> np.ndarray:
        """c of shape (frames, 1, 1), with A_k A_k* ≈ c_k I for isotropic sampling vectors."""
        return (self.y.shape[1] * self.gains)[:, None, None]

    @cached_property
    def norms(self) -> np.ndarray:
        """The estimate of each frame's norm from its amplitudes, of shape (frames, 1, 1)."""
        return np.sqrt(energies(self.y)[:, None, None] / self.curvature)

    @cached_property
    def energy(self) -> float:
        return float(energies(self.y).sum(dtype=np.float64)) or 1.0

    @cached_property
    def designs(self) -> int:
        """How many different sets of sampling vectors the frames have."""
        return distinct_designs(self.operator)

    @cached_property
    def ones(self) -> np.ndarray:
        return np.ones_like(self.y)

    @cached_property
    def rounding_loss(self) -> float:
        """The loss of an exact fit: amplitudes off by 20 rounding errors, or by 1e-9 at least."""
        return max((20 * float(np.finfo(self.y.dtype).eps)) ** 2, 1e-18)

    @property
    def validation_floor(self) -> float:
        """The same on held-out measurements, allowing errors 30 times those in training."""
        return 1000 * self.rounding_loss

    def evaluate(self, x: np.ndarray, model: Any = None) -> Iterate:
        """The loss and gradient at x, which `model` stands for, in one pass over the operator."""
        z, gradient = self.operator.forward_adjoint(x, self.ones, self.y)
        return Iterate(model, z, self.loss(z), gradient)

    def misfits(self, z: np.ndarray) -> np.ndarray:
        """Each frame's Σ (y − |z|)²."""
        return energies(np.abs(z) - self.y)

    def loss(self, z: np.ndarray) -> float:
        return float(self.misfits(z).sum(dtype=np.float64)) / self.energy

    def losses(self, x: np.ndarray) -> np.ndarray:
        """Each measurement's squared misfit, scaled so that their mean is the loss."""
        errors = (np.abs(self.operator.forward(x)) - self.y).astype(np.float64)
        return errors.ravel() ** 2 * (self.y.size / self.energy)

    def frames(self, which: slice) -> "Measurements":
        return Measurements(self.operator.frames(which), self.y[which], self.gains[which])

    def blocks(self) -> Iterator[tuple[slice, "Measurements"]]:
        """Runs of frames that stay in cache while an iteration works on them alone."""
        step = max(CACHE_BYTES // self.operator.frame_bytes, 1)
        for start in range(0, len(self.y), step):
            which = slice(start, start + step)
            yield which, self.frames(which)

    def hold_out(
        self, share: float, rng: np.random.Generator
    ) -> tuple["Measurements", "Measurements"]:
        """Each frame's measurements, split at random into (training, held out)."""
        m = self.y.shape[1]
        if m < 2:
            raise InfeasibleError("one measurement a frame leaves none to hold out; give the ranks")
        parts = np.split(rng.permutation(m), [m - int(np.clip(round(share * m), 1, m - 1))])
        training, held = (
            replace(self, operator=Subset(self.operator, kept), y=self.y.take(kept, axis=1))
            for kept in map(np.sort, parts)
        )
        return training, held


def as_operator(A: Any) -> Operator:
    if isinstance(A, LinearOperator) or issparse(A):
        raise InputError(
            "a matrix does not say how its columns form an image; pass "
            "tensorsweep.algebra.operators.Shared(A, (frames, rows, cols))"
        )
    return A if isinstance(A, Operator) else Dense(A)


def check_measurements(A: Any, y: Any, guess: Any = None) -> tuple[Measurements, float]:
    """The user's data with amplitudes scaled to at most 1, and the scale that was divided out."""
    if np.ma.is_masked(y):
        raise InputError("y has masked entries; leave those measurements out with Subset(A, kept)")
    operator, y = as_operator(A), np.asarray(y)
    if y.shape != operator.shape[:2]:
        raise InputError(
            f"y has the shape {y.shape}, but A of shape {operator.shape} makes "
            f"{operator.shape[:2]} measurements; frames come first in both"
        )
    if y.dtype.kind not in "iuf":
        raise InputError(f"y must hold real amplitudes, not {y.dtype}; pass abs(y)")
    for fault, where in (("NaN or infinite", ~np.isfinite(y)), ("negative", y < 0)):
        if where.any():
            first = np.argwhere(where)[0].tolist()
            raise InputError(
                f"y has {where.sum()} {fault} entries, the first at {first}; "
                "y[k, i] must be the amplitude |vdot(A[k, i], signal[k])|"
            )
    gains = operator.gains()
    for fault, where in (("NaN, infinite or huge", ~np.isfinite(gains)), ("only zero", gains == 0)):
        if where.any():
            raise InputError(f"A has {fault} entries in frame {where.argmax()}; drop or rescale it")
    check_operator(operator)
    scale = float(y.max()) or 1.0
    scaled = y.astype(np.result_type(y, gains), copy=False) / scale
    start = None if guess is None else _checked_guess(guess, operator) / scale
    return Measurements(operator, np.ascontiguousarray(scaled, gains.dtype), gains, start), scale


def _checked_guess(guess: Any, operator: Operator) -> np.ndarray:
    guess, shape = np.asarray(guess), (operator.shape[0], *operator.shape[2:])
    fits = guess.shape in (shape, shape[1:]) and np.can_cast(guess, operator.dtype, "same_kind")
    if not (fits and np.isfinite(guess).all() and guess.any()):
        raise InputError(
            f"the initial guess must be finite, not all zero, real if A is, and of shape {shape} "
            f"or {shape[1:]}; it is {guess.dtype} of shape {guess.shape}"
        )
    return np.broadcast_to(guess, shape).astype(operator.dtype, order="C")
