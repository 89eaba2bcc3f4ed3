"""Fit recorded runs again in fresh processes, as a net for what cannot be observed."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from tensorsweep.results.status import SCORED
from tensorsweep.sweep.execution.here import compute_here, task_for
from tensorsweep.sweep.execution.tasks import Finished, Result
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import Index, Plan, PlannedExperiment
from tensorsweep.sweep.planning.run_table import make_run_table, recorded


@dataclass
class SolverCheck:
    label: str
    runs: dict[Index, Run]
    """All of its runs that have numbers."""
    checked: int = 0
    differences: list[str] = field(default_factory=list)


def verify(
    plan: Plan, experiment: PlannedExperiment, ledger: Ledger, count: int, cores: int
) -> list[SolverCheck]:
    """Check `count` runs of each solver. Each call draws another sample."""
    lookup, by_label = recorded(experiment, ledger), defaultdict[str, dict[Index, Run]](dict)
    for index, _, _ in make_run_table(experiment, lookup):
        if (run := lookup(index)) and run.status in SCORED:
            by_label[experiment.settings[index[1]].label][index] = run
    checks = [SolverCheck(label, runs) for label, runs in by_label.items()]
    sample = [(check, index) for check in checks for index in _sample(check.runs, ledger, count)]
    jobs = [(experiment, task_for(experiment, index)) for _, index in sample]
    for _, task in jobs:
        task.is_fresh = True
    for number, result, _ in compute_here(plan, jobs, cores, fresh=True):
        check, index = sample[number]
        check.checked += 1
        if difference := _difference(check.runs[index], result):
            check.differences.append(f"{_labels(experiment, index)}: {difference}")
    return checks


def _sample(runs: dict[Index, Run], ledger: Ledger, count: int) -> list[Index]:
    """First those with two results in the ledger, and one from each environment."""
    shuffled = random.sample(list(runs), len(runs))
    environments = {ledger.batches[runs[index].batch].environment: index for index in shuffled}
    disputed = [index for index in shuffled if runs[index].key in ledger.conflicts]
    return list(dict.fromkeys([*disputed, *environments.values(), *shuffled]))[:count]


def _difference(old: Run, result: Result) -> str:
    if not isinstance(result, Finished):
        return "its code or data was edited meanwhile"
    if result.run.status not in SCORED:
        return f"it now ends as {result.run.status}: {result.run.message}"
    pairs = old.differences(result.run).items()
    return "; ".join(f"{name} was {was} and is now {now}" for name, (was, now) in pairs)


def _labels(experiment: PlannedExperiment, index: Index) -> str:
    """As `tensorsweep replay` takes them."""
    cells = (experiment.point_of == index[0]) & (experiment.setting_of == index[1])
    positions = zip(experiment.dims.items(), np.argwhere(cells)[0], strict=True)
    return " ".join([*(f"{dim}={k[at]}" for (dim, k), at in positions), f"replicate={index[2]}"])
