"""Losses of the margin m = y·score, for labels y = ±1.

Both are one function, ℓ(m) = δ log(1 + exp((c − m)/δ)). The logistic loss has c = 0 and δ = 1.
With c = 1 it lies within δ log 2 of the hinge max(0, 1 − m), and unlike the hinge it has the
curvature that a Newton step needs.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit

NARROWING = 0.6
"""A sharp corner starts at width 1 and narrows by this factor a sweep, so Newton steps keep up."""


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

    def separated(self, n: int) -> float:
        """The mean loss below which none of n samples can be on the wrong side."""
        return float(self.value(np.zeros(1))[0]) / n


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

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Each sample's term of `value`."""
        return self.weights * self.loss.value(self.signs * scores)

    def reweighted(self, factors: np.ndarray) -> Self:
        """The risk under further weights, such as a mask of the training samples."""
        return replace(self, weights=self.weights * factors)

    def best_constant(self) -> np.ndarray:
        """The scores of least risk among those that are equal for all samples."""
        return np.full(len(self.signs), minimize_scalar(self.value).x)

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian's diagonal."""
        slope, curvature = self.loss.derivatives(self.signs * scores)
        return self.weights * self.signs * slope, self.weights * curvature

    def at_sweep(self, sweep: int) -> Self:
        """The risk with the corner as wide as it is in that sweep."""
        return replace(self, loss=Loss(self.loss.corner, max(self.loss.width, NARROWING**sweep)))
