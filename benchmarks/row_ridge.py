"""Plug-ins for the simulation of conclusions: solvers that are equally good by symmetry."""

from typing import Self

import numpy as np

from tensorsweep.problems.api import Context, Instance, Source
from tensorsweep.problems.splits import Samples, TestSets

COLUMNS, TEST_SAMPLES = 5, 20


class RowRidge:
    """Ridge regression on one row of each sample."""

    def __init__(self, row: int = 0, alpha: float = 1.0) -> None:
        self.row, self.alpha = row, alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.centre_, self.intercept_ = X[:, self.row].mean(0), y.mean()
        A = X[:, self.row] - self.centre_
        self.weights_ = np.linalg.solve(A.T @ A + self.alpha * np.eye(A.shape[1]), A.T @ y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (X[:, self.row] - self.centre_) @ self.weights_ + self.intercept_


class Rows(Source):
    """Fresh training and test samples, whose rows have the coefficients `weights`."""

    weights: tuple[float, ...]
    n_samples: int = 60
    noise: float = 1.0

    def instance(self, context: Context) -> Instance:
        size = TEST_SAMPLES + self.n_samples
        X = context.rng("design").standard_normal((size, len(self.weights), COLUMNS))
        y = X.sum(2) @ self.weights + self.noise * context.rng("noise").standard_normal(size)
        samples, rows = Samples(X, y), np.arange(size)
        return Instance(samples.take(rows[TEST_SAMPLES:]), TestSets(samples, [rows[:TEST_SAMPLES]]))
