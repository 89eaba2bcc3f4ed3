"""Set a published figure beside ours."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Meta, Reference
from tensorsweep.results.statistics.intervals import MIN_REPLICATES, count, mean_interval, wilson
from tensorsweep.results.statistics.summary import summarise
from tensorsweep.results.status import FAILED, Status
from tensorsweep.results.text import counted, listed

Outcome = Literal["reproduced", "better", "worse", "not comparable"]


@dataclass(frozen=True)
class Measured:
    ours: float = math.nan
    low: float = math.nan
    high: float = math.nan
    runs: int = 0
    failed: int = 0
    pending: int = 0
    unmeasured: int = 0


def judge(experiment: ResultGrid, reference: Reference) -> tuple[Measured, Outcome, str]:
    """Our figure, the verdict and its reason."""
    try:
        measured, sign = _measure(experiment, reference)
    except InputError as error:
        return Measured(), "not comparable", reference.not_comparable or str(error)
    return measured, *_verdict(reference, measured, sign, experiment.meta)


def _verdict(reference: Reference, found: Measured, sign: int, meta: Meta) -> tuple[Outcome, str]:
    excess = found.ours - reference.value
    if reference.not_comparable:
        return "not comparable", reference.not_comparable
    if meta.stale:
        return "not comparable", "the results include stale runs"
    if meta.quick:
        return "not comparable", "this is the quick variant, not the published setting"
    if found.pending:
        return "not comparable", f"{counted(found.pending, 'run')} pending"
    if math.isinf(found.ours) and found.failed:
        return "worse", f"{found.failed} of {counted(found.runs, 'run')} failed"
    if math.isnan(found.ours):
        return "not comparable", "no run has this metric"
    if found.unmeasured:
        return "not comparable", f"the metric has no value for {counted(found.unmeasured, 'run')}"
    if abs(excess) <= reference.tolerance * abs(reference.value) * (1 + 1e-9):
        return "reproduced", f"within {100 * reference.tolerance:g}%"
    if found.low <= reference.value <= found.high:
        if math.isinf(found.high - found.low):
            return "not comparable", "failed runs leave our interval unbounded"
        return "reproduced", "inside our interval"
    size = f"{abs(excess / reference.value):.0%} " if reference.value else ""
    reason = f"{size}{'higher' if excess > 0 else 'lower'}"
    if not sign:
        return "not comparable", f"{reason}, and neither direction is better"
    if found.runs < MIN_REPLICATES:
        reason += f", from {counted(found.runs, 'run')}"
    return "better" if sign * excess < 0 else "worse", reason


def _measure(experiment: ResultGrid, reference: Reference) -> tuple[Measured, int]:
    """Our figure, and the sign that makes lower better; 0 if neither direction is."""
    metric = reference.metric
    if reference.solver not in experiment.solvers.keys:
        raise InputError(f"the experiment has no solver {reference.solver}")
    if metric not in experiment.data:
        raise InputError(f"the experiment has no metric {metric}")
    solver = experiment.solvers.keys.index(reference.solver)
    positions = experiment.locate(reference.at)
    dims = [dim for dim in experiment.grid if dim in experiment.data[metric].dims]
    undecided = [dim for dim in dims if len(positions.get(dim, [])) != 1]
    if needed := [dim for dim in undecided if experiment.varies(solver, dim)]:
        raise InputError(f"`at` must also give {listed(needed)}")
    cell = {"solver": solver} | {dim: positions.get(dim, [0])[0] for dim in dims}
    runs = tuple(cell.get(dim, slice(None)) for dim in experiment.dims)
    estimate: tuple[Any, ...]
    values = experiment.data[metric].isel(cell).values
    per_run = "replicate" in experiment.data[metric].dims
    if not per_run and f"{metric}_low" in experiment.data:
        ends = (experiment.data[f"{metric}_{end}"].isel(cell) for end in ("low", "high"))
        estimate, tried, sign = (values, *ends), experiment.replicates, threshold_sign(experiment)
    elif experiment.meta.searched:
        raise InputError("a search places its runs unevenly, so only thresholds can be compared")
    elif metric == "success":
        tried, sign = int(count(values)), -1
        rate = np.asarray(np.nansum(values) / tried if tried else np.nan)
        estimate = (rate, *wilson(rate, np.asarray(tried)))
    elif metric in experiment.metrics:
        values = experiment.sign(metric) * experiment.loss(metric)[runs]
        tried = int(count(values))
        sign = experiment.sign(metric) if experiment.metrics[metric].better else 0
        summary = summarise(experiment, metric).isel(cell)
        estimate = (summary["median"], summary["low"], summary["high"])
        if reference.statistic == "mean" and tried > 1:
            estimate = mean_interval(values)
    else:
        raise InputError(f"{metric} is not a metric")
    failed = int(experiment.has_status(*FAILED)[runs].sum())
    pending = int(experiment.has_status(Status.PENDING)[runs].sum())
    unmeasured = int(experiment.unmeasured(metric)[runs].sum()) if per_run else 0
    ours, low, high = map(float, estimate)
    return Measured(ours, low, high, tried, failed, pending, unmeasured), sign


def threshold_sign(experiment: ResultGrid) -> int:
    """1 if success grows along the axis, so that a lower threshold is better; 0 if unknown."""
    steps = np.sign(experiment.data["threshold_90"] - experiment.data["threshold_50"])
    return int(np.sign(np.nansum(steps)))
