"""Intervals for the coefficients of a linear model, and for a regressor's predictions."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit
from sklearn.utils.validation import check_is_fitted

from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.supervised.covariates import coded, loadings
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


@dataclass
class PredictionError:
    """How far new responses fall from their predictions.

    The width of an interval is a quantile of the held-out residuals (conformal prediction), so it
    rests neither on the prior nor on Gaussian noise. The part of the error that is uncertainty
    about B grows with a sample's distance from the training mean.
    """

    scores: np.ndarray
    """The held-out residuals' sizes, each over its sample's relative deviation, in order."""
    leverage: float
    centres: np.ndarray
    """The mean sample, flat, and then its slope on each column of the covariates' basis."""
    scales: np.ndarray
    """Each entry's weight in a distance: its coefficient's error, so that the usual one is 1."""
    covariate_mean: np.ndarray
    covariate_whitener: np.ndarray

    def half_width(self, flat: np.ndarray, covariates: np.ndarray, level: float) -> np.ndarray:
        """For flat samples and their coded covariates."""
        count = len(self.scores)
        place = ceil((count + 1) * positive("level", level, below=1))
        quantile = self.scores[min(place, count) - 1] if count else np.inf
        if place > count > 0:  # Too few residuals reach this level, so Student's tail takes over.
            tail = stdtrit(max(count - 1, 1), (1 + level) / 2)
            quantile = max(quantile, tail * np.sqrt(np.mean(self.scores**2)))
        basis = (covariates - self.covariate_mean) @ self.covariate_whitener
        weights = np.column_stack([np.ones(len(basis)), basis])
        distances = _distances(flat, weights, self.centres, self.scales)
        return quantile * np.sqrt(1 + self.leverage * (distances - 1) + (basis**2).sum(axis=1))


class IntervalRegressor(CoefIntervals, LinearRegressor):
    """A regressor with `prediction_error_` as well."""

    def predict_interval(
        self, X: Any, level: float = 0.95, covariates: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), between which a new sample's y falls with probability `level`."""
        centre = self.predict(X, covariates)
        columns = coded(self.covariates_, covariates, len(centre))
        half = self.prediction_error_.half_width(self._new_data(X), columns, level)
        return centre - half, centre + half

    def _keep_uncertainty(self, design: Design, fit: Fit, X: np.ndarray, basis: np.ndarray) -> None:
        super()._keep_uncertainty(design, fit, X, basis)
        gains, scales = np.ravel(design.gains), np.nan_to_num(self.coef_error_.ravel(), posinf=0.0)
        distances = _distances(
            design.flat, np.ones((design.n, 1)), design.mean[None], scales / gains
        )
        usual = distances.mean() or 1.0
        leverage = min(fit.leverage, MOST_LEVERAGE) * bool(distances.any())
        residuals = design.y_scale * (design.y if fit.held_out is None else fit.held_out)
        scores = np.abs(residuals) / np.sqrt(1 + leverage * (distances / usual - 1))
        coding = self.covariates_
        self.prediction_error_ = PredictionError(
            np.sort(scores[~np.isnan(scores)]),
            leverage,
            np.vstack([design.mean / gains, loadings(basis, X)]).astype(X.dtype),
            scales / np.sqrt(usual),
            np.zeros(0) if coding is None else coding.mean,
            np.zeros((0, 0)) if coding is None else coding.whitener,
        )


def _distances(
    flat: np.ndarray, weights: np.ndarray, centres: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """‖scales · (x_i − weights_i centres)‖² for each sample, a few at a time."""
    step, parts = max(CHUNK_ENTRIES // flat.shape[1], 1), []
    for start in range(0, len(flat), step):
        rows = (flat[start : start + step] - weights[start : start + step] @ centres) * scales
        parts.append(np.einsum("ij,ij->i", rows, rows))
    return np.concatenate(parts)
