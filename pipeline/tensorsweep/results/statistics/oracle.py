"""The best of a solver's swept settings. Chosen by the reported metric, it is optimistic."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.summary import centre_loss, run_counts, summarise


@dataclass(frozen=True)
class Oracle:
    """Every array has the dimension `solver` and the axes that set the data."""

    summary: xr.Dataset
    """The best cell's summary and run counts."""
    choice: dict[str, np.ndarray]
    """Solver axis → the best position on it; -1 where there is no choice or no score."""
    at_edge: dict[str, np.ndarray]
    """Solver axis → whether the best is at an end, and strictly better than its neighbour."""


def best_settings(experiment: ResultGrid, metric: str) -> Oracle:
    swept = experiment.solver_axes
    loss = xr.DataArray(centre_loss(experiment, metric), dims=experiment.dims)
    loss = loss.transpose(..., *swept)
    kept, shape = loss.dims[: -len(swept)], loss.shape[-len(swept) :]
    flat = loss.values.reshape(*loss.shape[: len(kept)], -1).argsort(-1, kind="stable")[..., 0]
    best = {
        dim: xr.DataArray(index, dims=kept)
        for dim, index in zip(swept, np.unravel_index(flat, shape), strict=True)
    }
    least = loss.isel(best)
    choice, at_edge = {}, {}
    for dim, index in best.items():
        axis = experiment.grid[dim]
        varies = [experiment.varies(solver, dim) for solver in range(len(experiment.solvers))]
        chosen = (least < np.inf) & xr.DataArray(varies, dims="solver")
        inward = xr.where(index == 0, 1, index - 1)
        at_end = (index == 0) | (index == len(axis) - 1)
        improving = least < loss.isel(best | {dim: inward})
        choice[dim] = index.where(chosen, -1).values
        at_edge[dim] = (chosen & at_end & improving).values & (
            axis.numbers is not None and len(axis) > 2
        )
    summary = summarise(experiment, metric).assign(run_counts(experiment).variables)
    return Oracle(summary.isel(best).transpose(*kept), choice, at_edge)
