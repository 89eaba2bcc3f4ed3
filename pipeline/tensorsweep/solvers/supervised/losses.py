"""Losses of a score, for each kind of outcome.

The logistic and hinge losses depend on the margin m = y·score, for labels y = ±1.
Both are one function, ℓ(m) = δ log(1 + exp((c − m)/δ)). The logistic loss has c = 0 and δ = 1.
With c = 1 it lies within δ log 2 of the hinge max(0, 1 − m), and unlike the hinge it has the
curvature that a Newton step needs.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logsumexp, xlogy

NARROWING = 0.6
"""A sharp corner starts at width 1 and narrows by this factor a sweep, so Newton steps keep up."""
LEAST_SPARE = 0.1
"""The blocks' parameters overlap, so their count is kept below the samples' by this share."""
EXACT_LOSS = 1e-12
"""The square of the relative error that single precision leaves in a score."""
LARGEST_LOG_MEAN = 300.0
"""A trial step may overshoot. Up to here its mean count can still be squared without overflow."""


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
    """The weighted loss of a training set, as a function of its scores. This one is of margins."""

    loss: Loss
    targets: np.ndarray
    weights: np.ndarray
    offset: np.ndarray | float = 0.0
    """Added to the scores first."""

    def value(self, scores: np.ndarray) -> float:
        return float(self.weights @ self._terms(scores + self.offset))

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Each sample's term of `value`."""
        return self.weights * self._terms(scores + self.offset)

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian's diagonal."""
        slope, curvature = self._derivatives(scores + self.offset)
        return self.weights * slope, self.weights * curvature

    def reweighted(self, factors: np.ndarray) -> Self:
        """The risk under further weights, such as a mask of the training samples."""
        return replace(self, weights=self.weights * factors)

    def at_sweep(self, sweep: int) -> Self:
        """The risk with the corner as wide as it is in that sweep."""
        return replace(self, loss=Loss(self.loss.corner, max(self.loss.width, NARROWING**sweep)))

    def first_score(self) -> float:
        """A constant score from which Newton's method can start."""
        return 0.0

    def dispersion(self, scores: np.ndarray, freedom: float) -> float:
        """The risk over the negative log likelihood, after a fit of `freedom` weights."""
        return 1.0

    def exact(self, n: int) -> float:
        """The mean loss of n samples below which a fit is as good as any."""
        return self.loss.separated(n)

    def _terms(self, scores: np.ndarray) -> np.ndarray:
        return self.loss.value(self.targets * scores)

    def _derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope, curvature = self.loss.derivatives(self.targets * scores)
        return self.targets * slope, curvature


class Gaussian(Risk):
    """Half the squared error. Like `Poisson`, it has no use for `loss`."""

    def dispersion(self, scores: np.ndarray, freedom: float) -> float:
        """Pearson's estimate."""
        slope, curvature = self._derivatives(scores)
        total = self.weights.sum()
        squares = self.weights @ (slope**2 / np.maximum(curvature, np.finfo(float).eps))
        return float(squares / max(total - freedom, LEAST_SPARE * total))

    def exact(self, n: int) -> float:
        return EXACT_LOSS

    def _terms(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.targets) ** 2 / 2

    def _derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return scores - self.targets, np.ones(len(scores))


class Poisson(Gaussian):
    """Half the deviance of counts whose log mean is the score."""

    def first_score(self) -> float:
        return float(np.log(np.average(self.targets, weights=self.weights) or 1.0))

    def dispersion(self, scores: np.ndarray, freedom: float) -> float:
        """Counts often vary more than Poisson's law allows, and seldom less."""
        return max(super().dispersion(scores, freedom), 1.0)

    def _terms(self, scores: np.ndarray) -> np.ndarray:
        y = self.targets
        return self._derivatives(scores)[0] + xlogy(y, y) - y * scores

    def _derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.exp(np.minimum(scores, LARGEST_LOG_MEAN))
        return mean - self.targets, mean


@dataclass(frozen=True)
class Outcome:
    """A risk for each output, whose scores are (outputs, samples).

    With `softmax` the outputs are the classes of one multinomial. Given the other classes' scores,
    its loss is the logistic loss of one class against the rest, at an offset.
    """

    risks: list[Risk]
    softmax: bool = False

    def given(self, output: int, scores: np.ndarray) -> Risk:
        """One output's risk, while the others' scores stay as they are."""
        if not self.softmax:
            return self.risks[output]
        others = np.delete(scores, output, axis=0)
        top = others.max(axis=0)
        return replace(self.risks[output], offset=-top - np.log(np.exp(others - top).sum(axis=0)))

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Each sample's weighted loss."""
        if not self.softmax:
            return np.sum([r.losses(row) for r, row in zip(self.risks, scores, strict=True)], 0)
        own = np.sum(scores * [risk.targets > 0 for risk in self.risks], axis=0)
        return self.risks[0].weights * (logsumexp(scores, axis=0) - own)

    def reweighted(self, factors: np.ndarray) -> Self:
        return replace(self, risks=[risk.reweighted(factors) for risk in self.risks])

    def at_sweep(self, sweep: int) -> Self:
        return replace(self, risks=[risk.at_sweep(sweep) for risk in self.risks])

    def is_sharp(self, sweep: int) -> bool:
        """Whether the corner has narrowed to its own width by that sweep."""
        return self.risks[0].at_sweep(sweep).loss == self.risks[0].loss
