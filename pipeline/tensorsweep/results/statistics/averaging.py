"""Average over images or datasets, which then take the place of replicates as the evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from tensorsweep.errors import InputError
from tensorsweep.results.grid import RUN_COUNT, ResultGrid
from tensorsweep.results.statistics.intervals import mean
from tensorsweep.results.statistics.summary import run_counts
from tensorsweep.wording import listed


def averaged(runs: ResultGrid, dims: Sequence[str] | None = None) -> ResultGrid:
    """The grid without `dims`, by default those of `average_over`; itself if there are none.

    One axis gives the units: the first that is not numeric, or else the first. Each unit is the
    mean of its replicates and of the other averaged axes, since those share its data.
    """
    wanted = list(dict.fromkeys(runs.meta.average_over if dims is None else dims))
    for dim in wanted:
        if dim not in (known := runs.grid | runs.fixed):
            raise InputError(f"there is no axis {dim!r} to average over; use {listed(known)}")
    axes = {dim: runs.grid[dim] for dim in wanted if dim in runs.grid}
    if not axes:
        return runs
    axes = dict(sorted(axes.items(), key=lambda item: item[1].numbers is not None))
    unit, *others = (runs.dims.index(dim) for dim in axes)
    kept = [dim for dim in runs.dims if dim not in axes]
    variables = {}
    for metric in runs.metrics:
        for prefix in ("", "previous_"):
            if prefix + metric in runs.data:
                with np.errstate(invalid="ignore", over="ignore"):
                    means = mean(runs.loss(metric, False, prefix)).mean(
                        tuple(others), keepdims=True
                    )
                units = np.moveaxis(means[..., None], unit, -1).squeeze(
                    (*(other - (other > unit) for other in others), -2)
                )
                variables[prefix + metric] = ((*kept, "replicate"), runs.sign(metric) * units)
    for name, counts in run_counts(runs).items():
        variables[RUN_COUNT.format(name)] = (tuple(kept), counts.sum(list(axes)).values)
    grid = {dim: axis for dim, axis in runs.grid.items() if dim not in axes}
    return replace(runs, data=xr.Dataset(variables), grid=grid, averaged=axes, cache={})


def mean_ranks(experiment: ResultGrid, metric: str) -> np.ndarray:
    """(solver, *grid): the mean rank, 1 being best, over the units that every solver has.

    Ties share their ranks, as in Demšar, "Statistical comparisons of classifiers".
    """
    loss = experiment.loss(metric)
    present = ~np.isnan(loss).all(-1, keepdims=True)
    ranks = np.array([(loss < own).sum(0) + ((loss == own).sum(0) + 1) / 2 for own in loss])
    complete = ~(np.isnan(loss) & present).any(0)
    return mean(np.where(present & complete, ranks, np.nan))
