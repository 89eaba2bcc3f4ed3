"""The training samples as a linear operator in standard units, which never copies large data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import norm, solve_triangular
from sklearn.utils import assert_all_finite

from tensorsweep.errors import InputError
from tensorsweep.solvers.supervised.covariates import COLLINEAR, loadings

CHUNK_ENTRIES = 1 << 16
"""The entries that are centred at a time, few enough to stay in the processor's cache."""
GRAM_COLUMNS = 2048
"""The columns in one step of a Gram matrix, enough for BLAS to reach its full speed."""
SMALL_DESIGN = 1 << 23
"""The most entries for which a copy, or double precision, costs too little to matter."""
SINGLE_RANGE = 1e12
"""Within this factor of one, numbers can be squared and summed in single precision."""


class Design:
    """The operator A = (X − mean) / scale, whose entries have a mean square of one.

    One scale serves every entry, since a scale for each would change the coefficients' rank. X is
    read in its own dtype; everything that goes in or comes out is float64. `y` holds responses or
    class codes. Samples outside the mask `train` are predicted, but have no influence.

    `order` is a shuffle that follows the samples' values, not their places in X. Subsamples and
    folds are drawn along it, so that no result depends on the order of the rows.

    `covariates` is a centred basis of them, (samples, q). Centring then removes them as well.
    """

    y_mean, y_scale = 0.0, 1.0
    gains: np.ndarray | float = 1.0
    """What each entry of the user's samples was multiplied by to give X."""
    is_copy = False
    """Whether X is the estimator's own, and so may be written to."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        covariates: np.ndarray | None = None,
    ) -> None:
        self.X, self.y, self.groups, self.shape = X, y, groups, X.shape[1:]
        self.covariates = np.zeros((len(X), 0)) if covariates is None else covariates
        self.flat, self.eps = X.reshape(len(X), -1), float(np.finfo(X.dtype).eps)
        self.train, self.n = np.ones(len(X), bool), len(X)
        self._average = self.train / self.n
        rng = np.random.default_rng(0)
        probe = rng.random(self.flat.shape[1], np.float32).astype(X.dtype) - 0.5
        self.mean, self.scale, projections = _moments(self.flat, probe)
        self.order = rng.permutation(np.lexsort((y, projections)))

    def holding_out(self, mask: np.ndarray) -> Self:
        """A view that trains on the other samples, in the same units so that fits carry over."""
        fold = copy(self)
        fold.train, fold.n = ~mask, int(np.sum(~mask))
        fold._average = fold.train / fold.n
        vars(fold).pop("mean", None)
        vars(fold).pop("_regression", None)
        return fold

    def subsample(self, count: int, among: np.ndarray | None = None) -> Self:
        """A view that trains on at most `count` samples, of those in the mask `among`."""
        rows = self.order if among is None else self.order[among[self.order]]
        return self.holding_out(~np.isin(np.arange(len(self.X)), rows[:count]))

    def rescaled(self, gains: np.ndarray) -> Self:
        """The design of X times `gains`. It takes the place of this one, whose X it may reuse."""
        X = np.multiply(self.X, gains.astype(self.X.dtype), out=self.X if self.is_copy else None)
        design = type(self)(X, self.y, self.groups, self.covariates)
        design.gains, design.y_mean, design.y_scale = gains, self.y_mean, self.y_scale
        design.is_copy = True
        return design

    @contextmanager
    def training_samples(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(X, y) of the training samples alone. A copy of X lends its first rows to them."""
        if not self.is_copy:
            yield self.X[self.train], self.y[self.train]
            return
        rows = np.arange(len(self.X))
        pairs = np.column_stack(
            [rows[: self.n][~self.train[: self.n]], rows[self.n :][self.train[self.n :]]]
        )

        def swap() -> None:
            for pair in pairs:
                self.X[pair], rows[pair] = self.X[pair[::-1]], rows[pair[::-1]]

        swap()
        try:
            yield self.X[: self.n], self.y[rows[: self.n]]
        finally:
            swap()

    @property
    def targets(self) -> np.ndarray:
        """y as columns for least squares: class codes become indicators, one for two classes."""
        if self.y.dtype.kind == "f":
            return self.y[:, None]
        indicators = 1.0 * (self.y[:, None] == np.arange(self.y.max() + 1))
        return indicators[:, 1:] if indicators.shape[1] == 2 else indicators

    @property
    def freedom(self) -> int:
        """The independent training samples that centring leaves."""
        return max(self.n - 1 - self.covariates.shape[1], 1)

    @cached_property
    def mean(self) -> np.ndarray:
        """The mean training sample, flat."""
        return (self._average.astype(self.X.dtype) @ self.flat).astype(np.float64)

    @cached_property
    def single_precision(self) -> np.ndarray:
        """X up to an offset, for repeated reading: a float32 copy if that is small, or else X."""
        representable = 1 / SINGLE_RANGE < self.scale < SINGLE_RANGE
        if self.X.dtype == np.float32 or self.X.size > SMALL_DESIGN or not representable:
            return self.X
        centred = np.empty(self.flat.shape, np.float32)
        return np.subtract(self.flat, self.mean, out=centred).reshape(self.X.shape)

    def centre(self, values: np.ndarray) -> np.ndarray:
        """`values`, with a row a sample, less its training mean and its fit on the covariates."""
        values = values - self._average @ values
        if self.covariates.size:
            centred, inverse = self._regression
            values -= centred @ (inverse @ values)
        return values

    def centre_kernel(self, kernel: np.ndarray) -> np.ndarray:
        """The training samples' inner products, `kernel`, as they would be after `centre`."""
        for _ in range(2):
            kernel = kernel - kernel.mean(axis=0)
            if self.covariates.size:
                centred, inverse = self._regression
                kernel -= centred[self.train] @ (inverse[:, self.train] @ kernel)
            kernel = kernel.T
        return kernel

    def covariate_effect(self) -> tuple[np.ndarray, np.ndarray]:
        """Two matrices whose product is the flat samples' fit on the covariates."""
        centred, inverse = self._regression
        return centred, loadings(inverse.T, self.X)

    @cached_property
    def _regression(self) -> tuple[np.ndarray, np.ndarray]:
        """The covariates less their training mean, and the map from values to their weights."""
        centred = self.covariates - self._average @ self.covariates
        left, values, right = np.linalg.svd(centred * self.train[:, None], full_matrices=False)
        kept = values > COLLINEAR  # A fold may hold out every sample of some level.
        return centred, (right[kept].T / values[kept]) @ left[:, kept].T

    def forward(self, coef: np.ndarray) -> np.ndarray:
        """A coef."""
        return self.centre(self.flat @ coef.astype(self.X.dtype).ravel()) / self.scale

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        """Aᵀ values, over the training samples."""
        weights = (self.centre(values) * self.train).astype(self.X.dtype)
        product = weights @ self.flat - weights.sum(dtype=np.float64) * self.mean
        return product.reshape(self.shape) / self.scale

    def columns(self, index: np.ndarray | slice) -> np.ndarray:
        """Some columns of A."""
        columns = self.centre(self.flat[:, index].astype(np.float64, order="C", copy=False))
        return np.divide(columns, self.scale, out=columns)

    def gram(
        self, rows: np.ndarray | slice = slice(None), gains: np.ndarray | None = None
    ) -> np.ndarray:
        """The inner products among some rows of A times `gains`, centred on their own mean."""
        count, size = len(self.y[rows]), self.flat.shape[1]
        # Single precision is twice as fast, but loses the small eigenvalues that small data need.
        dtype = self.X.dtype if count * size > SMALL_DESIGN // 2 else np.float64
        gram = np.zeros((count, count))
        for start in range(0, size, GRAM_COLUMNS):
            block = self.flat[rows, start : start + GRAM_COLUMNS].astype(dtype)
            block -= block.mean(axis=0)
            block /= float(self.scale)
            if gains is not None:
                block *= gains.ravel()[start : start + GRAM_COLUMNS]
            gram += block @ block.T
        return gram

    def compact(self) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """A small matrix on which ℓ2-penalised fits equal A's, and the map of its weights to A's.

        That is A itself if A is tall, and otherwise the triangular L with LLᵀ = AAᵀ, up to a ridge
        at the level of rounding.
        """
        if self.flat.shape[1] <= self.n:
            return self.columns(slice(None)), lambda weights: weights.reshape(self.shape)
        gram = self.centre_kernel(self.gram()) if self.covariates.size else self.gram()
        gram.flat[:: self.n + 1] += max(4 * self.eps, 1e-12) * norm(gram, 1)
        root = np.linalg.cholesky(gram)
        return root, lambda weights: self.adjoint(solve_triangular(root.T, weights))


def _moments(flat: np.ndarray, probe: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The mean row, the entries' deviation from it, and each row's projection, in one read."""
    # Sums about the first sample do not cancel, and are exactly zero if all samples agree.
    shift, length, projections = np.zeros_like(flat[0]), 0.0, []
    step = max(CHUNK_ENTRIES // flat.shape[1], 1)
    buffer = np.empty_like(flat[:step])
    with np.errstate(all="ignore"):
        for rows in np.split(flat, range(step, len(flat), step)):
            chunk = np.subtract(rows, flat[0], out=buffer[: len(rows)])
            shift += chunk[0] if step == 1 else np.ones(len(chunk), flat.dtype) @ chunk
            quick = float(np.vdot(chunk, chunk)) ** 0.5
            safe = 1 / SINGLE_RANGE < quick < SINGLE_RANGE
            length = np.hypot(length, quick if safe else norm(chunk.ravel(), check_finite=False))
            projections.append(chunk @ probe)
        mean = shift.astype(np.float64) / len(flat)
        variance = np.float64(length) ** 2 / flat.size - np.mean(mean**2)
    if not np.isfinite(variance):
        assert_all_finite(flat, input_name="X")
        raise InputError("the squares of X overflow; divide X by a constant")
    return flat[0] + mean, float(np.sqrt(max(variance, 0))), np.concatenate(projections)
