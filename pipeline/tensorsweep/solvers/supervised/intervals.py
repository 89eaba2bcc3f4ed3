"""Intervals for the coefficients of a linear model, and for a regressor's predictions."""

from math import ceil
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit
from sklearn.utils.validation import check_is_fitted

from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.supervised.covariates import loadings, new_basis
from tensorsweep.solvers.supervised.design import CHUNK_ENTRIES, Design
from tensorsweep.solvers.supervised.estimator import Fit, LinearModel
from tensorsweep.solvers.supervised.regressor import LinearRegressor

MOST_LEVERAGE = 0.9
"""Some of the error is always noise, so that no interval closes at the mean sample."""


class CoefIntervals(LinearModel):
    """A model with `coef_error_`, the root of each coefficient's expected squared error."""

    def coef_interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """(low, high) for each coefficient on its own, with no correction for their number."""
        check_is_fitted(self, "coef_error_")
        half = ndtri((1 + positive("level", level, below=1)) / 2) * self.coef_error_
        return self.coef_ - half, self.coef_ + half

    def _keep_uncertainty(self, design: Design, fit: Fit, X: np.ndarray, basis: np.ndarray) -> None:
        if fit.variance is None:  # Either X or y is constant.
            self.coef_error_ = np.full(self.coef_.shape, 0.0 if design.scale else np.inf)
        else:
            error = np.sqrt(np.maximum(fit.variance, 0)).reshape(-1, *design.shape)
            error *= design.gains * design.y_scale / design.scale
            self.coef_error_ = error.reshape(self.coef_.shape)


class IntervalRegressor(CoefIntervals, LinearRegressor):
    """Prediction intervals are conformal: their width is a quantile of the held-out residuals.

    They therefore do not rest on the prior or on Gaussian noise. The part of the error that is
    uncertainty about the coefficients grows with a sample's distance from the training mean, in
    which each entry counts by its coefficient's variance.
    """

    def predict_interval(
        self, X: Any, level: float = 0.95, covariates: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), between which a new sample's y falls with probability `level`."""
        level, centre = positive("level", level, below=1), self.predict(X, covariates)
        scores, basis = self.conformity_, new_basis(self.covariates_, covariates, len(centre))
        place = ceil((len(scores) + 1) * level)
        quantile = scores[min(place, len(scores)) - 1]
        if place > len(scores):  # Too few residuals reach this level, so Student's tail takes over.
            tail = stdtrit(max(len(scores) - 1, 1), (1 + level) / 2)
            quantile = max(quantile, tail * np.sqrt(np.mean(scores**2)))
        weights = np.column_stack([np.ones(len(basis)), basis])
        distances = _distances(self._new_data(X), weights, self.centres_, self._entry_weights())
        half = quantile * np.sqrt(self._variances(distances) + (basis**2).sum(axis=1))
        return centre - half, centre + half

    def _keep_uncertainty(self, design: Design, fit: Fit, X: np.ndarray, basis: np.ndarray) -> None:
        super()._keep_uncertainty(design, fit, X, basis)
        gains = np.ravel(design.gains)
        self.centres_ = np.vstack([design.mean / gains, loadings(basis, X)]).astype(X.dtype)
        ones, weights = np.ones((design.n, 1)), self._entry_weights() / gains
        distances = _distances(design.flat, ones, design.mean[None], weights)
        self.usual_distance_ = float(distances.mean())
        self.leverage_ = min(fit.leverage, MOST_LEVERAGE) if self.usual_distance_ else 0.0
        residuals = design.y_scale * (design.y if fit.held_out is None else fit.held_out)
        scores = np.abs(residuals) / np.sqrt(self._variances(distances))
        self.conformity_ = np.sort(scores[~np.isnan(scores)])

    def _entry_weights(self) -> np.ndarray:
        return np.nan_to_num(self.coef_error_.ravel(), posinf=0.0)

    def _variances(self, distances: np.ndarray) -> np.ndarray:
        """Each sample's error variance, relative to the usual."""
        return 1 - self.leverage_ + self.leverage_ * distances / (self.usual_distance_ or 1.0)


def _distances(
    flat: np.ndarray, weights: np.ndarray, centres: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """‖scales · (x_i − weights_i centres)‖² for each sample, a few at a time."""
    step, parts = max(CHUNK_ENTRIES // flat.shape[1], 1), []
    for start in range(0, len(flat), step):
        rows = (flat[start : start + step] - weights[start : start + step] @ centres) * scales
        parts.append(np.einsum("ij,ij->i", rows, rows))
    return np.concatenate(parts)
