"""Each cell's runs in a few numbers. A cell is one solver at one grid point."""

import numpy as np
import xarray as xr

from tensorsweep.results.grid import RUN_COUNT, ResultGrid
from tensorsweep.results.meta import Statistic
from tensorsweep.results.statistics.evidence import Sampling, interval
from tensorsweep.results.statistics.intervals import (
    Z,
    count,
    mean,
    quantiles,
    share,
    variance,
    wilson,
)
from tensorsweep.results.status import FAILED, SCORED, Status

MAX_SOLVERS = 16
"""In a figure: a longer legend would be taller than the plot."""
_COUNTED = {
    "runs": (*SCORED, *FAILED),
    "failed": FAILED,
    **{s.value: (s,) for s in (Status.NOT_CONVERGED, Status.INFEASIBLE, Status.PENDING)},
}


def run_counts(experiment: ResultGrid) -> xr.Dataset:
    """`runs` were tried, and include the `failed`. Other counts appear if any is above zero."""
    counts = {}
    for name, statuses in _COUNTED.items():
        if not experiment.averaged:
            counts[name] = experiment.has_status(*statuses).sum(-1)
        elif RUN_COUNT.format(name) in experiment.data:
            counts[name] = experiment.data[RUN_COUNT.format(name)].values
    shown = {name: n for name, n in counts.items() if name in ("runs", "failed") or n.any()}
    return _dataset(experiment.dims, shown)


def summarise(
    experiment: ResultGrid, metric: str, statistic: Statistic | None = None
) -> xr.Dataset:
    """The `centre`, its 95% interval (`low`, `high`), and the `least` and `greatest` values.

    A median comes with quartiles (`q25`, `q75`), and a mean with the standard deviation `sd` and
    its Monte Carlo error `mcse`. They are infinite where they fall on a failed run. If the metric
    leaves out some scored runs of a cell, `unmeasured` counts them. A cell has no centre if it
    lacks some of the averaged images or datasets that another solver has.
    """
    statistic = statistic or experiment.statistic(metric)
    if (key := ("summary", metric, statistic)) in experiment.cache:
        return experiment.cache[key]
    sample, sign = experiment.sample(metric), experiment.sign(metric)
    values, runs = sign * sample.values, count(sample.values)
    centre, low, high = _bounded_interval(experiment, metric, statistic)
    columns = {"centre": centre, "low": low, "high": high}
    if statistic == "median":
        spread = dict(zip(("q25", "q75"), quantiles(values, 0.25, 0.75), strict=True))
    else:
        spread = {"sd": np.sqrt(variance(values)), "mcse": np.sqrt(share(variance(values), runs))}
    spread |= {"least": np.fmin.reduce(values, -1), "greatest": np.fmax.reduce(values, -1)}
    columns |= {name: np.where(runs > 1, array, np.nan) for name, array in spread.items()}
    if experiment.averaged:
        lacking = experiment.lacks_units(metric)
        columns = {name: np.where(lacking, np.nan, array) for name, array in columns.items()}
    elif ((left_out := experiment.unmeasured(metric).sum(-1)) * runs).any():
        columns["unmeasured"] = left_out
    experiment.cache[key] = _dataset(experiment.dims, columns)
    return experiment.cache[key]


def _bounded_interval(
    experiment: ResultGrid, metric: str, statistic: Statistic
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sample, info = experiment.sample(metric), experiment.metrics[metric]
    if experiment.sign(metric) < 0:
        sample = sample.negated()
    centre, low, high = interval(sample, statistic)
    if info.trials in experiment.data and not experiment.averaged:
        # A proportion takes Wilson's interval, for as many trials as its variance stands for.
        trials = np.fmax.reduce(experiment.data[info.trials].values, axis=-1)
        drawn = sample.is_from(Sampling.DRAWS)
        with np.errstate(all="ignore"):
            implied = centre * (1 - centre) * (2 * Z / (high - low)) ** 2
            binomial = wilson(centre, np.where(implied > 0, np.minimum(implied, trials), trials))
        is_extreme = (centre == 0) | (centre == 1)
        applies = np.where(drawn, count(sample.values) == 1, ~np.isnan(low) | is_extreme)
        low, high = np.where(applies, binomial, (low, high))
    least, greatest = info.bounds
    least = 0.0 if experiment.by_ratio(metric) else least
    bounds = (-np.inf if least is None else least, np.inf if greatest is None else greatest)
    low, high = (np.where(np.isinf(end), end, np.clip(end, *bounds)) for end in (low, high))
    return centre, low, high


def centre_loss(experiment: ResultGrid, metric: str) -> np.ndarray:
    return experiment.sign(metric) * summarise(experiment, metric)["centre"].values


def rank_solvers(experiment: ResultGrid, metric: str | None = None) -> np.ndarray:
    """The solvers, best first, by their mean rank at the grid points where they have a value."""
    metric = metric or experiment.headline
    if not metric or not experiment.metrics[metric].better:
        return np.arange(len(experiment.solvers))
    loss = centre_loss(experiment, metric).reshape(len(experiment.solvers), -1)
    ranks = np.where(np.isnan(loss), np.nan, loss.argsort(0, kind="stable").argsort(0))
    # Centred, so that a point with fewer solvers does not favour those that it has.
    return mean(ranks - mean(ranks, 0)).argsort(kind="stable")


def leading_solvers(experiment: ResultGrid) -> ResultGrid:
    """The part with the solvers that figures show; itself if they show all."""
    if len(experiment.solvers) <= MAX_SOLVERS:
        return experiment
    return experiment.select({"solver": np.sort(rank_solvers(experiment)[:MAX_SOLVERS])})


def success_rates(experiment: ResultGrid) -> xr.Dataset:
    summary, outcomes = summarise(experiment, "success"), experiment.data["success"].values
    ends = {"rate": "centre", "rate_low": "low", "rate_high": "high"}
    columns = {name: summary[part].values for name, part in ends.items()}
    if experiment.averaged:
        return _dataset(experiment.dims, columns).assign(runs=run_counts(experiment)["runs"])
    counts = {"successes": (outcomes == 1).sum(-1), "runs": count(outcomes)}
    return _dataset(experiment.dims, columns | counts)


def rates(dims: tuple[str, ...], successes: np.ndarray, runs: np.ndarray) -> xr.Dataset:
    rate = share(successes, runs)
    low, high = wilson(rate, runs)
    estimate = {"rate": rate, "rate_low": low, "rate_high": high}
    return _dataset(dims, estimate | {"successes": successes, "runs": runs})


def _dataset(dims: tuple[str, ...], columns: dict[str, np.ndarray]) -> xr.Dataset:
    return xr.Dataset({name: (dims, values) for name, values in columns.items()})
