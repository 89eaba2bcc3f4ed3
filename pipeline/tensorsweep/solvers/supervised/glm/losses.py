"""Losses of the margin m = y·score, for labels y = ±1.

Both are one function, ℓ(m) = δ log(1 + exp((c − m)/δ)). The logistic loss has c = 0 and δ = 1.
With c = 1 it lies within δ log 2 of the hinge max(0, 1 − m), and unlike the hinge it has the
curvature that a Newton step needs.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

NARROWING = 0.6


@dataclass(frozen=True)
class Loss:
    corner: float
    width: float

    def value(self, margins: np.ndarray) -> np.ndarray:
        excess = self.corner - margins
        return np.maximum(excess, 0) + self.width * np.log1p(np.exp(-np.abs(excess) / self.width))

    def derivatives(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(ℓ′, ℓ″) at each margin."""
        active = expit((self.corner - margins) / self.width)
        return -active, active * (1 - active) / self.width


LOGISTIC = Loss(corner=0.0, width=1.0)


def hinge(smoothing: float) -> Loss:
    return Loss(corner=1.0, width=smoothing)


@dataclass(frozen=True)
class Risk:
    """The weighted loss of a training set, as a function of its scores."""

    loss: Loss
    signs: np.ndarray
    weights: np.ndarray

    def value(self, scores: np.ndarray) -> float:
        return float(self.weights @ self.loss.value(self.signs * scores))

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian's diagonal."""
        slope, curvature = self.loss.derivatives(self.signs * scores)
        return self.weights * self.signs * slope, self.weights * curvature

    def at_sweep(self, sweep: int) -> Self:
        """The continuation: a sharp corner is approached from one of width 1."""
        return replace(self, loss=Loss(self.loss.corner, max(self.loss.width, NARROWING**sweep)))


@dataclass(frozen=True)
class Penalty:
    """l2/2 ‖θ‖² + l1 ‖θ‖₁ on the entries θ of every factor, and of a Tucker core."""

    l2: float
    l1: float = 0.0

    def value(self, block: np.ndarray) -> float:
        ridge = self.l2 / 2 * float(np.vdot(block, block))
        return ridge + self.l1 * float(np.abs(block).sum()) if self.l1 else ridge
