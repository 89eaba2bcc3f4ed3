"""Where along an axis does the success rate reach 50% and 90%?

The axis is mapped to u in [0, 1], and the chance of success is modelled as

    p(u) = (1 − lapse) · F((u − middle) / width).

F is the logistic curve or one of the two Gumbel curves, since real transitions are often skewed.
A negative width is a rate that falls along the axis, as with noise. The lapse is a share of runs
that fail anywhere, without which one unlucky run far above the threshold would move it. The
posterior is computed exactly on a lattice of such curves, so nothing here is random.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

RATES = (0.5, 0.9)
FIRST_ROUND = 5
LEVELS = 97
"""How many values of the axis a search can choose from."""
_WORTH = np.array([1.0, 1.5])
"""The 90% point is the harder one to pin down."""
_SAMPLE = 500
_MIN_ODDS = 3
"""How much likelier the outcomes must be under some curve than under a constant rate."""
_LAPSES = {0.0: 0.8, 0.03: 0.17, 0.2: 0.03}
_Z = np.linspace(-30, 30, 6001)
_SHAPES = np.stack(
    [
        1 / (1 + np.exp(-_Z)),
        np.exp(-np.log(2) * np.exp(-0.7 * _Z)),
        -np.expm1(-np.log(2) * np.exp(0.7 * _Z)),
    ]
)
"""Each F, tabulated on `_Z`, with F(0) = 1/2 and about the same slope there."""


@dataclass(frozen=True)
class Estimate:
    status: str
    points: tuple[tuple[float, float, float], ...]
    """For each of `RATES`: the point and its 95% interval, in u; NaN beyond the range."""


@cache
def _curves() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The middle, width, lapse and log prior of the curves of each shape."""
    widths = np.geomspace(0.002, 0.3, 20)
    middles = np.linspace(-0.25, 1.25, 301)
    axes = np.meshgrid(middles, np.r_[widths, -widths], list(_LAPSES))
    middle, width, lapse = (axis.ravel() for axis in axes)
    return middle, width, lapse, np.log([_LAPSES[value] for value in lapse], dtype=np.float32)


@cache
def _crossings(rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The places where curves reach `rate`, in order, and which of them each curve has."""
    middle, width, lapse, _ = _curves()
    z = np.stack([np.interp(rate / (1 - lapse), shape, _Z) for shape in _SHAPES])
    where = np.where(rate < 1 - lapse, middle + width * z, np.sign(width) * np.inf)
    return np.unique(where.clip(-0.1, 1.1).round(3).ravel(), return_inverse=True)


def _chances(levels: np.ndarray | float, curves: np.ndarray) -> np.ndarray:
    """The chance of success at `levels` under `curves`, which number the shapes' in turn."""
    shape, curve = np.divmod(curves, len(_curves()[0]))
    middle, width, lapse, _ = (column[curve] for column in _curves())
    z = ((levels - middle) / width).clip(_Z[0], _Z[-1])
    return (1 - lapse) * _SHAPES[shape, np.rint((z - _Z[0]) / (_Z[1] - _Z[0])).astype(int)]


@lru_cache(maxsize=100)
def _log_chances(level: float) -> np.ndarray:
    """The log probabilities of failure and of success at one level: (2, shapes, curves)."""
    chance = _chances(level, np.arange(len(_SHAPES) * len(_curves()[0])).reshape(len(_SHAPES), -1))
    return np.log(np.maximum([1 - chance, chance], 1e-12)).astype(np.float32)


def _log_likelihood(levels: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    total = np.zeros((len(_SHAPES), len(_curves()[0])), np.float32)
    runs, counts = np.unique(np.column_stack([levels, outcomes]), axis=0, return_counts=True)
    for (level, outcome), count in zip(runs.tolist(), counts.tolist(), strict=True):
        total += count * _log_chances(level)[int(outcome)]
    return total


def _posterior(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The curves that matter, and their weights."""
    log_posterior = (log_likelihood + _curves()[3]).ravel()
    curves = np.flatnonzero(log_posterior > log_posterior.max() - 16)
    return curves, np.exp(log_posterior[curves].astype(float) - log_posterior.max())


def _quantiles(
    posterior: tuple[np.ndarray, np.ndarray], rate: float, shares: np.ndarray
) -> np.ndarray:
    (places, place_of), (curves, weights) = _crossings(rate), posterior
    mass = np.cumsum(np.bincount(place_of[curves], weights))
    return places[np.searchsorted(mass, shares * mass[-1])]


def next_round(levels: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Where to place the next few runs, given the successes (1) and failures (0) so far.

    Each goes where it is expected to shrink the variances of the two thresholds by the largest
    share, in a linear approximation that allows for the runs already placed in this round.
    """
    if len(levels) == 0:
        return np.linspace(0, 1, FIRST_ROUND)
    curves, weights = _posterior(_log_likelihood(levels, outcomes))
    mass = np.cumsum(weights)
    sample = curves[np.searchsorted(mass, (np.arange(_SAMPLE) + 0.5) / _SAMPLE * mass[-1])]
    candidates = np.linspace(0, 1, LEVELS)
    chances = _chances(candidates[:, None], sample)
    targets = [places[place_of[sample]] for places, place_of in map(_crossings, RATES)]
    covariance = np.cov(np.vstack([*targets, chances]))
    noise, count = np.mean(chances * (1 - chances), axis=1) + 1e-6, len(RATES)
    chosen = []
    for _ in range(max(2, len(levels) // 6)):
        variances = covariance.diagonal()
        totals = variances[count:] + noise
        gains = _WORTH / (variances[:count] + 1e-9) @ covariance[:count, count:] ** 2 / totals
        best = int(np.argmax(gains.round(7)))  # rounded, so that no machine breaks a tie otherwise
        column = covariance[count + best]
        covariance = covariance - np.outer(column, column) / totals[best]
        chosen.append(best)
    return candidates[chosen]


def estimate(levels: np.ndarray, outcomes: np.ndarray, replicates: np.ndarray) -> Estimate:
    """The thresholds from runs at `levels`. Runs of one replicate need not be independent."""
    from scipy.special import betaln, logsumexp  # only aggregation comes this far

    unknown = ((np.nan, np.nan, np.nan),) * len(RATES)
    if outcomes.all() or not outcomes.any():
        return Estimate("always met" if outcomes.any() else "never met", unknown)
    log_likelihood = _log_likelihood(levels, outcomes)
    # On a grid, a replicate's truth and draws are shared along the axis, so its runs fail together
    # and say less than independent ones. Discount them by the clustered variance of the residuals.
    residuals = outcomes - _chances(levels, np.array([np.argmax(log_likelihood)]))
    clustered = np.square(np.bincount(replicates, residuals)).sum()
    discount = max(1.0, clustered / (residuals @ residuals + 1e-12))
    log_likelihood /= discount
    wins, losses = outcomes.sum() / discount, (len(outcomes) - outcomes.sum()) / discount
    prior = np.broadcast_to(_curves()[3], log_likelihood.shape)
    evidence = logsumexp(log_likelihood + prior) - logsumexp(prior)
    constant = betaln(wins + 1, losses + 1)
    if evidence < constant + np.log(_MIN_ODDS):
        return Estimate("no trend", unknown)
    posterior = _posterior(log_likelihood)
    points = np.array(
        [_quantiles(posterior, rate, np.array([0.5, 0.025, 0.975])) for rate in RATES]
    )
    points[(points < 0) | (points > 1)] = np.nan
    return Estimate("unresolved" if np.isnan(points[0, 0]) else "found", tuple(map(tuple, points)))
