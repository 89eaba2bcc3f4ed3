"""Set a published figure beside ours."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Meta, Reference
from tensorsweep.results.statistics.averaging import averaged
from tensorsweep.results.statistics.intervals import MIN_REPLICATES, count
from tensorsweep.results.statistics.summary import run_counts, summarise
from tensorsweep.wording import counted, listed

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
    least: float = math.nan
    greatest: float = math.nan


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
    if math.isnan(found.low) and found.least <= reference.value <= found.greatest:
        if math.isinf(found.greatest - found.least):
            return "not comparable", "failed runs leave our range unbounded"
        return "reproduced", f"inside the range of our {counted(found.runs, 'run')}"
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
    per_run = "replicate" in experiment.data[metric].dims
    if per_run and experiment.locate(reference.at).keys().isdisjoint(experiment.meta.average_over):
        experiment = averaged(experiment)
    positions = experiment.locate(reference.at)
    dims = [dim for dim in experiment.grid if dim in experiment.data[metric].dims]
    undecided = [dim for dim in dims if len(positions.get(dim, [])) != 1]
    if needed := [dim for dim in undecided if experiment.varies(solver, dim)]:
        raise InputError(f"`at` must also give {listed(needed)}")
    cell = {"solver": solver} | {dim: positions.get(dim, [0])[0] for dim in dims}
    if not per_run and f"{metric}_low" in experiment.data:
        ends = (experiment.data[metric + end].isel(cell).item() for end in ("", "_low", "_high"))
        counts = run_counts(experiment).isel(cell).sum()
        found, sign = (
            dict(zip(("ours", "low", "high"), ends, strict=True)),
            threshold_sign(experiment),
        )
        found["runs"] = experiment.replicates
    elif experiment.meta.searched:
        raise InputError("a search places its runs unevenly, so only thresholds can be compared")
    elif metric in experiment.metrics:
        statistic = "mean" if experiment.is_rate(metric) else reference.statistic
        summary = summarise(experiment, metric, statistic).isel(cell).rename(centre="ours")
        counts = run_counts(experiment).isel(cell)
        found = {k: summary[k].item() for k in Measured.__annotations__ if k in summary}
        found["runs"] = int(count(experiment.loss(metric)[*(cell[d] for d in experiment.dims)]))
        sign = experiment.sign(metric) if experiment.metrics[metric].better else 0
    else:
        raise InputError(f"{metric} is not a metric")
    found |= {name: int(counts[name]) for name in ("failed", "pending") if name in counts}
    return Measured(**found), sign


def threshold_sign(experiment: ResultGrid) -> int:
    """1 if success grows along the axis, so that a lower threshold is better; 0 if unknown."""
    steps = np.sign(experiment.data["threshold_90"] - experiment.data["threshold_50"])
    return int(np.sign(np.nansum(steps)))
