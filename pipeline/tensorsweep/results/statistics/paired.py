"""Compare two solvers, or two versions of one, run by run on the same instances."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.intervals import (
    MIN_REPLICATES,
    count,
    median_interval,
    quantiles,
    share,
    wilson,
)
from tensorsweep.results.statistics.summary import median_loss

Columns = dict[str, Any]
"""Arrays, or plain numbers for a pooled comparison."""


@dataclass(frozen=True)
class Losses:
    """Some runs' losses, and those of the metric's logarithm if it is compared by ratio."""

    sign: int
    plain: np.ndarray
    log: np.ndarray | None

    @classmethod
    def of(cls, experiment: ResultGrid, metric: str, prefix: str = "") -> "Losses":
        log = experiment.loss(metric, True, prefix) if experiment.by_ratio(metric) else None
        return cls(experiment.sign(metric), experiment.loss(metric, False, prefix), log)

    def __getitem__(self, index: Any) -> "Losses":
        log = None if self.log is None else self.log[index]
        return Losses(self.sign, self.plain[index], log)


def gap(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The difference of two losses. Two failed runs tie."""
    with np.errstate(invalid="ignore"):
        return np.where(ours == theirs, 0.0, ours - theirs)


def compare(ours: Losses, theirs: Losses, pooled: bool = False) -> Columns:
    """The median `paired_difference` and `paired_ratio`, ours to theirs, and our `win_rate`.

    Each has `_low` and `_high` ends. A tie is half a win. If `pooled`, the arrays are (points,
    replicates) and give one comparison. A replicate shares its truth across points, so it is
    first reduced to its own median and win rate, and the intervals are over whole replicates.
    """

    def centre(gaps: np.ndarray) -> tuple[np.ndarray, ...]:
        return median_interval(ours.sign * (quantiles(gaps.T, 0.5)[0] if pooled else gaps))

    gaps = gap(ours.plain, theirs.plain)
    estimates = {"paired_difference": centre(gaps)}
    if ours.log is not None and theirs.log is not None:
        with np.errstate(over="ignore"):
            estimates["paired_ratio"] = tuple(map(np.exp, centre(gap(ours.log, theirs.log))))
    wins = (1 - np.sign(gaps)) / 2
    if pooled:
        wins = share(np.nansum(wins, 0), count(wins.T))
    trials = count(wins)
    rate = share(np.nansum(wins, -1), trials)
    estimates["win_rate"] = (rate, *wilson(rate, np.where(trials > 1, trials, np.nan)))
    columns: Columns = {}
    for name, (value, low, high) in estimates.items():
        columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
    if pooled:
        columns |= {"pairs": count(gaps.ravel()), "replicates": trials}
        return {name: value.item() for name, value in columns.items()}
    return columns | {"pairs": trials}


def head_to_head(
    experiment: ResultGrid,
    losses: Losses,
    first: int,
    second: int,
    region: np.ndarray | None = None,
) -> Columns:
    """One comparison over a region of the grid, counting no pair of runs twice."""
    region = np.ones(losses.plain.shape[1:-1], bool) if region is None else region
    unused = [
        not (experiment.varies(first, dim) or experiment.varies(second, dim))
        for dim in experiment.grid
    ]
    once = tuple(0 if skip else slice(None) for skip in unused)
    region = np.asarray(region.any(tuple(np.flatnonzero(unused))))
    return compare(losses[first][once][region], losses[second][once][region], pooled=True)


@dataclass(frozen=True)
class Leaders:
    """The two best solvers by median at each grid point."""

    best: np.ndarray
    second: np.ndarray
    contested: np.ndarray
    """At least two solvers have runs, and not all of them failed."""
    won: np.ndarray
    """The best is strictly better than the second."""
    clear: np.ndarray
    """And the interval of its paired difference from every other solver excludes zero."""
    margin: Columns
    """The best compared with the second."""


def leaders(experiment: ResultGrid, metric: str) -> Leaders:
    medians = median_loss(experiment, metric)
    best, second = (np.asarray(place) for place in medians.argsort(0, kind="stable")[:2])
    points = tuple(np.indices(best.shape))
    losses = Losses.of(experiment, metric)
    top, runner_up = medians[best, *points], medians[second, *points]
    gaps = gap(losses.plain[best, *points], losses.plain)
    enough_pairs = count(gaps) >= min(MIN_REPLICATES, experiment.replicates)
    beaten = ((median_interval(gaps)[2] < 0) & enough_pairs) | np.isnan(medians)
    beaten[best, *points] = True
    return Leaders(
        best,
        second,
        contested=np.asarray((top < np.inf) & ~np.isnan(runner_up)),
        won=np.asarray(top < runner_up),
        clear=np.asarray((top < runner_up) & beaten.all(0)),
        margin=compare(losses[best, *points], losses[second, *points]),
    )
