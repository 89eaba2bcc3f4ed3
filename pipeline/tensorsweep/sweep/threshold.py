"""Where along an axis does the success rate reach 50% and 90%?

The axis is mapped to u in [0, 1], and the chance of success is modelled as

    p(u) = (1 − lapse) · sigmoid((u − middle) / width).

A negative width is a rate that falls along the axis, as with noise. The lapse is a share of runs
that fail anywhere, without which one unlucky run far above the threshold would move it. The
posterior is computed exactly on a lattice of such curves, so nothing here is random.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

RATES = (0.5, 0.9)
FIRST_ROUND = 8
_AIMS = (0.9, 0.2, 0.9, 0.65)
"""The success rates at which runs are placed in turn. The low one pins the slope down."""
_LAPSES = {0.0: 0.7, 0.03: 0.25, 0.2: 0.05}


@dataclass(frozen=True)
class Estimate:
    status: str
    points: tuple[tuple[float, float, float], ...]
    """For each of `RATES`: the point and its 95% interval, in u; NaN beyond the range."""


@cache
def _curves() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The middle, width, lapse and log prior of every curve."""
    widths = np.geomspace(0.002, 0.3, 18)
    axes = np.meshgrid(np.linspace(-0.25, 1.25, 361), np.r_[widths, -widths], list(_LAPSES))
    middle, width, lapse = (axis.ravel() for axis in axes)
    return middle, width, lapse, np.log([_LAPSES[value] for value in lapse])


@cache
def _crossings(rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each curve reaches `rate`, in order, and that order."""
    middle, width, lapse, _ = _curves()
    with np.errstate(invalid="ignore"):
        logit = np.log(rate / (1 - lapse - rate))
    where = middle + width * np.where(np.isnan(logit), np.inf, logit)
    order = np.argsort(where, kind="stable")
    return where[order], order


@lru_cache(maxsize=256)
def _log_chances(level: float) -> np.ndarray:
    """The log probabilities of failure and of success at one level, for every curve."""
    middle, width, lapse, _ = _curves()
    z = (level - middle) / width
    win, loss = -np.logaddexp(0, -z), -np.logaddexp(0, z)
    with np.errstate(divide="ignore"):
        return np.stack(
            [np.logaddexp(np.log(lapse), loss + np.log1p(-lapse)), win + np.log1p(-lapse)]
        )


def _log_likelihood(levels: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    total = np.zeros(len(_curves()[0]))
    for level in np.unique(levels):
        here = outcomes[levels == level]
        total += np.array([len(here) - here.sum(), here.sum()], float) @ _log_chances(float(level))
    return total


def _quantiles(log_likelihood: np.ndarray, rate: float, shares: list[float]) -> np.ndarray:
    log_posterior = log_likelihood + _curves()[3]
    where, order = _crossings(rate)
    mass = np.cumsum(np.exp(np.maximum(log_posterior - log_posterior.max(), -60))[order])
    return where[np.searchsorted(mass, np.multiply(shares, mass[-1]))]


def next_round(levels: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Where to place the next few runs, given the successes (1) and failures (0) so far."""
    if len(levels) == 0:
        return np.linspace(0, 1, FIRST_ROUND)
    log_likelihood = _log_likelihood(levels, outcomes)
    count = max(len(_AIMS), len(levels) // 6)
    # Each run takes another quantile, so a round spreads out as far as the doubt reaches.
    shares = 0.15 + 0.7 * (np.arange(len(levels), len(levels) + count) * 0.618034 % 1)
    places = np.empty(count)
    for turn, aim in enumerate(_AIMS):
        places[turn :: len(_AIMS)] = _quantiles(
            log_likelihood, aim, list(shares[turn :: len(_AIMS)])
        )
    return places.clip(0, 1)


def estimate(levels: np.ndarray, outcomes: np.ndarray, replicates: np.ndarray) -> Estimate:
    """The thresholds from runs at `levels`. Runs of one replicate need not be independent."""
    unknown = ((np.nan,) * 3,) * len(RATES)
    if outcomes.all() or not outcomes.any():
        return Estimate("always met" if outcomes.any() else "never met", unknown)
    log_likelihood = _log_likelihood(levels, outcomes)
    # On a grid, a replicate's truth and draws are shared along the axis, so its runs fail together
    # and say less than independent ones. Discount them by the clustered variance of the residuals.
    best = int(np.argmax(log_likelihood))
    middle, width, lapse, _ = (column[best] for column in _curves())
    residuals = outcomes - (1 - lapse) * np.exp(-np.logaddexp(0, (middle - levels) / width))
    clustered = np.square(np.bincount(replicates, residuals)).sum()
    log_likelihood /= max(1.0, clustered / max(np.square(residuals).sum(), 1e-12))
    points = np.array([_quantiles(log_likelihood, rate, [0.5, 0.025, 0.975]) for rate in RATES])
    points[(points < 0) | (points > 1)] = np.nan
    return Estimate("unresolved" if np.isnan(points[0, 0]) else "found", tuple(map(tuple, points)))
