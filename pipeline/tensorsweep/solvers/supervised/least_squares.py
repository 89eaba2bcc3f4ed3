"""A design with a response, and the ridge penalty that the two suggest."""

from functools import cached_property
from typing import Self

import numpy as np

from tensorsweep.solvers.supervised.design import Design

BLOCK_BYTES = 5 << 20
"""Rows that fit in cache are read from memory once, for both the residual and the gradient."""
EVIDENCE_SAMPLES = 400
"""A ridge penalty is a ratio of two variances, which this many samples tell as well as all."""


class LeastSquares(Design):
    """y ≈ AB, where y has mean zero and variance one.

    A's entries have variance 1/n, so that AᵀA is near the identity for an independent design.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        covariates: np.ndarray | None = None,
    ) -> None:
        self.y_mean, self.y_scale = float(y.mean()), float(y.std()) if np.ptp(y) else 0.0
        super().__init__(X, (y - self.y_mean) / (self.y_scale or 1.0), groups, covariates)
        self.scale *= np.sqrt(self.n)

    def holding_out(self, mask: np.ndarray) -> Self:
        fold = super().holding_out(mask)
        fold.y = fold.centre(self.y)
        return fold

    def squared_errors(self, coef: np.ndarray) -> np.ndarray:
        """Each sample's (y − A coef)²."""
        return (self.y - self.forward(coef)) ** 2

    def residual_and_descent(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """r = y − A coef and Aᵀr, in one read of the design."""
        dtype = self.X.dtype
        vector = coef.astype(dtype).ravel()
        target = self.y + self.mean @ vector / self.scale
        residual = np.empty(len(target))
        descent, total = np.zeros(len(vector), dtype), 0.0
        step = max(BLOCK_BYTES // self.flat[0].nbytes, 8)
        for start in range(0, len(target), step):
            rows = slice(start, start + step)
            residual[rows] = target[rows] - (self.flat[rows] @ vector).astype(float) / self.scale
            weights = (residual[rows] * self.train[rows]).astype(dtype)
            descent += weights @ self.flat[rows]
            total += weights.sum(dtype=np.float64)
        return self.centre(residual), (descent - total * self.mean).reshape(self.shape) / self.scale

    @cached_property
    def likeliest_ridge(self) -> tuple[float, float]:
        """The α of most marginal likelihood in ‖y − AB‖² + α‖B‖², and its degrees of freedom."""
        rows = self.order[:: -(-self.n // EVIDENCE_SAMPLES)]
        y = self.y[rows] - self.y[rows].mean()
        if self.flat.shape[1] < len(rows):
            part = self.flat[rows].astype(np.float64)
            part = (part - part.mean(axis=0)) / self.scale
            values, vectors = np.linalg.eigh(part.T @ part)
            energy = (y @ part @ vectors) ** 2 / np.maximum(values, 1e-14 * values[-1] + 1e-300)
        else:
            values, vectors = np.linalg.eigh(self.gram(rows))
            values, energy = values[1:], (y @ vectors[:, 1:]) ** 2  # Centring leaves a null vector.
        values = np.maximum(values, 0)
        alphas = max(values[-1], self.eps) * np.logspace(-10, 2, 97)
        ratios = 1 + values / alphas[:, None]
        unexplained = (energy / ratios).sum(axis=1) + max(y @ y - energy.sum(), 1e-14)
        deviance = (len(rows) - 1) * np.log(unexplained) + np.log(ratios).sum(axis=1)
        # With few samples the likelihood is flat below some penalty; take the top of that plateau.
        alpha = alphas[deviance < deviance.min() + 0.5][-1]
        values *= self.n / len(rows)
        return float(alpha), float(np.sum(values / (values + alpha)))
