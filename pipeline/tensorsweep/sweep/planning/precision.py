"""How many replicates each grid point needs for intervals as narrow as `precision` asks.

Replicates come in rounds, for all solvers of a point alike so that they stay paired. A round's size
depends only on the complete rounds before it, so neither the number of workers nor an interruption
can change it.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tensorsweep.results.meta import Metric
from tensorsweep.results.statistics.evidence import (
    Sample,
    effective_runs,
    interval,
    is_binary,
    stacked_parts,
    uncertainty,
)
from tensorsweep.results.statistics.intervals import count
from tensorsweep.results.status import FAILED, SCORED
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.planning.plan import Index, PlannedExperiment, Point

FIRST_ROUND = 10
"""Stopping on the spread of fewer values would often stop by chance."""
LEAST_GROWTH, MOST_GROWTH = 1.1, 2.0
"""A round ends with workers waiting, so rounds are few; an early forecast is rough, so bounded."""
LEAST_REDUCIBLE = 0.1
"""Once this share of the variance is left to remove, endless replicates would gain only 5%."""


def needed_replicates(
    experiment: PlannedExperiment,
    lookup: Callable[[Index], Run | None],
    measure: Callable[[Run, str], float | None],
) -> tuple[np.ndarray, np.ndarray]:
    """Over the grid: the replicates of the rounds placed so far, and whether those are the last."""
    shape = experiment.point_of.shape[1:]
    placed, final = np.zeros(shape, int), np.zeros(shape, bool)
    for at in np.ndindex(shape):
        point, settings = int(experiment.point_of[0, *at]), experiment.setting_of[:, *at].tolist()
        if experiment.excluded is not None:
            settings = np.compress(~experiment.excluded[:, *at], settings).tolist()
        feasible = [s for s in dict.fromkeys(settings) if not experiment.why_infeasible(point, s)]
        runs: list[list[Run]] = [[] for _ in feasible]
        done, size = 0, min(FIRST_ROUND, experiment.replicates)
        while done < size:
            for setting, own in zip(feasible, runs, strict=True):
                own += filter(None, (lookup((point, setting, k)) for k in range(done, size)))
            if any(len(own) < size for own in runs):
                break
            excess = _excess(experiment, experiment.points[point], runs, measure)
            growth = min(max(excess**2, LEAST_GROWTH), MOST_GROWTH) if excess > 1 else 1
            done, size = size, min(math.ceil(size * growth), experiment.replicates)
        placed[at], final[at] = size, done == size
    return placed, final


def _excess(
    experiment: PlannedExperiment,
    point: Point,
    runs: Sequence[Sequence[Run]],
    measure: Callable[[Run, str], float | None],
) -> float:
    """The widest half-width over the one asked for, among those that replicates can narrow."""
    meta, options = experiment.meta, experiment.options
    assert meta.precision and meta.precision.metric and options
    name, widest = meta.precision.metric, 0.0
    info = meta.metrics.get(name) or Metric(label=name, log=name != "success")
    if experiment.returned and name not in (*meta.metrics, "seconds", "cpu_seconds", "success"):
        info = experiment.returned.metrics([{name: 0.0}])[name]
    for own in runs:
        measured = [measure(run, name) for run in own]
        values = np.array(measured, float)
        if np.isnan(values).all():
            continue
        rate = info.rate or name == "success" or set(map(type, measured)) <= {bool, type(None)}
        rate |= is_binary(values) and meta.statistic != "median" and not info.log
        if name != "success":
            values[[run.status not in SCORED for run in own]] = np.nan
            worst = {"lower": np.inf, "higher": -np.inf, None: np.nan}[info.better]
            values[[run.status in FAILED for run in own]] = worst
        parts = stacked_parts([options.parts(run).get(name) for run in own])
        sampling = ("draws", 0.0) if name.endswith("seconds") else point.sampling_in(own)
        sample = Sample.of(values, *sampling, parts=parts, rate=rate)
        centre, low, high = interval(sample, "mean" if rate else meta.statistic or "median")
        if np.isfinite(centre) and _can_narrow(sample):
            # Too few values for a median's interval: some runs lack the metric.
            half = np.inf if np.isnan(low) and count(values) < FIRST_ROUND else (high - low) / 2
            widest = np.fmax(widest, round(float(half) / meta.precision.within, 9))
    return widest


def _can_narrow(sample: Sample) -> bool:
    if sample.rate:
        return bool(effective_runs(sample) / count(sample.values) > LEAST_REDUCIBLE)
    reducible, lasting, _ = uncertainty(sample)
    return not reducible < LEAST_REDUCIBLE * (reducible + lasting)
