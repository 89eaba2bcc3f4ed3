"""Turn the ledger into an experiment's labelled dataset.

Where a run is out of date, its cells show the version that was recorded, and are marked `stale`.
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tensorsweep.results.meta import Metric
from tensorsweep.results.statistics.evidence import Sampling, stacked_parts
from tensorsweep.results.status import SCORED, Status
from tensorsweep.results.store import PART, PARTS, SAMPLING, TEST_RATIO, Results
from tensorsweep.sweep.config.values import canonical, label
from tensorsweep.sweep.ledger.history import History
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import RESULTS
from tensorsweep.sweep.planning import threshold
from tensorsweep.sweep.planning.plan import Plan, PlannedExperiment, RunOptions
from tensorsweep.sweep.planning.run_table import (
    RunTable,
    make_run_table,
    recorded,
    succeeded,
    unit_axis,
)
from tensorsweep.wording import counted

MAX_MESSAGES = 10
Runs = Sequence[Run | None]
Rows = Sequence[dict[str, Any]]


def aggregate(plan: Plan, experiment: PlannedExperiment, ledger: Ledger) -> Results:
    meta = experiment.meta
    if meta.skipped:
        return Results(meta, xr.Dataset(), xr.Dataset(), RESULTS)
    history, options = History(plan, experiment, ledger), experiment.options
    assert options
    current = recorded(experiment, ledger)
    run_table = make_run_table(experiment, lambda index: current(index) or history.previous(index))
    runs: list[Run | None] = []
    previous: list[Run | None] = []
    why_stale: list[str] = []
    changes: dict[int, str] = {}
    for index, key, infeasible in run_table:
        run = Run(*key, Status.INFEASIBLE, message=infeasible) if infeasible else current(index)
        old = history.previous(index)
        runs.append(run or old)
        previous.append(run and old)
        if run and old:
            changes[index[1]] = history.reason(index, old)
        if run and (lacking := options.lacking(run)):
            why_stale.append(f"not yet scored by {', '.join(scorer.name for scorer in lacking)}")
        else:
            why_stale.append(history.reason(index, old) if old and not run else "")

    table = _Table(run_table)
    rows = [experiment.values(run) if run else {} for run in runs]
    declared = (
        experiment.returned.metrics(rows) | meta.metrics if experiment.returned else meta.metrics
    )
    names = _metric_names(rows, declared)
    data = table.metrics(rows, names) | table.chosen(runs)
    data["stale"] = table.numbers(map(bool, why_stale)) == 1
    data["cpu_seconds"] = table.numbers(run and run.cpu_seconds for run in runs)
    data["status"] = table.statuses(runs)
    data["seconds"] = table.numbers(run and run.seconds for run in runs)
    data["iterations"] = table.numbers(run and run.iterations for run in runs)
    if meta.success:
        data |= _success(experiment, table, runs)
    details = {
        "message": table.texts(run.message if run else "" for run in runs),
        "estimate": table.texts(run.estimate if run else "" for run in runs),
    }
    details |= table.sampling(runs) | table.parts(options, runs)
    if changes:
        details |= {f"previous_{k}": v for k, v in table.parts(options, previous).items()}
        earlier = [experiment.values(run) if run else {} for run in previous]
        details |= {f"previous_{k}": v for k, v in table.metrics(earlier, names).items()}
        details["previous_status"] = table.statuses(previous)

    computed = [run for run in runs if run and run.status is not Status.INFEASIBLE]
    used = sorted({ledger.batches[batch].environment for batch in {run.batch for run in computed}})
    solvers = {}
    for (name, info), settings in zip(meta.solvers.items(), experiment.setting_of, strict=True):
        reasons = sorted({changes[k] for k in np.unique(settings).tolist() if k in changes})
        solvers[name] = info.model_copy(update={"changed": "; ".join(reasons) or None})
    update = {
        "metrics": {k: declared.get(k) or Metric(label=k, better=None) for k in names},
        "solvers": solvers,
        "environments": [ledger.environments[k].facts for k in used if k in ledger.environments],
        "verified": _verified(experiment, ledger),
        "stale": dict(Counter(filter(None, why_stale))),
        "metric_failures": _metric_failures(options, computed)
        | _never_returned(experiment, names, computed),
        "compute_seconds": sum(run.cpu_seconds or run.seconds or 0.0 for run in computed),
        "program": _program(),
    }
    return Results(
        meta.model_copy(update=update),
        xr.Dataset(data, table.coords),
        xr.Dataset(details, table.coords),
        RESULTS,
    )


class _Table:
    """Spreads one value for each distinct run over the cells of the dataset."""

    def __init__(self, run_table: RunTable) -> None:
        experiment = run_table.experiment
        self.run_table, self.cells = run_table, run_table.cells
        if run_table.not_needed is not None:
            used = ~run_table.not_needed.reshape(-1, experiment.replicates).all(0)
            self.cells = self.cells[..., used]
        labels = dict(list(experiment.dims.items())[: run_table.cells.ndim - 1])
        labels["replicate"] = list(range(self.cells.shape[-1]))
        self.dims = list(labels)
        columns = {dim: (dim, values) for dim, values in labels.items()} | experiment.coords
        self.coords = {name: (dim, _array(values)) for name, (dim, values) in columns.items()}

    def numbers(self, values: Iterable[Any]) -> xr.Variable:
        return xr.Variable(self.dims, np.array([*values, None], float)[self.cells])

    def texts(self, values: Iterable[str], unplaced: str = "") -> xr.Variable:
        return xr.Variable(self.dims, np.array([*values, unplaced], object)[self.cells])

    def statuses(self, runs: Runs) -> xr.Variable:
        pending = Status.PENDING.value
        statuses = self.texts((run.status.value if run else pending for run in runs), pending)
        statuses.values[self.not_needed] = Status.NOT_NEEDED.value
        if (excluded := self.run_table.excluded) is not None:
            statuses.values[excluded[..., : self.cells.shape[-1]]] = Status.EXCLUDED.value
        return statuses

    @property
    def not_needed(self) -> np.ndarray:
        if self.run_table.not_needed is None:
            return np.zeros(self.cells.shape, bool)
        return self.run_table.not_needed[..., : self.cells.shape[-1]]

    def sampling(self, runs: Runs) -> dict[str, xr.Variable]:
        """What each cell's replicates are, unless all are fresh draws."""
        experiment, of_point = self.run_table.experiment, defaultdict[int, list[Run]](list)
        if not all(point.sampling for point in experiment.points):
            for number, run in zip(self.run_table.indices[:, 0].tolist(), runs, strict=True):
                of_point[number] += [run] if run else []
        usable = {
            number: point.sampling_in(of_point[number])
            for number, point in enumerate(experiment.points)
            if not point.infeasible and (point.sampling or any(r.sketch for r in of_point[number]))
        }
        if all(kind == Sampling.DRAWS for kind, _ in usable.values()):
            return {}
        usual = next(iter(usable.values()))
        found = [usable.get(number, usual) for number in range(len(experiment.points))]
        point_of = experiment.point_of[..., -1] if experiment.meta.searched else experiment.point_of
        kinds = np.array([kind for kind, _ in found], object)[point_of]
        ratios = np.array([ratio for _, ratio in found])[point_of]
        dims = self.dims[:-1]
        return {SAMPLING: xr.Variable(dims, kinds), TEST_RATIO: xr.Variable(dims, ratios)}

    def parts(self, options: RunOptions, runs: Runs) -> dict[str, xr.Variable]:
        if all(p.sampling in ("draws", "splits") for p in self.run_table.experiment.points):
            return {}
        rows = [options.parts(run) if run else {} for run in runs]
        variables = {}
        for name in sorted(set().union(*rows)):
            if (parts := stacked_parts([*(row.get(name) for row in rows), None])) is not None:
                dims = [*self.dims, f"{PART} of {parts.shape[-1]}"]
                variables[PARTS.format(name)] = xr.Variable(dims, parts[self.cells])
        return variables

    def metrics(self, rows: Rows, names: list[str]) -> dict[str, xr.Variable]:
        return {name: self.numbers(row.get(name) for row in rows) for name in names}

    def chosen(self, runs: Runs) -> dict[str, xr.Variable]:
        rows = [(run and run.chosen) or {} for run in runs]
        variables = {}
        for name in sorted(set().union(*rows)):
            values = [row.get(name) for row in rows]
            if all(value is None or type(value) in (int, float) for value in values):
                variables[f"chosen_{name}"] = self.numbers(values)
            else:
                texts = (label(canonical(row[name])) if name in row else "" for row in rows)
                variables[f"chosen_{name}"] = self.texts(texts)
        return variables


def _program() -> list[str]:
    """In a project that uv manages, tensorsweep is not on the shell's path."""
    project, settings = Path(sys.prefix).parent, Path(sys.prefix, "pyvenv.cfg")
    by_uv = settings.is_file() and "\nuv = " in settings.read_text()
    if not (by_uv and Path(sys.prefix).name == ".venv" and (project / "pyproject.toml").is_file()):
        return ["tensorsweep"]
    elsewhere = [] if Path.cwd().is_relative_to(project) else ["--project", str(project)]
    return ["uv", "run", *elsewhere, "tensorsweep"]


def _array(labels: list[Any]) -> np.ndarray:
    """Text is stored with variable length, since a fixed width can truncate a label."""
    return np.array(labels, object if isinstance(labels[0], str) else None)


def _verified(experiment: PlannedExperiment, ledger: Ledger) -> str:
    mine = [one for one in ledger.verifications if one.experiment == experiment.name]
    if not mine:
        return "never run"
    last = max(mine, key=lambda one: one.time)
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(last.time))
    later = (b for b in ledger.batches if b.time > last.time and b.experiment == experiment.name)
    is_current = last.digest == experiment.digest() and not any(later)
    outcome = f"failed on {when}: {last.differing} of" if last.differing else f"passed on {when}:"
    runs = f"{counted(last.checked, 'refitted run')} {'differed' if last.differing else 'agreed'}"
    return f"{outcome} {runs}" + ("" if is_current else "; the experiment has changed since")


def _metric_names(rows: Rows, declared: Iterable[str]) -> list[str]:
    """Those that some run has, in the declared order; all declared if no run has any."""
    found = set().union(*rows)
    return [k for k in declared if k in found or not found] + sorted(found.difference(declared))


def _metric_failures(options: RunOptions, runs: Iterable[Run]) -> dict[str, dict[str, int]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for name, failure in options.failures(run).items():
            found[name][failure] += 1
    return {name: dict(counts.most_common(MAX_MESSAGES)) for name, counts in found.items()}


def _never_returned(
    experiment: PlannedExperiment, names: list[str], runs: Iterable[Run]
) -> dict[str, dict[str, int]]:
    if not experiment.returned or not (scored := sum(run.status in SCORED for run in runs)):
        return {}
    return {name: {why: scored} for name, why in experiment.returned.never_returned(names).items()}


def _success(experiment: PlannedExperiment, table: _Table, runs: Runs) -> dict[str, xr.Variable]:
    success = experiment.meta.success
    assert success
    outcome = table.numbers(
        succeeded(experiment, run) if run and run.status is not Status.INFEASIBLE else None
        for run in runs
    )
    variables = {"success": outcome}
    if not success.axis:
        return variables
    axis, back = unit_axis(experiment)
    if (levels := table.run_table.levels) is not None:
        placed = np.array([*experiment.dims[success.axis], np.nan])[levels]
        variables[success.axis] = xr.Variable(table.dims, placed)
        along = ["replicate"]
        places = xr.Variable(table.dims, axis[levels])
    else:
        along = [success.axis, "replicate"]
        places = xr.Variable(success.axis, axis).set_dims(outcome.sizes)
    dims = [dim for dim in table.dims if dim not in along]
    shape = tuple(outcome.sizes[dim] for dim in dims)
    pending = (table.numbers(run is None for run in runs) != 0) & ~table.not_needed
    scored = table.numbers(run is not None and run.status in SCORED for run in runs) == 1
    blocks = (outcome, places, pending, scored & outcome.isnull())
    ys, us, waiting, unjudged = (block.transpose(*dims, *along).values for block in blocks)
    varies = [success.axis in info.axes for info in experiment.meta.solvers.values()]
    points = np.full((*shape, len(threshold.RATES), 3), np.nan)
    statuses = np.full(shape, "unresolved", object)
    seen: dict[bytes, threshold.Estimate] = {}
    for cell in np.ndindex(shape):
        known = ~np.isnan(ys[cell])
        if waiting[cell].any():
            statuses[cell] = "pending"
        elif unjudged[cell].any():
            statuses[cell] = "no metric"
        elif known.any() and not varies[cell[0]] and np.ptp(ys[cell][known]):
            statuses[cell] = "no trend"
        elif known.any():
            if (name := ys[cell].tobytes() + us[cell].tobytes()) not in seen:
                seen[name] = threshold.estimate(
                    us[cell][known], ys[cell][known], known.nonzero()[-1]
                )
            statuses[cell], points[cell] = seen[name].status, back(np.array(seen[name].points))
    variables["threshold_status"] = xr.Variable(dims, statuses)
    for row, rate in enumerate(threshold.RATES):
        for column, end in enumerate(("", "_low", "_high")):
            variables[f"threshold_{rate * 100:.0f}{end}"] = xr.Variable(
                dims, points[..., row, column]
            )
    return variables
