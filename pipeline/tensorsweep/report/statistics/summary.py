"""Each cell's runs in a few numbers. A cell is one solver at one grid point."""

import numpy as np
import xarray as xr

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.statistics.intervals import (
    count,
    median_interval,
    quantiles,
    share,
    wilson,
)
from tensorsweep.results.status import FAILED, SCORED, Status


def run_counts(experiment: Experiment) -> xr.Dataset:
    """`runs` were tried, and include the `failed`. Other counts appear if any is above zero."""
    kinds = {"runs": (*SCORED, *FAILED), "failed": FAILED}
    for status in (Status.NOT_CONVERGED, Status.INFEASIBLE, Status.PENDING):
        if experiment.has_status(status).any():
            kinds[status.value] = (status,)
    return xr.Dataset(
        {
            name: (experiment.dims, experiment.has_status(*statuses).sum(-1))
            for name, statuses in kinds.items()
        }
    )


def summarise(experiment: Experiment, metric: str) -> xr.Dataset:
    """The `median`, its interval (`low`, `high`), and the quartiles (`q25`, `q75`).

    They are infinite where they fall on a failed run. A single run has no quartiles, and an
    interval only if the metric is a proportion of known trials.
    """
    if (key := ("summary", metric)) not in experiment.cache:
        values = experiment.sign(metric) * experiment.loss(metric)
        median, low, high = median_interval(values)
        single = count(values) == 1
        q25, q75 = (np.where(single, np.nan, q) for q in quantiles(values, 0.25, 0.75))
        if (trials := experiment.metrics[metric].trials) in experiment.data:
            binomial = wilson(median, np.fmax.reduce(experiment.data[trials].values, axis=-1))
            low, high = np.where(single, binomial, (low, high))
        columns = {"median": median, "low": low, "high": high, "q25": q25, "q75": q75}
        experiment.cache[key] = xr.Dataset({k: (experiment.dims, v) for k, v in columns.items()})
    return experiment.cache[key]


def median_loss(experiment: Experiment, metric: str) -> np.ndarray:
    return experiment.sign(metric) * summarise(experiment, metric)["median"].values


def standings(experiment: Experiment) -> np.ndarray:
    """The solvers, best first, by their mean place at the grid points on the headline metric."""
    if not experiment.ranked:
        return np.arange(len(experiment.solvers))
    loss = median_loss(experiment, experiment.ranked[0]).reshape(len(experiment.solvers), -1)
    return loss.argsort(0, kind="stable").argsort(0).mean(1).argsort(kind="stable")


def success_rates(experiment: Experiment) -> xr.Dataset:
    outcomes = experiment.data["success"].values
    return rates(experiment.dims, (outcomes == 1).sum(-1), count(outcomes))


def rates(dims: tuple[str, ...], successes: np.ndarray, runs: np.ndarray) -> xr.Dataset:
    rate = share(successes, runs)
    low, high = wilson(rate, runs)
    columns = {
        "rate": rate,
        "rate_low": low,
        "rate_high": high,
        "successes": successes,
        "runs": runs,
    }
    return xr.Dataset({name: (dims, values) for name, values in columns.items()})
