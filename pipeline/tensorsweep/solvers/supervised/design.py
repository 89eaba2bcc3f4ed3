"""A least-squares problem in standard units, on a design that is never copied."""

from functools import cached_property

import numpy as np

# Rows that fit in cache are read from memory once, for both the residual and the gradient.
_BLOCK_BYTES = 5 << 20
_SAMPLE_ENTRIES = 1 << 17
LARGEST_MODE = 1000
"""The largest mode whose covariance is estimated."""


class Design:
    """The operator A = (X − mean) / scale and the response y = (y − mean) / deviation.

    A's entries have variance 1/n on average, so that AᵀA is near the identity for an independent
    design. X is read in its own dtype; everything that goes in or comes out is float64. Samples
    outside the mask `train` are predicted, but have no influence.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        train: np.ndarray | None = None,
    ) -> None:
        self.X, self.raw_y, self.groups, self.shape = X, y, groups, X.shape[1:]
        self.flat = X.reshape(len(X), -1)
        self.train = np.ones(len(y), bool) if train is None else train
        self.n = int(self.train.sum())
        self.eps = float(np.finfo(X.dtype).eps)
        self._average = self.train / self.n
        self.mean = (self._average.astype(X.dtype) @ self.flat).astype(np.float64)
        self.scale = self._deviation() * np.sqrt(self.n)
        self.y_mean = float(y[self.train].mean())
        self.y_scale = float(y[self.train].std()) if np.ptp(y[self.train]) else 0.0
        self.y = (y - self.y_mean) / (self.y_scale or 1.0)

    @property
    def is_constant(self) -> bool:
        """Whether X or y does not vary, so that there is nothing to fit."""
        return self.scale == 0 or self.y_scale == 0

    @cached_property
    def sample(self) -> np.ndarray:
        """Enough evenly spaced samples to show the design's covariance, centred, in X's units."""
        rows = np.flatnonzero(self.train)
        entries = max([_SAMPLE_ENTRIES, *(5 * p * p for p in self.shape if p <= LARGEST_MODE)])
        wanted = max(entries // self.flat.shape[1], 6)
        sample = self.X[rows[:: -(-len(rows) // wanted)]]
        sample -= sample[0].copy()
        sample -= sample.mean(axis=0)
        return sample

    def _deviation(self) -> float:
        peak = float(max(self.sample.max(), -self.sample.min()))
        if peak == 0:
            return float(np.ptp(self.flat, axis=0).max()) / np.sqrt(self.n)
        count = len(self.sample)
        squares = float(np.linalg.norm(self.sample / peak)) ** 2
        return peak * np.sqrt(squares / self.sample.size * count / (count - 1))

    def folds(self, most: int = 5, held_out: int = 200) -> list["Design"]:
        """Views that each hold out a fifth of the samples, until `held_out` have had a turn.

        They keep this design's units, so that coefficients carry over. Groups stay whole.
        """
        units = np.arange(self.n)
        if self.groups is not None:
            units = np.unique(self.groups, return_inverse=True)[1]
        # A fixed shuffle, since files are often sorted or periodic in the response.
        fold = np.random.default_rng(0).permutation(units.max() + 1)[units] % 5
        views = []
        for k in range(min(most, fold.max() + 1)):
            if np.sum(fold != k) >= 2 and np.sum(fold < k) < held_out:
                view = Design(self.X, self.raw_y, train=fold != k)
                view.scale, view.y_scale = self.scale, self.y_scale
                view.y = view.centre(self.y)
                views.append(view)
        return views

    def held_out_error(self, coef: np.ndarray) -> float:
        """The summed squared error on the samples outside `train`."""
        return float(np.sum((self.y - self.forward(coef))[~self.train] ** 2))

    def centre(self, values: np.ndarray) -> np.ndarray:
        """`values`, which has a row for each sample, less its mean over the training samples."""
        return values - self._average @ values

    def forward(self, coef: np.ndarray) -> np.ndarray:
        """A coef."""
        return self.centre(self.flat @ coef.astype(self.X.dtype).ravel()) / self.scale

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        """Aᵀ values, over the training samples."""
        weights = (self.centre(values) * self.train).astype(self.X.dtype)
        product = weights @ self.flat - weights.sum(dtype=np.float64) * self.mean
        return product.reshape(self.shape) / self.scale

    def residual_and_descent(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """r = y − A coef and Aᵀr, in one read of the design."""
        dtype = self.X.dtype
        vector = coef.astype(dtype).ravel()
        target = self.y + self.mean @ vector / self.scale
        residual = np.empty(len(target))
        descent, total = np.zeros(len(vector), dtype), 0.0
        step = max(_BLOCK_BYTES // self.flat[0].nbytes, 8)
        for start in range(0, len(target), step):
            rows = slice(start, start + step)
            residual[rows] = target[rows] - (self.flat[rows] @ vector).astype(float) / self.scale
            weights = (residual[rows] * self.train[rows]).astype(dtype)
            descent += weights @ self.flat[rows]
            total += weights.sum(dtype=np.float64)
        return self.centre(residual), (descent - total * self.mean).reshape(self.shape) / self.scale

    def columns(self, index: np.ndarray) -> np.ndarray:
        """Some columns of A."""
        return self.centre(self.flat.take(index, axis=1).astype(np.float64)) / self.scale

    def kernel(self, rows: np.ndarray) -> np.ndarray:
        """The inner products among some rows of A, centred on their own mean."""
        kernel = np.zeros((len(rows), len(rows)))
        # Single precision is twice as fast, but loses the small eigenvalues that small data need.
        dtype = self.X.dtype if len(rows) * self.flat.shape[1] > 1 << 22 else np.float64
        for start in range(0, self.flat.shape[1], 2048):
            block = self.flat[rows, start : start + 2048].astype(dtype, copy=False)
            block -= block.mean(axis=0)
            block /= float(self.scale)
            kernel += block @ block.T
        return kernel

    def restore(self, coef: np.ndarray) -> tuple[np.ndarray, float]:
        """The coefficients and the intercept in the units of the data."""
        coef = coef * (self.y_scale / self.scale)
        return coef, self.y_mean - float(self.mean @ coef.ravel())
