"""Power laws through thresholds, along the last axis. NaN marks a threshold that was not found."""

import numpy as np

from tensorsweep.results.statistics.intervals import Z, count, share


def log_slope(
    x: np.ndarray, y: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The least-squares slope of log y on log x, and the ends of its 95% interval.

    The interval is the wider of two: the one that the intervals of y imply if their errors are
    independent, and the one from the scatter about the line. An open interval of y gives none.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        v = np.log(y)
        u = _centred(np.where(np.isnan(v), np.nan, np.log(x)))
        n, squares = count(v), np.nansum(u**2, -1)
        slope = np.nansum(u * _centred(v), -1) / squares
        reach = np.where(np.isnan(v), 0, u * np.log(high / low) / (2 * Z))
        propagated = Z * np.sqrt((reach**2).sum(-1)) / squares
        residuals = np.nansum((_centred(v) - slope[..., None] * u) ** 2, -1)
        scatter = np.where(n > 2, Z * np.sqrt(residuals / (n - 2) / squares), 0)
    half = np.maximum(propagated, scatter)
    return slope, slope - half, slope + half


def fit_constant(y: np.ndarray, curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The c that brings `c * curve` nearest to y in logarithms, and the RMS factor that is left."""
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = np.log(y / curve)
    return np.exp(_mean(excess)), np.exp(np.sqrt(_mean(_centred(excess) ** 2)))


def _mean(values: np.ndarray) -> np.ndarray:
    return share(np.nansum(values, -1), count(values))


def _centred(values: np.ndarray) -> np.ndarray:
    return values - _mean(values)[..., None]
