"""Convergence curves and pictures, from the first replicate's kept estimates."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import xarray as xr

from tensorsweep.problems.registry import resolve
from tensorsweep.results.axis import evenly_spaced
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.pictures import PictureSeries, to_dataset
from tensorsweep.results.statistics.summary import leading_solvers
from tensorsweep.results.store import TRACE_DIMS
from tensorsweep.results.text import in_sentence, number
from tensorsweep.sweep.aggregation.pictures import PictureCollector, Position

MAX_POINTS = 24
MAX_SCORE_LABEL = 16
"""In letters: about what fits above a panel."""
MAX_BYTES_READ = 300e6
"""From the ledger, to bound the time that this takes."""
PAGE_BYTES, LARGE_GRID_PAGE_BYTES, LARGE_GRID_CELLS = 5e6, 1.5e6, 2000
"""The pictures' share of a 10 MB page. The charts of a large grid need most of it."""
TRACE_STEPS = 80
"""About one for every three points of a figure's width."""
LOG_AXIS_RATIO, LOG_AXIS_ITERATIONS = 15, 60
"""A curve that is longer than both, the first times the shortest, would crowd a linear axis."""


def convergence(whole: ResultGrid) -> xr.Dataset | None:
    experiment = leading_solvers(whole).thinned(MAX_POINTS)
    traces, histories = {}, {}
    for point, estimates in _kept_estimates(experiment):
        for solver, arrays in estimates.items():
            if np.size(arrays.get("trace", ())) > 1:
                traces[point, solver] = np.ravel(arrays["trace"])
                if np.shape(arrays.get("history", ()))[1:] == (2,):
                    histories[point, solver] = arrays["history"]
    if not traces:
        return None
    points = list(dict.fromkeys(point for point, _ in traces))
    solvers = sorted({solver for _, solver in traces})
    lengths = list(map(len, traces.values()))
    steps = min(max(lengths), TRACE_STEPS)
    log_x = max(lengths) > max(LOG_AXIS_RATIO * min(lengths), LOG_AXIS_ITERATIONS)
    iteration, loss = np.full((2, len(points), len(solvers), steps), np.nan)
    for (point, solver), trace in traces.items():
        kept = evenly_spaced(len(trace), steps)
        if log_x and len(trace) > steps:
            kept = np.unique(np.geomspace(1, len(trace), steps).round().astype(int)) - 1
        cell = (points.index(point), solvers.index(solver), slice(len(kept)))
        iteration[cell], loss[cell] = kept + 1, trace[kept]
    columns = {"iteration": iteration, "loss": loss}
    if histories:
        seconds, timed_loss = np.full((2, *loss.shape), np.nan)
        columns |= {"seconds": seconds, "timed_loss": timed_loss}
        for (point, solver), history in histories.items():
            kept = evenly_spaced(len(history), steps)
            cell = (points.index(point), solvers.index(solver), slice(len(kept)))
            seconds[cell], timed_loss[cell] = history[kept].T
    keys = experiment.solvers.take(solvers).keys
    return xr.Dataset(
        {name: (TRACE_DIMS, values) for name, values in columns.items()},
        attrs={"points": _in_whole(whole, experiment, points), "solvers": keys, "log_x": log_x},
    )


def pictures(whole: ResultGrid, function: object) -> xr.Dataset | None:
    experiment = leading_solvers(whole).thinned(MAX_POINTS)
    is_large = whole.points * len(experiment.solvers) > LARGE_GRID_CELLS
    collector = PictureCollector(LARGE_GRID_PAGE_BYTES if is_large else PAGE_BYTES)
    for point, estimates in _kept_estimates(experiment):
        named = {experiment.solvers.names[i]: arrays for i, arrays in estimates.items()}
        collector.add(point, list(resolve(function)(named)), _scores(experiment, point))
        if collector.is_full:
            break
    series = []
    for title, frames in collector.frames.items():
        panels, points = list(chain(*frames.values())), _in_whole(whole, experiment, [*frames])
        series.append(PictureSeries(str(title), points, collector.totals[title], panels))
    return to_dataset(series) if series else None


def _kept_estimates(
    experiment: ResultGrid,
) -> Iterator[tuple[Position, dict[int, dict[str, np.ndarray]]]]:
    """Each solver's arrays: at the grid's middle, then at the other points, farthest first."""
    middle = np.array([axis.middle for axis in experiment.grid.values()])
    points = np.ndindex(*map(len, experiment.grid.values()))
    size = 0
    for point in sorted(points, key=lambda p: -np.abs(p - middle).sum() or -np.inf):
        estimates = {}
        for solver in range(len(experiment.solvers)):
            if arrays := experiment.results.estimate(**experiment.labels_at((solver, *point))):
                estimates[solver] = arrays
                size += sum(array.nbytes for array in arrays.values())
        if estimates:
            yield point, estimates
        if size > MAX_BYTES_READ:
            return


def _in_whole(whole: ResultGrid, part: ResultGrid, points: list[Position]) -> list[list[int]]:
    labels = [part.labels_at((0, *point)) for point in points]
    return [[axis.keys.index(at[dim]) for dim, axis in whole.grid.items()] for at in labels]


def _scores(experiment: ResultGrid, point: Position) -> dict[str, str]:
    """The headline of each solver's pictured run, or else the first metric that it has."""
    scores: dict[str, str] = {}
    for metric in experiment.ranked:
        values = [runs[point][0] for runs in experiment.data[metric].values]
        label = in_sentence(experiment.metrics[metric].label)
        label = label if 0 < len(label) <= MAX_SCORE_LABEL else metric
        for name, value in zip(experiment.solvers.names, values, strict=True):
            if not np.isnan(value):
                scores.setdefault(name, f"{label} {number(value)}")
    return scores
