"""Quantiles and 95% intervals along the last axis. NaN is no observation; infinity is one."""

import numpy as np
from scipy.special import bdtr, ndtri

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))
MIN_REPLICATES = 6
"""With fewer observations, even their whole range covers the median less than 95% of the time."""


def count(values: np.ndarray) -> np.ndarray:
    return np.asarray((~np.isnan(values)).sum(-1))


def quantiles(values: np.ndarray, *levels: float) -> list[np.ndarray]:
    """As numpy's `nanquantile`, but quick on many short rows and defined for infinities."""
    ordered, last = np.sort(values, -1), np.maximum(count(values) - 1, 0)
    found = []
    for level in levels:
        place = level * last
        below, above = _pick(ordered, np.floor(place)), _pick(ordered, np.ceil(place))
        with np.errstate(invalid="ignore"):
            between = (1 - place % 1) * below + (place % 1) * above
        found.append(np.where(below == above, below, between))
    return found


def median_interval(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The median and the sign test's interval, which covers it whatever the distribution.

    There is none for fewer than `MIN_REPLICATES` observations.
    """
    ordered, counts = np.sort(values, -1), count(values)
    sizes, inverse = np.unique(counts, return_inverse=True)
    trim = np.array([_trimmed(int(size)) for size in sizes], int)[inverse].reshape(counts.shape)
    low, high = _pick(ordered, trim), _pick(ordered, np.maximum(counts - 1 - trim, 0))
    (median,) = quantiles(ordered, 0.5)
    enough = counts >= MIN_REPLICATES
    return median, np.where(enough, low, np.nan), np.where(enough, high, np.nan)


def mean(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """As numpy's `nanmean`, but silent on an empty row, and exact on a constant one."""
    with np.errstate(invalid="ignore", over="ignore"):
        average = share(np.nansum(values, axis), (~np.isnan(values)).sum(axis))
    least, greatest = np.fmin.reduce(values, axis), np.fmax.reduce(values, axis)
    return np.where(least == greatest, least, average)


def variance(values: np.ndarray) -> np.ndarray:
    """The unbiased sample variance; NaN for fewer than two observations, or an infinite one."""
    with np.errstate(invalid="ignore", over="ignore"):
        centre = mean(values)
        squares = np.nansum((values - centre[..., None]) ** 2, -1)
    return np.where(
        np.isfinite(centre) & np.isfinite(squares), share(squares, count(values) - 1), np.nan
    )


def sign_test(wins: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """The two-sided p-value of the larger side's `wins` in fair trials."""
    return np.minimum(2 * bdtr(trials - wins, trials, 0.5), 1)


def holm_level(p_values: np.ndarray, weights: np.ndarray) -> float:
    """The greatest p-value over its weight that Holm's procedure calls significant."""
    order = np.argsort(p_values / weights)
    levels = ALPHA / np.cumsum(weights[order][::-1])[::-1]
    failing = np.flatnonzero((p_values / weights)[order] > levels)
    return float(levels[failing[0]]) if len(failing) else ALPHA


def wilson(rate: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval for a proportion."""
    with np.errstate(divide="ignore", invalid="ignore"):
        pull = Z**2 / np.asarray(trials, float)
        centre = (rate + pull / 2) / (1 + pull)
        half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    known = ~np.isnan(half)
    low = np.where(known & (rate == 0), 0, centre - half)
    return low, np.where(known & (rate == 1), 1, centre + half)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where `whole` is 0."""
    return np.where(whole > 0, part / np.maximum(whole, 1), np.nan)


def _trimmed(n: int) -> int:
    """How many of n ordered observations lie below the median's interval."""
    return int((bdtr(np.arange(1, n // 2 + 1), n, 0.5) <= ALPHA / 2).sum())


def _pick(ordered: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.take_along_axis(ordered, np.asarray(index, int)[..., None], -1)[..., 0]
