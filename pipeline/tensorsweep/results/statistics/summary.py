"""Each cell's runs in a few numbers. A cell is one solver at one grid point."""

import numpy as np
import pandas as pd
import xarray as xr

from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.intervals import (
    count,
    median_interval,
    quantiles,
    share,
    wilson,
)
from tensorsweep.results.status import FAILED, SCORED, Status

MAX_SOLVERS = 16
"""In a figure: a longer legend would be taller than the plot."""


def run_counts(experiment: ResultGrid) -> xr.Dataset:
    """`runs` were tried, and include the `failed`. Other counts appear if any is above zero."""
    kinds = {"runs": (*SCORED, *FAILED), "failed": FAILED}
    for status in (Status.NOT_CONVERGED, Status.INFEASIBLE, Status.PENDING):
        if experiment.has_status(status).any():
            kinds[status.value] = (status,)
    counts = {name: experiment.has_status(*statuses).sum(-1) for name, statuses in kinds.items()}
    return _dataset(experiment.dims, counts)


def summarise(experiment: ResultGrid, metric: str) -> xr.Dataset:
    """The `median`, its interval (`low`, `high`), and the quartiles (`q25`, `q75`).

    They are infinite where they fall on a failed run. A single run has no quartiles, and an
    interval only if the metric is a proportion of known trials. If the metric leaves out some
    scored runs of a cell, `unmeasured` counts them.
    """
    if (key := ("summary", metric)) not in experiment.cache:
        values = experiment.sign(metric) * experiment.loss(metric)
        median, low, high = median_interval(values)
        single = count(values) == 1
        q25, q75 = (np.where(single, np.nan, q) for q in quantiles(values, 0.25, 0.75))
        if (trials := experiment.metrics[metric].trials) in experiment.data:
            sizes = np.where(np.isnan(values), np.nan, experiment.data[trials].values)
            binomial = wilson(median, np.fmax.reduce(sizes, axis=-1))
            low, high = np.where(single, binomial, (low, high))
        columns = {"median": median, "low": low, "high": high, "q25": q25, "q75": q75}
        if ((left_out := experiment.unmeasured(metric).sum(-1)) * count(values)).any():
            columns["unmeasured"] = left_out
        experiment.cache[key] = _dataset(experiment.dims, columns)
    return experiment.cache[key]


def median_loss(experiment: ResultGrid, metric: str) -> np.ndarray:
    return experiment.sign(metric) * summarise(experiment, metric)["median"].values


def rank_solvers(experiment: ResultGrid) -> np.ndarray:
    """The solvers, best first, by their mean rank at the grid points where they have a value."""
    if not experiment.ranked:
        return np.arange(len(experiment.solvers))
    loss = median_loss(experiment, experiment.ranked[0]).reshape(len(experiment.solvers), -1)
    ranks = pd.DataFrame(loss.T).rank(axis=1, method="first")
    # Centred, so that a point with fewer solvers does not favour those that it has.
    return ranks.sub(ranks.mean(axis=1), axis=0).mean().to_numpy().argsort(kind="stable")


def leading_solvers(experiment: ResultGrid) -> ResultGrid:
    """The part with the solvers that figures show; itself if they show all."""
    if len(experiment.solvers) <= MAX_SOLVERS:
        return experiment
    return experiment.select({"solver": np.sort(rank_solvers(experiment)[:MAX_SOLVERS])})


def success_rates(experiment: ResultGrid) -> xr.Dataset:
    outcomes = experiment.data["success"].values
    return rates(experiment.dims, (outcomes == 1).sum(-1), count(outcomes))


def rates(dims: tuple[str, ...], successes: np.ndarray, runs: np.ndarray) -> xr.Dataset:
    rate = share(successes, runs)
    low, high = wilson(rate, runs)
    estimate = {"rate": rate, "rate_low": low, "rate_high": high}
    return _dataset(dims, estimate | {"successes": successes, "runs": runs})


def _dataset(dims: tuple[str, ...], columns: dict[str, np.ndarray]) -> xr.Dataset:
    return xr.Dataset({name: (dims, values) for name, values in columns.items()})
