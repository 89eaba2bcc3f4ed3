"""Quantiles and 95% intervals along the last axis. NaN is no observation; infinity is one."""

import numpy as np
from scipy.special import bdtr, bdtrc, ndtr, ndtri, stdtrit

Z = float(ndtri(0.975))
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
    """The median, and the ends of its bootstrap percentile interval; NaN for one observation.

    A resampled median is one of the observations, with binomial probabilities, so the interval
    is computed exactly and nothing is drawn. It is widened to the sign test's where that is
    wider, which guarantees its coverage from `MIN_REPLICATES` observations on.
    """
    ordered, counts = np.sort(values, -1), count(values)
    sizes, inverse = np.unique(counts, return_inverse=True)
    trim = np.array([_trimmed(int(size)) for size in sizes])[inverse].reshape(counts.shape)
    low, high = _pick(ordered, trim), _pick(ordered, np.maximum(counts - 1 - trim, 0))
    (median,) = quantiles(ordered, 0.5)
    return median, np.where(counts > 1, low, np.nan), np.where(counts > 1, high, np.nan)


def mean_interval(values: np.ndarray, resamples: int = 4000) -> tuple[float, float, float]:
    """The mean of one row, and a bootstrap percentile interval expanded for small samples."""
    values = values[~np.isnan(values)]
    n = len(values)
    mean = float((values / n).sum())
    if n < 2 or not np.isfinite(mean):
        return mean, np.nan, np.nan
    rng = np.random.default_rng(0)
    means = [rng.choice(values / n, n).sum() for _ in range(resamples)]
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    low, high = np.quantile(means, [tail, 1 - tail])
    return mean, float(low), float(high)


def wilson(rate: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval for a proportion."""
    with np.errstate(divide="ignore", invalid="ignore"):
        pull = Z**2 / np.asarray(trials, float)
        centre = (rate + pull / 2) / (1 + pull)
        half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return np.where(rate == 0, 0, centre - half), np.where(rate == 1, 1, centre + half)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where `whole` is 0."""
    return np.where(whole > 0, part / np.maximum(whole, 1), np.nan)


def _trimmed(n: int) -> int:
    """How many of n ordered observations lie below the median's interval."""
    if n < MIN_REPLICATES:
        return 0
    j = np.arange(1, n // 2 + 1)
    bootstrap = (bdtrc((n - 1) // 2, n, j / n) < 0.025).sum()
    sign_test = (bdtr(j, n, 0.5) <= 0.025).sum()
    return int(min(bootstrap, sign_test))


def _pick(ordered: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.take_along_axis(ordered, np.asarray(index, int)[..., None], -1)[..., 0]
